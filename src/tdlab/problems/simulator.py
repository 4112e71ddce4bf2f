"""`Simulator`: a problem given as plain functions, which are compiled into the learning loop."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.jit.identity import identity
from tdlab.mdp.bins import Bins, as_bins
from tdlab.mdp.box import Box
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.settings import DEFAULT_GAMMA, checked_settings
from tdlab.parts.own_features import FeaturesLike, feature_set
from tdlab.problems.simulation.pilot import Functions
from tdlab.problems.simulation.survey import Declaration, Survey, survey

_USAGES = {
    "reset": "reset(rng)",
    "step": "step(state, action, rng)",
    "allowed": "allowed(state, action)",
    "afterstate": "afterstate(state, action)",
}


@stored("Simulator")
@dataclass(frozen=True, eq=False, repr=False)
class Simulator:
    """A problem that you can sample but not write down, as a few plain functions.

    They are compiled into the learning loop, and may use numbers, tuples, NumPy and `math`.
    Give `states` for a table, or else `low` and `high`.

    Parameters
    ----------
    reset : callable
        `reset(rng) -> state`. `rng` is a NumPy Generator, fixed by the run's seed.
    step : callable
        `step(state, action, rng) -> (next_state, reward, terminated)`.
    actions : int or sequence of int
        Actions are the integers below this. With `states`, it may list a count for each state.
    states : int or tuple of int, default None
        A state is an integer below this, or a tuple of integers below these. If the tuples are
        too many for a table (200 million pairs), they are treated as vectors.
    low, high : float or sequence of float, default None
        A state is a number, or a tuple or 1-D array of numbers, mostly within this range.
    allowed : callable, default None
        `allowed(state, action) -> bool`. No other action is ever taken.
    afterstate : callable, default None
        `afterstate(state, action) -> (afterstate, reward)`: the part of a step that is certain,
        and the part of its reward that is known by then. Actions are then valued through their
        afterstates (Section 6.8), which usually learns much faster.
    features : function, Fourier, Polynomial or Sparse, default None
        The problem's own, for a method that names no representation. With `afterstate`, they are
        the features of afterstates.
    method_settings : dict, default None
        Settings that suit this problem, such as `{"epsilon": 0}`, where a method leaves them out.
    state_bins : Bins, default None
        The bins in which a learner sees the states. `load` sets them on a simulator that exists.
    costs : bool, default False
        The rewards are costs, to be minimised.
    average : bool, default False
        The objective is the long-run average per step.
    gamma : float, default None
        The discount, which is 0.99 unless `average` is given.
    time_limit : int, default None
        Episodes are cut after so many steps.
    columns : sequence of str, default None
        A name for each part of a state, for tables and plots.
    name : str, default "simulator"

    Examples
    --------
    >>> def step(stock, order, rng):
    ...     sold = min(stock + order, rng.poisson(3))
    ...     return stock + order - sold, 5.0 * sold - 2 * order - 0.5 * stock, False
    >>> shop = tdlab.Simulator(
    ...     lambda rng: 0, step, states=11, actions=6, allowed=lambda s, order: s + order <= 10
    ... )
    >>> tdlab.train(shop, tdlab.QLearning(), steps=1000, compiled=False).policy(10)
    0
    """

    reset: Callable[[np.random.Generator], Any]
    step: Callable[[Any, int, np.random.Generator], tuple[Any, float, bool]]
    _: KW_ONLY
    actions: int | Sequence[int]
    states: int | Sequence[int] | None = None
    low: float | Sequence[float] | None = None
    high: float | Sequence[float] | None = None
    allowed: Callable[[Any, int], bool] | None = None
    afterstate: Callable[[Any, int], tuple[Any, float]] | None = None
    features: FeaturesLike | None = None
    method_settings: Mapping[str, Any] | None = None
    state_bins: Bins | None = None
    costs: bool = False
    average: bool = False
    gamma: float | None = None
    time_limit: int | None = None
    columns: Sequence[str] | None = None
    name: str = "simulator"

    reason = "it is a simulator"  # why it has no model

    def __post_init__(self) -> None:
        for name, usage in _USAGES.items():
            if (given := getattr(self, name)) is not None or name in ("reset", "step"):
                object.__setattr__(self, name, _function(name, given, usage))
        settings = {name: vars(self)[name] for name in ("costs", "average", "time_limit")}
        if self.gamma is not None or self.average is False:
            settings["gamma"] = DEFAULT_GAMMA if self.gamma is None else self.gamma
        vars(self).update(checked_settings(settings))
        if self.features is not None:
            feature_set(self.features)
        functions, rng = self.functions, np.random.default_rng(0)
        state = functions.first_state(rng)
        functions.outcome(state, functions.actions(state)[0], rng)
        if self.state_bins is not None:
            vars(self)["state_bins"] = as_bins(self.state_bins)
            self._check_bins()

    def _check_bins(self) -> None:
        if self.allowed is not None or len(set(self.declaration.counts)) > 1:
            raise Error(
                f"{self.name} cannot be put into bins, since two states in one bin may allow "
                "different actions. Leave out state_bins, or allow every action and have step "
                "treat a forbidden one as the nearest that is not."
            )
        if self.features is not None or self.afterstate is not None:
            raise Error("A table over state_bins uses neither features nor afterstate.")
        self.survey()  # which checks the bins against the states

    @property
    def sign(self) -> float:
        """What turns the user's own units into rewards, and back."""
        return -1.0 if self.costs else 1.0

    @cached_property
    def declaration(self) -> Declaration:
        return Declaration(self.states, self.low, self.high, self.actions, self.columns)

    @property
    def functions(self) -> Functions:
        """The four functions, for calls from Python."""
        checks = self.declaration.action_count, self.declaration.check_state
        return Functions(self.reset, self.step, self.allowed, self.afterstate, *checks)

    def survey(self, *, compiled: bool = True) -> Survey:
        """Its space and afterstates. They are found afresh if anything it reads has changed."""
        now = identity(self)
        if now is None or vars(self).get("_surveyed") != now:
            how = self.sign, self.time_limit, compiled, self.state_bins
            found = survey(self.declaration, self.functions, *how)
            vars(self).update(_surveyed=now, _survey=found)
        latest: Survey = vars(self)["_survey"]
        return latest

    @property
    def space(self) -> Pairs | Box:
        """As of the latest survey."""
        latest: Survey = vars(self).get("_survey") or self.survey()
        return latest.space

    def __identity__(self) -> object:
        """Defaults are left out, so that a new field changes no stored identity."""
        given = ((it.name, getattr(self, it.name), it.default) for it in fields(self))
        return {
            k: v for k, v, default in given if v is not default and k not in ("name", "columns")
        }

    def __repr__(self) -> str:
        return f"<Simulator {self.name}>"


def _function(name: str, given: Any, usage: str) -> Any:
    function = getattr(given, "py_func", given)  # without any @njit
    if not callable(function):
        raise Error(f"A simulator's {name} must be a plain function, not {function!r}.")
    try:
        inspect.signature(function).bind(*usage.split(","))
    except TypeError:
        raise Error(f"A simulator's {name} is called as {usage}, with all of those.") from None
    return function
