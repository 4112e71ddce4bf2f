"""TD prediction: the state values of a given policy."""

from typing import ClassVar

from tdlab.methods.method import Method, n_setting, target_setting
from tdlab.methods.n_step import NStepRule, RatioRule
from tdlab.methods.rule import Rule, StateRule
from tdlab.methods.settings import Defaults, GivenPolicy, Storage
from tdlab.methods.setup import Setup
from tdlab.parts.schedules import Visits


class TD0(StateRule):
    """TD(0), Section 6.1:  V(S) ← V(S) + α[R + γV(S') − V(S)]"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V = self.V
        G = R if terminated else R + self.gamma * V[S2]
        V.move(S, G, self.alpha(S))
        return self.choose(S2)


class NStepTD(NStepRule, StateRule):
    """n-step TD, Section 7.1:  G = R(τ+1) + γR(τ+2) + ... + γⁿV(S(τ+n))"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, w = self.V, self.w
        w.store(S, A, R)
        for tau in w.due(terminated or truncated):
            G, discount = w.rewards(tau)
            if not terminated:
                G += discount * V[S2]
            V.move(w.S[tau], G, self.alpha(w.S[tau]))
        return self.choose(S2)


class OffPolicyTD(RatioRule, StateRule):
    """Off-policy n-step TD, equation 7.9:  V(S(τ)) ← V(S(τ)) + αρ(τ:τ+n−1)[G − V(S(τ))]"""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if setup.storage != "table":
            self.divergence_hint = (  # type: ignore[misc]
                "Off-policy semi-gradient TD can diverge with features at any step size. "
                "Use gradient-td or lstd."
            )

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, w = self.V, self.w
        w.store(S, A, R)
        for tau in w.due(terminated or truncated):
            rho = self.ratio(tau, w.t - 1)
            G, discount = w.rewards(tau)
            if not terminated:
                G += discount * V[S2]
            V.move(w.S[tau], G, self.alpha(w.S[tau]) * rho)
        return self.choose(S2)


class TD(Method, name="td", trusted=True):
    """TD(0) and n-step TD: the state values of a policy (uniform by default), or of a target.

    Examples
    --------
    >>> method = tdlab.TD(n=2)
    >>> tdlab.train("walk5", method, episodes=500, compiled=False).rms_error < 0.1
    True
    """

    n: int = n_setting(1)
    target: GivenPolicy = target_setting()

    # Bootstrapping alone must carry values far, so the step size falls late.
    defaults: ClassVar[dict[Storage, Defaults]] = Method.defaults | {
        "table": Defaults(Visits(0.8, delay=30))
    }
    equation = "R₁ + γR₂ + … + γⁿV(Sₙ)"

    @property
    def weighs_by_ratios(self) -> bool:
        return self.target is not None

    def rule(self, setup: Setup) -> Rule:
        if self.weighs_by_ratios:
            return OffPolicyTD(setup)
        return TD0(setup) if self.n == 1 else NStepTD(setup)
