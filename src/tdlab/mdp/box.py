"""States that are vectors of numbers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.mdp.labels import Labels
from tdlab.mdp.space import Space


@dataclass(frozen=True, eq=False)
class Box(Space):
    """Vectors between `low` and `high`, which no table can list."""

    low: Floats
    high: Floats
    actions: Labels

    tabular = False

    @property
    def most_actions(self) -> int:
        return len(self.actions)

    @property
    def encoded_type(self) -> tuple[type, ...]:
        return (float,) * len(self.low)

    def encode(self, observation: Any) -> tuple[float, ...]:
        try:
            point = tuple(np.asarray(observation, float).ravel().tolist())
        except (TypeError, ValueError):
            point = ()
        if len(point) != len(self.low) or not math.isfinite(sum(point)):
            raise Error(f"The observation {observation!r} is not {len(self.low)} finite numbers.")
        return point

    def decode(self, state: Any) -> Any:
        return state

    def state_columns(self, states: Any) -> dict[str, Any]:
        return {f"state_{axis}": column for axis, column in enumerate(states.T)}

    def action_count(self, state: Any) -> int:
        return len(self.actions)

    def action_at(self, state: Any, place: Any) -> Any:
        return place
