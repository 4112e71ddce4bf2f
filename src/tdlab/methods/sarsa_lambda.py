"""Sarsa(λ): on-policy action values, with each error passed back along a trace."""

from tdlab.methods.eligibility import TraceRule, lam_setting, trace_setting
from tdlab.methods.method import OnPolicy
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup


class BackwardSarsa(TraceRule):
    """Sarsa(λ), Section 12.7:  δ = R + γQ(S', A') − Q(S, A);  w ← w + αδz;  z ← γλz"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, z = self.Q, self.z
        z.mark(Q, S, A, self.alpha(S, A))
        A2 = self.policy.choose(Q, S2)
        G = R if terminated else R + self.gamma * Q[S2, A2]
        z.update(Q, G - Q[S, A])
        z.decay(self.gamma * self.lam)
        return A2


class TrueOnlineSarsa(TraceRule):
    """True online Sarsa(λ), Section 12.7:  w ← w + α(δ + Q − Q_old)z − α(Q − Q_old)x"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        z, alpha = self.z, self.alpha(S, A)
        A2 = self.policy.choose(self.Q, S2)
        Q, Q2 = self.Q[S, A], 0.0 if terminated else self.Q[S2, A2]
        delta = R + self.gamma * Q2 - Q
        z.mark(self.Q, S, A, alpha)
        z.update(self.Q, delta + Q - self.old)
        self.Q.add(S, A, -alpha * (Q - self.old))
        z.decay(self.gamma * self.lam)
        self.old = Q2
        return A2


class SarsaLambda(OnPolicy, name="sarsa-lambda", trusted=True):
    """Sarsa(λ), with accumulating, replacing or true online traces.

    Examples
    --------
    >>> method = tdlab.SarsaLambda(lam=0.9, trace="true-online")
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    lam: float = lam_setting(0.8)
    trace: str = trace_setting("accumulating")

    equation = "R₁ + γQ(S₁, A₁)"

    def rule(self, setup: Setup) -> Rule:
        return TrueOnlineSarsa(setup) if self.trace == "true-online" else BackwardSarsa(setup)
