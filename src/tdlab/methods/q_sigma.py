"""Q(σ): between sampling the next action (σ = 1) and averaging over it (σ = 0)."""

from tdlab.base.checks import number
from tdlab.methods.method import Control, n_setting, target_setting
from tdlab.methods.n_step import RatioRule
from tdlab.methods.rule import Rule
from tdlab.methods.settings import GivenPolicy, setting
from tdlab.methods.setup import Setup


class NStepQSigma(RatioRule):
    """n-step Q(σ), equation 7.17:  G ← R + γ(σρ + (1 − σ)π(A | S))(G − Q(S, A)) + γV̄(S)

    This is the book's form, with control variates: σ = 0 is tree backup, σ = 1 is equation 7.14
    (not plain Sarsa), and n = 1 is Expected Sarsa. The box stores ρ; here it is recomputed.
    """

    sigma: float

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, w, pi, gamma, sigma = self.Q, self.w, self.target, self.gamma, self.sigma
        w.store(S, A, R)
        A2 = self.choose(S2)
        for tau in w.due(terminated or truncated):
            G = R if terminated else R + gamma * pi.expectation(Q, S2)
            for k in range(w.t - 1, tau, -1):
                Sk, Ak = w.S[k], w.A[k]
                weight = sigma * self.ratio(k, k) + (1 - sigma) * pi.probability(Q, Sk, Ak)
                G = w.R[k] + gamma * weight * (G - Q[Sk, Ak]) + gamma * pi.expectation(Q, Sk)
            Q.move(w.S[tau], w.A[tau], G, self.alpha(w.S[tau], w.A[tau]))
        return A2


class QSigma(Control, name="q-sigma", trusted=True):
    """n-step Q(σ) with control variates, towards the greedy policy or a given target.

    Examples
    --------
    >>> method = tdlab.QSigma(n=3, sigma=0.5)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    n: int = n_setting(1)
    sigma: float = setting(
        0.5, number, 0, 1, doc="float: The degree of sampling: 0 is tree backup, 1 samples."
    )
    target: GivenPolicy = target_setting()

    default_target = "greedy"
    equation = "R₁ + γV̄(S₁) + γ(σρ₁ + (1 − σ)π(A₁ | S₁)) [R₂ + … − Q(S₁, A₁)]"

    def rule(self, setup: Setup) -> Rule:
        return NStepQSigma(setup)
