"""A problem given as two plain numeric functions, which are compiled into the learning loop."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral, Real
from types import FunctionType
from typing import Any

import numpy as np

from tdlab.base.arrays import frozen, offsets_of, places_in
from tdlab.base.checks import number, whole_number
from tdlab.base.errors import Error
from tdlab.jit.user_code import digest
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels
from tdlab.mdp.model import DEFAULT_GAMMA
from tdlab.mdp.pairs import Pairs

MOST_PAIRS = 200_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Simulator:
    """`reset(rng) -> state` and `step(state, action, rng) -> (next_state, reward, terminated)`.

    `rng` is a NumPy Generator, fixed by the run's seed. Actions are the integers from 0.
    With `states=n`, a state is an integer below n, and `actions` may list each state's count.
    With `low` and `high`, a state is a number or a tuple of numbers, and tiles cover that range.
    """

    reset: Callable[..., Any]
    step: Callable[..., Any]
    _: KW_ONLY
    actions: int | Sequence[int]
    states: int | None = None
    low: float | Sequence[float] | None = None
    high: float | Sequence[float] | None = None
    time_limit: int | None = None
    gamma: float = DEFAULT_GAMMA
    name: str = "simulator"

    reason = "it is a simulator"  # why it has no model

    def __post_init__(self) -> None:
        for name in "reset", "step":
            function = getattr(getattr(self, name), "py_func", getattr(self, name))  # undo @njit
            if not isinstance(function, FunctionType):
                raise Error(f"A simulator's {name} must be a plain function, not {function!r}.")
            object.__setattr__(self, name, function)
        if not (self.states is None) == (self.low is not None) == (self.high is not None):
            raise Error("Give a simulator states=n if it is discrete, or else low= and high=.")
        object.__setattr__(self, "gamma", number("gamma", self.gamma, 0, 1))
        if self.time_limit is not None:
            object.__setattr__(self, "time_limit", whole_number("time_limit", self.time_limit))
        self._check_state("reset", self.example_state)
        outcome = self._call("step(state, action, rng)", self.step, self.example_state, 0)
        if not (isinstance(outcome, tuple) and len(outcome) == 3 and isinstance(outcome[1], Real)):
            raise Error(f"step must return (next_state, reward, terminated), not {outcome!r}.")
        self._check_state("step", outcome[0])

    @cached_property
    def space(self) -> Pairs | Box:
        if self.states is None:
            try:
                low, high = (np.ravel(np.asarray(side, float)) for side in (self.low, self.high))
            except (TypeError, ValueError):
                raise Error("low and high must each be a number or a list of numbers.") from None
            if low.shape != high.shape:
                raise Error(f"low has {len(low)} entries, but high has {len(high)}.")
            return Box(low, high, Labels(range(whole_number("actions", self.actions)), "action"))
        states = whole_number("states", self.states, 1, MOST_PAIRS)
        counts = [whole_number("actions", each) for each in np.ravel(self.actions).tolist()]
        if len(counts) not in (1, states):
            raise Error(f"actions lists {len(counts)} counts for {states} states.")
        whole_number("states times actions", sum(counts) * states // len(counts), 1, MOST_PAIRS)
        first = offsets_of(np.broadcast_to(counts, states))
        action = places_in(first).astype(np.int32)
        labels = Labels(range(states), "state"), Labels(range(max(counts)), "action")
        return Pairs(*labels, frozen(first), frozen(action))

    @cached_property
    def example_state(self) -> Any:
        return self._call("reset(rng)", self.reset)

    @property
    def fingerprint(self) -> str:
        """A digest of the functions' code and the numbers that they read."""
        return f"{digest(self.reset, self.step)} {len(self.space.actions)} {self.states}"

    def __repr__(self) -> str:
        return f"<Simulator {self.name}>"

    def _call(self, usage: str, function: Any, *arguments: Any) -> Any:
        most = function.__code__.co_argcount
        if not most - len(function.__defaults__ or ()) <= len(arguments) + 1 <= most:
            raise Error(f"A simulator's function is called as {usage}, even if it draws nothing.")
        return function(*arguments, np.random.default_rng(0))

    def _check_state(self, source: str, state: Any) -> None:
        if isinstance(self.space, Pairs):
            fits, wanted = isinstance(state, Integral), "an integer"
        else:
            parts = state if isinstance(state, tuple) else (state,)
            fits = len(parts) == len(self.space.low) and all(isinstance(x, Real) for x in parts)
            wanted = f"a tuple of {len(self.space.low)} numbers"
        if not fits:
            raise Error(f"{source} gave the state {state!r}, but a state must be {wanted}.")
