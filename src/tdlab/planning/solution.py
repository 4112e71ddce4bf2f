"""What `solve` and `evaluate` give back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tdlab.base.arrays import Flags, Floats, frozen
from tdlab.base.errors import Error
from tdlab.mdp.estimates import Estimates
from tdlab.mdp.model import Model
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.planning.backups import action_values
from tdlab.planning.equations import Equations
from tdlab.planning.notes import about_states, accuracy
from tdlab.planning.ties import collecting, tied
from tdlab.planning.work import WorkMeter

MOST_HISTORY_BYTES = 2**30


class Iterate(NamedTuple):
    """The values after one iteration, and the policy that it used."""

    values: Floats
    policy: Policy


class History(list[Iterate]):
    """Collects iterates in the user's units, up to a limit on memory."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def add(self, values: Floats, policy: Policy) -> None:
        if (len(self) + 1) * (values.nbytes + policy.weights.nbytes + 500) > MOST_HISTORY_BYTES:
            raise Error(
                f"The history would take over {MOST_HISTORY_BYTES:,} bytes. "
                f"Stop at {len(self):,} iterations or fewer, or leave history out."
            )
        self.append(Iterate(_in_user_units(self.model, values), policy))


def _in_user_units(model: Model, values: Floats) -> Floats:
    """The solver's values without the end, as costs if the model has costs, and with no -0."""
    return frozen(model.sign * values[:-1] + 0.0)


def start_value(model: Model, values: Floats) -> float:
    """The mean over the start. A state where no episode starts may have any value, even NaN."""
    starts = np.flatnonzero(model.start)
    with np.errstate(invalid="ignore"):
        return float((model.start[starts] * values[starts]).sum())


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

    @property
    def pairs(self) -> Pairs:
        return self.model.pairs

    @property
    def sign(self) -> float:
        return self.model.sign

    @cached_property
    def start_value(self) -> float:
        """The expected return of an episode."""
        return start_value(self.model, self.values)

    @cached_property
    def pair_q(self) -> Floats:
        """The value of each state-action pair, in the order of `pairs`."""
        return frozen(self.sign * action_values(self._equations(), self._later) + 0.0)

    def _equations(self) -> Equations:
        return Equations.of(self.model, self.gamma, WorkMeter())

    def __repr__(self) -> str:
        horizon = f", horizon {self.horizon:,}" if self.horizon else ""
        return (
            f"<{type(self).__name__} of {self.model.name} at gamma {self.gamma:.15g}{horizon}: "
            f"start {'cost' if self.model.costs else 'value'} {self.start_value:.7g} "
            f"± {self.error_bound:.1g}{'' if self.converged else ', not converged'}>"
        ) + "".join(f"\n{note}" for note in self.notes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Evaluation):
    """The optimal values, and a policy that earns them."""

    _cycling: Flags  # the states where a policy can go on for ever at γ = 1, and pay nothing

    @cached_property
    def optimal(self) -> Flags:
        """For each pair, whether some optimal policy takes it. Actions within the bound tie."""
        best = tied(self.pairs, self.sign * self.pair_q, self.error_bound)
        if self._cycling.any():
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
    history: Sequence[Iterate] | None = None

    def result(self, kind: type[_Result], model: Model, tolerance: float, **fields: Any) -> _Result:
        """The result in the user's units, judged by the tolerance."""
        values = self.values
        converged, on_accuracy = accuracy(model, values, self.bound, tolerance, self.stopped_at)
        return kind(
            model=model,
            values=_in_user_units(model, values),
            policy=self.policy,
            error_bound=self.bound,
            converged=converged,
            iterations=self.iterations,
            notes=(*self.notes, *on_accuracy, *about_states(model, values, self.endless)),
            history=tuple(self.history or ()),
            _later=self.later,
            **fields,
        )
