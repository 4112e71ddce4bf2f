"""Least-squares TD: solve for the TD fixed point of all the experience so far (Section 9.8)."""

from typing import ClassVar

from tdlab.base.checks import number
from tdlab.base.errors import Error
from tdlab.methods.eligibility import lam_setting
from tdlab.methods.facts import Facts
from tdlab.methods.method import Method
from tdlab.methods.off_policy import StepRatioRule, fixed_target_setting
from tdlab.methods.representations import representation_for
from tdlab.methods.rule import Rule
from tdlab.methods.settings import Defaults, GivenPolicy, Storage, setting
from tdlab.methods.setup import Setup
from tdlab.parts.least_squares import MOST_WEIGHTS, LeastSquares
from tdlab.parts.values import ActionValues, LinearValues

_DEFAULT_WORK = 50_000_000_000  # updated entries of A⁻¹: some seconds


class LeastSquaresTD(StepRatioRule):
    """LSTD(λ), Section 9.8:  z ← ρ(γλz + x);  A ← A + z(x − γx')ᵀ;  b ← b + Rz;  w = A⁻¹b

    The box has λ = 0 and ρ = 1. As there, it is A⁻¹ that is kept up to date.
    """

    lam: float
    divergence_hint = "The experience so far does not determine the weights. Use a larger ridge."

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.system = LeastSquares(_checked_size(self.Q), setup.method.get("ridge"))

    def begin(self, S: int) -> int:
        self.system.decay(0.0)
        return self.choose(S)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, system, gamma = self.V, self.system, 0.0 if terminated else self.gamma
        system.mark(self.Q, S)
        system.decay(self.ratio(S, A))
        system.update(self.Q, S, S2, gamma, R + gamma * V[S2] - V[S])
        system.decay(gamma * self.lam)
        return self.choose(S2)


class LSTD(Method, name="lstd", trusted=True):
    """LSTD(λ): a policy's state values, from the least experience, and with no step size.

    With d states or features, a step takes about d² operations. The limit on d is 4,096.

    Examples
    --------
    >>> tdlab.train("walk5", tdlab.LSTD(), episodes=300, compiled=False).rms_error < 0.1
    True
    """

    lam: float = lam_setting(0.0)
    ridge: float = setting(
        0.001,
        number,
        1e-12,
        1e12,
        doc="float: The book's ε, with which A starts as εI. It pulls towards the first estimates.",
    )
    target: GivenPolicy = fixed_target_setting()

    alpha: ClassVar[None] = None  # type: ignore[misc]  # not a setting here
    defaults: ClassVar[dict[Storage, Defaults]] = dict.fromkeys(
        ("table", "linear"), Defaults(steps=10_000_000)
    )
    can_centre = False
    equation = "R₁ + γV(S₁)"

    def default_steps(self, facts: Facts) -> int:
        size = _checked_size(representation_for(facts).state_values(0))
        return min(self.suitable_defaults(facts.storage).steps, _DEFAULT_WORK // size**2)

    def rule(self, setup: Setup) -> Rule:
        return LeastSquaresTD(setup)


def _checked_size(values: ActionValues) -> int:
    size = values.weight_count() if isinstance(values, LinearValues) else 1
    if size > MOST_WEIGHTS:
        raise Error(
            f"lstd keeps a matrix with a row and a column for each of these {size:,} states or "
            f"features, and the limit is {MOST_WEIGHTS:,}. Use fewer features, or gradient-td."
        )
    return size
