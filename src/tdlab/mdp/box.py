"""States that are vectors of numbers."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.labels import Labels
from tdlab.mdp.space import Space


@stored("Box")
@dataclass(frozen=True, eq=False)
class Box(Space):
    """Vectors between `low` and `high`, which no table can list."""

    low: Floats
    high: Floats
    actions: Labels
    _: KW_ONLY
    # A state in the form that the user's functions take: a number, a tuple or an array, of integers
    # or floats. None stands for a tuple of floats.
    example: Any = None
    allowed: Callable[[Any, int], Any] | None = None  # whether a state offers an action
    columns: tuple[str, ...] | None = None  # the name of each dimension

    tabular = False

    @property
    def most_actions(self) -> int:
        return len(self.actions)

    @cached_property
    def encoded_type(self) -> tuple[type, ...]:
        if self.example is None:
            return (float,) * len(self.low)
        numbers = self.example if isinstance(self.example, tuple) else np.ravel(self.example)
        return tuple(int if isinstance(it, int | np.integer) else float for it in numbers)

    def encode(self, observation: Any) -> tuple[Any, ...]:
        try:
            point = tuple(np.asarray(observation, float).ravel().tolist())
        except (TypeError, ValueError):
            point = ()
        if len(point) != len(self.low) or not math.isfinite(sum(point)):
            raise Error(f"The observation {observation!r} is not {len(self.low)} finite numbers.")
        if int not in self.encoded_type:
            return point
        given = np.asarray(observation, object).ravel()  # a float would round a 64-bit integer
        state = tuple([kind(it) for kind, it in zip(self.encoded_type, given, strict=True)])
        if tuple(map(float, state)) != point:
            raise Error(f"The observation {observation!r} has a fraction where states are whole.")
        return state

    def decode(self, state: Any) -> Any:
        numbers = tuple([kind(it) for kind, it in zip(self.encoded_type, state, strict=True)])
        if isinstance(self.example, np.ndarray):
            return np.array(numbers)
        return numbers if isinstance(self.example, tuple | None) else numbers[0]

    def state_columns(self, states: Any) -> dict[str, Any]:
        names = self.columns or [f"state_{axis}" for axis in range(len(self.low))]
        columns = zip(names, states.T, self.encoded_type, strict=True)
        return {name: column.astype(kind) for name, column, kind in columns}

    def action_count(self, state: Any) -> int:
        return len(self.actions)

    def action_at(self, state: Any, place: Any) -> Any:
        return place
