"""Watkins's Q(λ): Q-learning with traces that an exploratory action cuts."""

from tdlab.methods.eligibility import TraceRule, lam_setting, trace_setting
from tdlab.methods.method import Control
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup


class Watkins(TraceRule):
    """Watkins's Q(λ), Section 12.10:  δ = R + γ max Q(S', a) − Q(S, A)

    A' is judged before the update, and a tie counts as greedy.
    """

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q, z = self.Q, self.z
        z.mark(Q, S, A, self.alpha(S, A))
        A2, best = self.policy.choose(Q, S2), Q.max(S2)
        greedy = Q[S2, A2] == best
        G = R if terminated else R + self.gamma * best
        z.update(Q, G - Q[S, A])
        z.decay(self.gamma * self.lam if greedy else 0.0)
        return A2


class TrueOnlineWatkins(TraceRule):
    """True online Sarsa(λ) with Watkins's target and cut (van Seijen and others, 2016)."""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        z, alpha = self.z, self.alpha(S, A)
        A2 = self.policy.choose(self.Q, S2)
        Q, Q2 = self.Q[S, A], 0.0 if terminated else self.Q.max(S2)
        greedy = self.Q[S2, A2] == Q2
        delta = R + self.gamma * Q2 - Q
        z.mark(self.Q, S, A, alpha)
        z.update(self.Q, delta + Q - self.old)
        self.Q.add(S, A, -alpha * (Q - self.old))
        z.decay(self.gamma * self.lam if greedy else 0.0)
        self.old = Q2
        return A2


class QLambda(Control, name="q-lambda", trusted=True):
    """Watkins's Q(λ), with accumulating, replacing or true online traces.

    Examples
    --------
    >>> method = tdlab.QLambda(lam=0.9)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    lam: float = lam_setting(0.8)
    trace: str = trace_setting("accumulating")

    default_target = "greedy"
    equation = "R₁ + γ maxₐ Q(S₁, a)"

    def rule(self, setup: Setup) -> Rule:
        return TrueOnlineWatkins(setup) if self.trace == "true-online" else Watkins(setup)
