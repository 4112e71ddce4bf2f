"""TD(λ): state values, with each error passed back along a trace."""

from tdlab.methods.eligibility import TraceRule, lam_setting, trace_setting
from tdlab.methods.method import Method
from tdlab.methods.rule import Rule, StateRule
from tdlab.methods.setup import Setup


class BackwardTD(TraceRule, StateRule):
    """TD(λ), Section 12.2:  δ = R + γV(S') − V(S);  w ← w + αδz;  z ← γλz

    Traces act on the weights behind V, which are kept as a Q with the one action 0.
    """

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, z = self.V, self.z
        z.mark(self.Q, S, 0, self.alpha(S))
        G = R if terminated else R + self.gamma * V[S2]
        z.update(self.Q, G - V[S])
        z.decay(self.gamma * self.lam)
        return self.choose(S2)


class TrueOnlineTD(TraceRule, StateRule):
    """True online TD(λ), Section 12.5:  w ← w + α(δ + V − V_old)z − α(V − V_old)x"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        z, alpha = self.z, self.alpha(S)
        V, V2 = self.V[S], 0.0 if terminated else self.V[S2]
        delta = R + self.gamma * V2 - V
        z.mark(self.Q, S, 0, alpha)
        z.update(self.Q, delta + V - self.old)
        self.Q.add(S, 0, -alpha * (V - self.old))
        z.decay(self.gamma * self.lam)
        self.old = V2
        return self.choose(S2)


class TDLambda(Method, name="td-lambda", trusted=True):
    """TD(λ): the state values of a policy (uniform by default), with eligibility traces.

    Examples
    --------
    >>> method = tdlab.TDLambda(lam=0.5)
    >>> tdlab.train("walk5", method, episodes=500, compiled=False).rms_error < 0.1
    True
    """

    lam: float = lam_setting(0.8)
    trace: str = trace_setting("accumulating")

    equation = "R₁ + γV(S₁)"

    def rule(self, setup: Setup) -> Rule:
        return TrueOnlineTD(setup) if self.trace == "true-online" else BackwardTD(setup)
