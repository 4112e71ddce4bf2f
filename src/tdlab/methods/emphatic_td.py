"""Emphatic TD: reweight the updates so that off-policy TD is stable (Sections 11.8 and 12.11)."""

from typing import ClassVar

from tdlab.methods.eligibility import FineTraceRule, lam_setting
from tdlab.methods.normalising import Normalising, normalise_setting
from tdlab.methods.off_policy import StepRatioRule, fixed_target_setting
from tdlab.methods.rule import Rule
from tdlab.methods.settings import Defaults, GivenPolicy, Storage
from tdlab.methods.setup import Setup
from tdlab.parts.normalisers import LargestSoFar, Normaliser
from tdlab.parts.schedules import Linear


class Emphatic(FineTraceRule, StepRatioRule):
    """Emphatic TD(λ), Section 12.11:  M = λ + (1 − λ)F;  z ← ρ(γλz + Mx);  w ← w + αδz

    The followon trace is F ← ρ₋₁γF + 1: the interest is 1 in every state.
    """

    saved = ("followon",)
    divergence_hint = (
        "The emphasis multiplies the step size, and grows with the length of an episode and with "
        "the importance ratios. Use a smaller alpha or a larger lam, or else gradient-td."
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.followon = 0.0  # ρ₋₁γF
        self.normaliser = LargestSoFar() if setup.method.get("normalise") else Normaliser()

    def begin(self, S: int) -> int:
        self.z.clear()
        self.followon = 0.0
        return self.choose(S)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, z, rho = self.V, self.z, self.ratio(S, A)
        F = self.followon + 1
        M = self.lam + (1 - self.lam) * F
        alpha = self.alpha(S) * self.normaliser.scale(rho * F)
        z.decay(rho * self.gamma * self.lam)
        z.mark(self.Q, S, 0, alpha * rho * M)
        G = R if terminated else R + self.gamma * V[S2]
        z.update(self.Q, G - V[S])
        self.followon = rho * self.gamma * F
        return self.choose(S2)


class EmphaticTD(Normalising, name="emphatic-td", trusted=True):
    """Emphatic TD(λ): a policy's state values, stable off-policy in expectation, but noisy.

    Examples
    --------
    >>> tdlab.train("walk5", tdlab.EmphaticTD(), episodes=1000, compiled=False).rms_error < 0.1
    True
    """

    lam: float = lam_setting(0.0)
    target: GivenPolicy = fixed_target_setting()
    normalise: bool | None = normalise_setting(
        doc="bool: Divide `alpha` by the largest ρF so far, which bounds an update's weight. "
        "Left out, it is on if `alpha` is left out."
    )

    defaults: ClassVar[dict[Storage, Defaults]] = {
        "table": Defaults(Linear(1, 0)),
        "linear": Defaults(Linear(1, 0), steps=20_000_000),
    }
    can_centre = False  # with no discount and no endings, F would grow for ever
    equation = "R₁ + γV(S₁)"

    def rule(self, setup: Setup) -> Rule:
        return Emphatic(setup)
