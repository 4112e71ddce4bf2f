"""What `solve` and `evaluate` give back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from tdlab.base.arrays import Flags, Floats, frozen
from tdlab.base.stored import stored
from tdlab.mdp.estimates import Estimates
from tdlab.mdp.model import Model
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.planning.average.optimum import gain_changes
from tdlab.planning.average.process import Process
from tdlab.planning.backups import action_values
from tdlab.planning.equations import REST, Equations
from tdlab.planning.history import History, Iterate, in_user_units
from tdlab.planning.notes import about_average, about_states, accuracy
from tdlab.planning.options import Objective
from tdlab.planning.ties import collecting, tied
from tdlab.planning.tolerance import DEFAULT_TOLERANCE
from tdlab.planning.work import WorkMeter

if TYPE_CHECKING:
    import pandas as pd


def start_value(model: Model, values: Floats) -> float:
    """The mean over the start. A state where no episode starts may have any value, even NaN."""
    starts = np.flatnonzero(model.start)
    with np.errstate(invalid="ignore"):
        return float((model.start[starts] * values[starts]).sum())


@stored("Evaluation")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Estimates):
    """A policy and its values, each within `error_bound`. Under a horizon, at the first step."""

    model: Model
    gamma: float
    horizon: int | None
    values: Floats
    policy: Policy
    error_bound: float
    converged: bool
    iterations: int
    notes: tuple[str, ...]
    history: tuple[Iterate, ...]
    _later: Floats  # the solver's values one step on
    gain: Floats | None = None
    bias_error_bound: float | None = None

    @property
    def average(self) -> bool:
        return self.gain is not None

    @property
    def pairs(self) -> Pairs:
        return self.model.pairs

    @property
    def sign(self) -> float:
        return self.model.sign

    @cached_property
    def start_value(self) -> float:
        """The expected return of an episode, or the gain from the start."""
        return start_value(self.model, self.values if self.gain is None else self.gain)

    @cached_property
    def pair_q(self) -> Floats:
        """The value of each state-action pair, in the order of `pairs`."""
        if self.gain is None:
            return frozen(self.sign * action_values(self._equations(), self._later) + 0.0)
        return frozen(self.sign * self._relative_q(self.sign * self.gain) + 0.0)

    def _relative_q(self, gain: Floats) -> Floats:
        """r - g + P h. An action that changes the gain changes this total without limit."""
        whole = Equations.of(self.model.continuing, 1.0, WorkMeter())
        equations, origin = whole.with_every_state()
        process = Process.of(self.model, equations).equations
        restart = np.append(gain, start_value(self.model, gain))[: process.end]
        change = gain_changes(process, restart, self.error_bound)[: len(origin)][origin != REST]
        q = action_values(whole, self._later) - gain[self.pairs.state]
        return np.where(change == 0, q, np.copysign(np.inf, change))

    def table(self) -> "pd.DataFrame":
        """A row for each state: its label, the policy's action, its value, and any gain."""
        table = super().table()
        if self.gain is not None:
            table.insert(table.shape[1] - 1, "gain", self.gain, allow_duplicates=True)
        return table

    @property
    def objective(self) -> str:
        """The objective in words."""
        if self.average:
            return "long-run average"
        horizon = f", horizon {self.horizon:,} (the first step is shown)" if self.horizon else ""
        return f"gamma {self.gamma:.15g}{horizon}"

    def _equations(self) -> Equations:
        return Equations.of(self.model, self.gamma, WorkMeter())

    def __repr__(self) -> str:
        worth = "cost" if self.model.costs else "reward" if self.average else "value"
        start = f"{worth} per step" if self.average else f"start {worth}"
        return (
            f"<{type(self).__name__} of {self.model.name}{',' if self.average else ' at'} "
            f"{self.objective}: {start} {self.start_value:.7g} "
            f"± {self.error_bound:.1g}{'' if self.converged else ', not converged'}>"
        ) + "".join(f"\n{note}" for note in self.notes)


@stored("Solution")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Evaluation):
    """The optimal values, and a policy that earns them."""

    # The states where a policy can go on for ever at γ = 1, and pay nothing.
    _cycling: Flags | None = None

    @cached_property
    def optimal(self) -> Flags:
        """For each pair, whether some optimal policy takes it. Actions within the bound tie."""
        width = self.error_bound + min(self.bias_error_bound or 0.0, DEFAULT_TOLERANCE)
        best = tied(self.pairs, self.sign * self.pair_q, width)
        if self._cycling is not None and self._cycling.any():
            values = self._later[:-1]
            resting = self._cycling & (values <= self.error_bound) | (values == -np.inf)
            best = collecting(self._equations(), best, resting)
        return frozen(best | (self.policy.weights > 0) if self.converged else best)

    def optimal_actions(self, state: Any) -> list[Any]:
        """All the optimal actions in one state."""
        own = self.pairs.of(self.pairs.states.index(state))
        actions = self.pairs.action[own][self.optimal[own]]
        return [self.pairs.actions[action] for action in actions.tolist()]


_Result = TypeVar("_Result", bound=Evaluation)


@dataclass(frozen=True)
class Found:
    """What a method has found, in the solver's units."""

    values: Floats
    later: Floats  # the values one step on, which differ only under a horizon
    policy: Policy
    bound: float
    iterations: int
    endless: Flags | None = None  # the states from which the policy may never end
    stopped_at: int | None = None  # the user's limit on iterations, if it was reached
    notes: Sequence[str] = ()
    history: History | None = None
    gain: Floats | None = None  # for the average: `bound` is then its bound, and `values` the bias
    bias_bound: float = 0.0

    def result(
        self,
        kind: type[_Result],
        model: Model,
        objective: Objective,
        tolerance: float,
        **fields: Any,
    ) -> _Result:
        """The result in the user's units, judged by the tolerance."""
        if self.gain is None:
            judged, what = self.values, "values"
            remarks = about_states(model, self.values, self.endless)
        else:
            judged, what = self.gain, "gains"
            remarks = about_average(
                model, judged, self.bound, self.values, self.bias_bound, tolerance
            )
            fields |= {"gain": in_user_units(model, judged), "bias_error_bound": self.bias_bound}
        converged, on_accuracy = accuracy(
            model, judged, self.bound, tolerance, self.stopped_at, what
        )
        return kind(
            model=model,
            gamma=objective.gamma,
            horizon=objective.horizon,
            values=in_user_units(model, self.values),
            policy=self.policy,
            error_bound=self.bound,
            converged=converged,
            iterations=self.iterations,
            notes=(*self.notes, *on_accuracy, *remarks),
            history=tuple(self.history.iterates) if self.history else (),
            _later=self.later,
            **fields,
        )
