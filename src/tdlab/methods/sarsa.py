"""Sarsa: bootstrap from the action that is taken next."""

from tdlab.methods.method import OnPolicy, n_setting, target_setting
from tdlab.methods.n_step import NStepRule, RatioRule
from tdlab.methods.rule import Rule
from tdlab.methods.settings import GivenPolicy
from tdlab.methods.setup import Setup


class OneStepSarsa(Rule):
    """Sarsa, Section 6.4:  Q(S, A) ← Q(S, A) + α[R + γQ(S', A') − Q(S, A)]"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q = self.Q
        A2 = self.policy.choose(Q, S2)
        G = R if terminated else R + self.gamma * Q[S2, A2]
        Q.move(S, A, G, self.alpha(S, A))
        return A2


class NStepSarsa(NStepRule):
    """n-step Sarsa, Section 7.2:  G = R(τ+1) + γR(τ+2) + ... + γⁿQ(S(τ+n), A(τ+n))"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, w = self.Q, self.w
        w.store(S, A, R)
        A2 = self.choose(S2)
        for tau in w.due(terminated or truncated):
            G, discount = w.rewards(tau)
            if not terminated:
                G += discount * Q[S2, A2]
            Q.move(w.S[tau], w.A[tau], G, self.alpha(w.S[tau], w.A[tau]))
        return A2


class OffPolicySarsa(RatioRule):
    """Off-policy n-step Sarsa, Section 7.3: the error is weighted by ρ(τ+1:τ+n).

    The ratio leaves out the updated action, and takes in the one that is bootstrapped from.
    """

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, w = self.Q, self.w
        w.store(S, A, R)
        A2 = self.choose(S2)
        for tau in w.due(terminated or truncated):
            rho = self.ratio(tau + 1, w.t - 1 if terminated else w.t)
            G, discount = w.rewards(tau)
            if not terminated:
                G += discount * Q[S2, A2]
            Q.move(w.S[tau], w.A[tau], G, self.alpha(w.S[tau], w.A[tau]) * rho)
        return A2


class Sarsa(OnPolicy, name="sarsa", trusted=True):
    """Sarsa and n-step Sarsa; off-policy, by importance sampling, if given a target.

    Examples
    --------
    >>> method = tdlab.Sarsa(n=4, alpha=0.1, epsilon=0.1)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    n: int = n_setting(1)
    target: GivenPolicy = target_setting()

    equation = "R₁ + γR₂ + … + γⁿQ(Sₙ, Aₙ)"

    @property
    def weighs_by_ratios(self) -> bool:
        return self.target is not None

    def rule(self, setup: Setup) -> Rule:
        if self.weighs_by_ratios:
            return OffPolicySarsa(setup)
        return OneStepSarsa(setup) if self.n == 1 else NStepSarsa(setup)
