"""Tree backup(λ) and Retrace(λ), which differ only in how much of the trace an action keeps."""

from tdlab.methods.eligibility import TraceRule, lam_setting
from tdlab.methods.method import Control, target_setting
from tdlab.methods.rule import Rule
from tdlab.methods.settings import GivenPolicy
from tdlab.methods.setup import Setup


class TreeBackupTraces(TraceRule):
    """Tree backup(λ), Section 12.10:  δ = R + γV̄(S') − Q(S, A);  z ← γλπ(A' | S')z"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, z = self.Q, self.z
        z.mark(Q, S, A, self.alpha(S, A))
        A2 = self.policy.choose(Q, S2)
        kept = self.kept(S2, A2)
        G = R if terminated else R + self.gamma * self.target.expectation(Q, S2)
        z.update(Q, G - Q[S, A])
        z.decay(self.gamma * self.lam * kept)
        return A2

    def kept(self, S: int, A: int) -> float:
        return self.target.probability(self.Q, S, A)


class RetraceTraces(TreeBackupTraces):
    """Retrace(λ) (Munos and others, 2016):  z ← γλ min(1, π(A' | S') / b(A' | S'))z"""

    needs_behaviour_probabilities = True

    def kept(self, S: int, A: int) -> float:
        pi, b = self.target.probability(self.Q, S, A), self.policy.probability(self.Q, S, A)
        return 1.0 if pi >= b else pi / b


class TreeBackupLambda(Control, name="tree-backup-lambda", trusted=True):
    """Tree backup(λ), towards the greedy policy or a given target.

    Examples
    --------
    >>> method = tdlab.TreeBackupLambda(lam=0.9)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    lam: float = lam_setting(0.8)
    target: GivenPolicy = target_setting()

    default_target = "greedy"
    equation = "R₁ + γ Σₐ π(a | S₁) Q(S₁, a)"

    def rule(self, setup: Setup) -> Rule:
        return TreeBackupTraces(setup)


class Retrace(TreeBackupLambda, name="retrace", trusted=True):
    """Retrace(λ), which cuts traces less than tree backup when the two policies are close.

    Examples
    --------
    >>> method = tdlab.Retrace(lam=0.9)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    def rule(self, setup: Setup) -> Rule:
        return RetraceTraces(setup)
