"""What `solve` and `evaluate` give back."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from tdlab.base.arrays import Flags, Floats, frozen
from tdlab.base.stored import stored
from tdlab.mdp.binned import BinGrid
from tdlab.mdp.estimates import Estimates
from tdlab.mdp.model import Model
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.planning.average.optimum import gain_changes
from tdlab.planning.average.process import Process
from tdlab.planning.backups import action_values
from tdlab.planning.equations import STOP, Equations
from tdlab.planning.history import History, Iterate, in_user_units
from tdlab.planning.notes import about_average, about_states, accuracy
from tdlab.planning.options import Objective
from tdlab.planning.ties import optimal_without_stalling, tied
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
    """A policy and its exact values, as `evaluate` returns them.

    Numbers are in the user's units, so a model of costs gives costs. Arrays are ordered like
    ``model.states``. With a horizon, everything is for the first step.

    Attributes
    ----------
    values : numpy.ndarray
        The value of each state. For the long-run average it is the bias: the expected total of
        reward less gain over all steps, which itself averages to 0 in the long run.
    gain : numpy.ndarray or None
        For the long-run average, the reward per step from each state.
    start_value : float
        The mean of `values`, or else of `gain`, over the start states.
    q : numpy.ndarray
        The action values, indexed [state, action].
    policy : Policy
        The policy that earns `values`.
    error_bound : float
        No finite value, or else no gain, is further than this from the truth.
    bias_error_bound : float or None
        For the long-run average, the same for the bias.
    converged : bool
        Whether `error_bound` meets the tolerance.
    notes : tuple of str
        Anything else that you should know about this result.
    iterations : int
        How many sweeps and linear solves were made, or how many iterations of a named method.
    history : tuple of Iterate
        With ``history=True``, each iteration's `values`, `policy`, `residual` and `seconds`.
    model : Model
        The problem, as loaded.
    gamma : float
        The discount that was used; 1 for the long-run average.
    horizon : int or None
        The number of steps that count, if it is limited.

    Examples
    --------
    >>> walk = tdlab.evaluate("walk5")
    >>> round(walk.start_value, 6), walk.converged
    (0.5, True)
    >>> list(walk.table().columns)
    ['state', 'action', 'value']
    """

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
        """Whether the objective is the long-run average."""
        return self.gain is not None

    @property
    def pairs(self) -> Pairs:
        """The state-action pairs of the model."""
        return self.model.pairs

    @property
    def sign(self) -> float:
        """-1 if the numbers are costs, and otherwise 1."""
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
        change = gain_changes(process, restart, self.error_bound)[: len(origin)][origin != STOP]
        q = action_values(whole, self._later) - gain[self.pairs.state]
        return np.where(change == 0, q, np.copysign(np.inf, change))

    def table(self) -> "pd.DataFrame":
        """List each state with the policy's action and its value.

        Returns
        -------
        pandas.DataFrame
            A row for each state. For the long-run average, ``value`` is the bias, and a ``gain``
            column comes before it.

        Examples
        --------
        >>> list(tdlab.solve("access-control").table().columns)
        ['free', 'priority', 'action', 'gain', 'value']
        """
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
    """The optimal values and a policy that earns them, as `solve` returns them.

    It has all the attributes of an `Evaluation`. Both the optimal values and the policy's own are
    within `error_bound` of those given. For a total reward, the policy ends the episode wherever an
    equally good one can.

    Attributes
    ----------
    optimal : numpy.ndarray of bool
        For each row of ``q_table()``, whether the action is optimal.

    Examples
    --------
    >>> best = tdlab.solve("gambler", start=50)
    >>> round(best.start_value, 6), best.policy(50), best.error_bound < 1e-6
    (0.4, 50, True)
    """

    # The states where a policy can go on for ever at γ = 1, and pay nothing.
    _cycling: Flags | None = None

    @cached_property
    def optimal(self) -> Flags:
        """For each pair, whether some optimal policy takes it. Actions within the bound tie."""
        width = self.error_bound + min(self.bias_error_bound or 0.0, DEFAULT_TOLERANCE)
        best = tied(self.pairs, self.sign * self.pair_q, width)
        if self._cycling is not None and self._cycling.any():
            values = self._later[:-1]
            stopping = self._cycling & (values <= self.error_bound) | (values == -np.inf)
            best = optimal_without_stalling(self._equations(), best, stopping)
        return frozen(best | (self.policy.weights > 0) if self.converged else best)

    def optimal_actions(self, state: Hashable) -> list[Hashable]:
        """List all the optimal actions in one state.

        Parameters
        ----------
        state : hashable
            The state's label.

        Returns
        -------
        list
            The actions that some optimal policy takes there. Those within the error bound count as
            tied. For the long-run average, they are those that keep both the gain and the bias.

        Examples
        --------
        >>> tdlab.solve("gambler").optimal_actions(51)
        [1, 49]
        """
        own = self.pairs.of(self.pairs.states.index(state))
        actions = self.pairs.action[own][self.optimal[own]]
        return [self.pairs.actions[action] for action in actions.tolist()]


_Result = TypeVar("_Result", bound=Evaluation)
_ESTIMATED = (
    "These values are exact only for the estimated model, which forgets where in its bin a state "
    "lies. What the policy earns on the real problem differs, and simulate measures it."
)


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
        if isinstance(model.states, BinGrid):
            remarks.insert(0, _ESTIMATED)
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
