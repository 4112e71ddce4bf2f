"""Gradient TD: descend the projected Bellman error, which is stable off-policy (Section 11.7).

A second estimate v(S) = vᵀx(S) learns the expected TD error.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

from tdlab.base.checks import one_of
from tdlab.methods.eligibility import FineTraceRule, lam_setting
from tdlab.methods.normalising import Normalising, normalise_setting
from tdlab.methods.off_policy import StepRatioRule, fixed_target_setting
from tdlab.methods.rule import Rule
from tdlab.methods.settings import Defaults, GivenPolicy, Storage, setting
from tdlab.methods.setup import Setup
from tdlab.parts import schedules
from tdlab.parts.normalisers import LargestSoFar, Normaliser
from tdlab.parts.schedules import Linear, Schedule
from tdlab.parts.values import LinearValues


class GradientRule(StepRatioRule):
    divergence_hint = (
        "Importance ratios multiply the step sizes. Use a smaller alpha, beta or lam, with alpha "
        "well below beta."
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.v = setup.state_values(initial=0)
        self.v_step = setup.rate(setup.method.get("beta"), self.Q.estimates())
        self.normaliser = LargestSoFar() if setup.method.get("normalise") else Normaliser()

    def step_sizes(self, S: int, weight: float) -> tuple[float, float]:
        """α and β, for an update that is multiplied by up to `weight`."""
        scale = self.normaliser.scale(max(weight, 1.0))
        return scale * self.alpha(S), scale * self.v_step(S)

    def tick(self, episode_over: bool) -> None:
        self.alpha.tick(episode_over)
        self.v_step.tick(episode_over)


class TDC(GradientRule):
    """TDC, Section 11.7:  w ← w + αρ(δx − γx'xᵀv);  v ← v + βρ(δ − vᵀx)x"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, v, rho = self.V, self.v, self.ratio(S, A)
        alpha, beta = self.step_sizes(S, rho)
        G = R if terminated else R + self.gamma * V[S2]
        delta = G - V[S]
        V.move(S, G, alpha * rho)
        if not terminated:
            self.Q.add(S2, 0, -alpha * rho * self.gamma * v[S])
        v.move(S, delta, beta * rho)
        return self.choose(S2)


class GTD2(GradientRule):
    """GTD2, Section 11.7:  w ← w + αρ(x − γx')xᵀv;  v ← v + βρ(δ − vᵀx)x"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V, v, rho = self.V, self.v, self.ratio(S, A)
        alpha, beta = self.step_sizes(S, rho)
        delta = (R if terminated else R + self.gamma * V[S2]) - V[S]
        self.Q.add(S, 0, alpha * rho * v[S])
        if not terminated:
            self.Q.add(S2, 0, -alpha * rho * self.gamma * v[S])
        v.move(S, delta, beta * rho)
        return self.choose(S2)


class GradientTraceRule(FineTraceRule, GradientRule):
    """What the two forms with traces share.

    A trace has its step size folded in, so w has the trace `z` = αz, and v has `zv` = βz.
    """

    saved = ("trace_size",)
    divergence_hint = GradientRule.divergence_hint

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert isinstance(self.v.values, LinearValues)
        self.v_weights = self.v.values
        self.zv = self.make_traces(self.v_weights)
        self.trace_size = 0.0  # the trace of a feature that is always 1

    def begin(self, S: int) -> int:
        self.z.clear()
        self.zv.clear()
        self.trace_size = 0.0
        return self.choose(S)

    def trace(self, S: int, rho: float) -> tuple[float, float]:
        """z ← ρ(γλz + x). Returns α and β."""
        self.trace_size = rho * (self.gamma * self.lam * self.trace_size + 1)
        alpha, beta = self.step_sizes(S, self.trace_size)
        self.z.decay(rho * self.gamma * self.lam)
        self.z.mark(self.Q, S, 0, alpha * rho)
        self.zv.decay(rho * self.gamma * self.lam)
        self.zv.mark(self.v_weights, S, 0, beta * rho)
        return alpha, beta

    def correct(self, S: int, S2: int, terminated: bool, delta: float, beta: float) -> None:
        """w ← w − αγ(1 − λ)(zᵀv)x';  v ← v + βδz − β(vᵀx)x"""
        expected = self.v[S]
        if not terminated:
            self.Q.add(S2, 0, -self.gamma * (1 - self.lam) * self.z.dot(self.v_weights))
        self.v_weights.add(S, 0, -beta * expected)
        self.zv.update(self.v_weights, delta)


class TDCLambda(GradientTraceRule):
    """GTD(λ), equation 12.30:  w ← w + αδz − αγ(1 − λ)(zᵀv)x';  v ← v + βδz − β(vᵀx)x"""

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V = self.V
        _, beta = self.trace(S, self.ratio(S, A))
        delta = (R if terminated else R + self.gamma * V[S2]) - V[S]
        self.z.update(self.Q, delta)
        self.correct(S, S2, terminated, delta, beta)
        return self.choose(S2)


class GTD2Lambda(GradientTraceRule):
    """GTD2(λ):  w ← w + α(vᵀx)x − αγ(1 − λ)(zᵀv)x';  v ← v + βδz − β(vᵀx)x

    The book has no traces for GTD2. This is 12.30, with δz replaced by its estimate (vᵀx)x.
    """

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        V = self.V
        alpha, beta = self.trace(S, self.ratio(S, A))
        delta = (R if terminated else R + self.gamma * V[S2]) - V[S]
        self.Q.add(S, 0, alpha * self.v[S])
        self.correct(S, S2, terminated, delta, beta)
        return self.choose(S2)


@dataclass(frozen=True)
class _Defaults(Defaults):
    beta: Schedule = Linear(0.5, 0)  # noqa: RUF009  (immutable)


class GradientTD(Normalising, name="gradient-td", trusted=True):
    """Gradient TD (TDC or GTD2): a policy's state values, stable off-policy with features.

    Examples
    --------
    On Baird's counterexample, where `TD` diverges:

    >>> run = tdlab.train("baird", tdlab.GradientTD(), steps=3000, compiled=False)
    >>> run.rms_error < 3
    True
    """

    beta: Schedule | None = setting(
        None,
        schedules.checked,
        2.0,
        doc="float or schedule: The step size of the second estimate v, on the scale of `alpha`.",
    )
    lam: float = lam_setting(0.0)
    form: str = setting(
        "tdc",
        one_of,
        ("tdc", "gtd2"),
        doc='{"tdc", "gtd2"}: Which rule. For "gtd2" the default `alpha` starts at 0.1.',
    )
    target: GivenPolicy = fixed_target_setting()
    normalise: bool | None = normalise_setting(
        doc="bool: Divide `alpha` and `beta` by the largest importance ratio so far, or "
        "with `lam`, the largest trace of them. Left out, it is on if both of them are left out."
    )

    defaults: ClassVar[dict[Storage, Defaults]] = dict.fromkeys(
        ("table", "linear"), _Defaults(Linear(0.25, 0), steps=100_000_000)
    )
    normalised_steps = "alpha", "beta"
    can_centre = False
    equation = "R₁ + γV(S₁)"

    def suitable_defaults(self, storage: Storage = "table") -> Defaults:
        defaults = super().suitable_defaults(storage)
        # GTD2 moves w by v alone, and the two oscillate unless w is much the slower.
        return replace(defaults, alpha=Linear(0.1, 0)) if self.form == "gtd2" else defaults

    def rule(self, setup: Setup) -> Rule:
        if self.form == "tdc":
            return TDCLambda(setup) if self.lam else TDC(setup)
        return GTD2Lambda(setup) if self.lam else GTD2(setup)
