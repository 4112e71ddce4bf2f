"""Tree backup: off-policy n-step learning with no importance sampling."""

from tdlab.methods.method import Control, n_setting, target_setting
from tdlab.methods.n_step import NStepRule
from tdlab.methods.rule import Rule
from tdlab.methods.settings import GivenPolicy
from tdlab.methods.setup import Setup


class NStepTreeBackup(NStepRule):
    """n-step tree backup, Section 7.5:  G ← R + γ Σ_{a≠A} π(a | S)Q(S, a) + γπ(A | S)G

    The sum over the other actions is the whole expectation less the term of A.
    """

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, w, pi, gamma = self.Q, self.w, self.target, self.gamma
        w.store(S, A, R)
        A2 = self.choose(S2)
        for tau in w.due(terminated or truncated):
            G = R if terminated else R + gamma * pi.expectation(Q, S2)
            for k in range(w.t - 1, tau, -1):
                Sk, Ak = w.S[k], w.A[k]
                taken = pi.probability(Q, Sk, Ak)
                others = pi.expectation(Q, Sk) - taken * Q[Sk, Ak]
                G = w.R[k] + gamma * others + gamma * taken * G
            Q.move(w.S[tau], w.A[tau], G, self.alpha(w.S[tau], w.A[tau]))
        return A2


class TreeBackup(Control, name="tree-backup", trusted=True):
    """n-step tree backup, towards the greedy policy or a given target.

    Examples
    --------
    >>> method = tdlab.TreeBackup(n=3)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    n: int = n_setting(1)
    target: GivenPolicy = target_setting()

    default_target = "greedy"
    equation = "R₁ + γ Σ(a ≠ A₁) π(a | S₁) Q(S₁, a) + γπ(A₁ | S₁) [R₂ + …]"

    def rule(self, setup: Setup) -> Rule:
        return NStepTreeBackup(setup)
