"""Which actions each state offers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices, Offsets, frozen, owners_of
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.labels import Labels
from tdlab.mdp.space import Space

MOST_DENSE_CELLS = 500_000_000


@stored("Pairs")
@dataclass(frozen=True, eq=False)
class Pairs(Space):
    """The state-action pairs, ordered by state and then by action.

    Action values and policies are flat arrays with one entry for each pair, so uneven action sets
    waste no memory. A state that only ends episodes may have no pairs.
    """

    states: Labels
    actions: Labels
    first: Offsets  # state s owns the pairs first[s]:first[s + 1]
    action: Indices  # of each pair

    tabular = True

    @classmethod
    def full(cls, states: Labels, actions: Labels) -> "Pairs":
        """Every action in every state."""
        first = np.arange(len(states) + 1, dtype=np.int64) * len(actions)
        action = np.tile(np.arange(len(actions), dtype=np.int32), len(states))
        return cls(states, actions, frozen(first), frozen(action))

    def __len__(self) -> int:
        return len(self.action)

    @cached_property
    def state(self) -> Indices:
        """The state of each pair."""
        return frozen(owners_of(self.first))

    @cached_property
    def counts(self) -> Offsets:
        """How many actions each state offers."""
        return frozen(np.diff(self.first))

    @cached_property
    def most_actions(self) -> int:
        return int(self.counts.max())

    @property
    def encoded_type(self) -> type:
        return int

    def encode(self, observation: Any) -> int:
        return self.states.index(observation)

    def decode(self, state: Any) -> Any:
        return self.states[state]

    def state_columns(self, states: Any) -> dict[str, Any]:
        return self.states.to_columns(states)

    def action_count(self, state: Any) -> int:
        return int(self.counts[state])

    def action_at(self, state: Any, place: Any) -> Any:
        return self.action[self.first[state] + place]

    def of(self, state: int) -> slice:
        """The pairs of one state."""
        return slice(int(self.first[state]), int(self.first[state + 1]))

    def find(self, states: Any, actions: Any) -> Offsets:
        """The pair for each state index and action index, or -1 where it is not offered."""
        keys = self.state.astype(np.int64) * len(self.actions) + self.action
        wanted = np.asarray(states, np.int64) * len(self.actions) + actions
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[found] == wanted, found, -1)

    def total(self, per_pair: Floats | Flags) -> Floats:
        """The sum over each state's pairs."""
        return np.bincount(self.state, per_pair, len(self.states)).astype(np.float64, copy=False)

    def highest(self, per_pair: Floats) -> Floats:
        """The maximum over each state's pairs, and 0 for a state with none."""
        result = np.zeros(len(self.states))
        offers = self.counts > 0
        result[offers] = np.maximum.reduceat(per_pair, self.first[:-1][offers])
        return result

    def dense(self, per_pair: Floats, missing: float) -> Floats:
        """An array indexed [state, action]. The row of a state with no pairs is 0."""
        shape = len(self.states), len(self.actions)
        if len(self) == shape[0] * shape[1]:
            return per_pair.reshape(shape)
        if shape[0] * shape[1] > MOST_DENSE_CELLS:
            raise Error(
                f"An array of {shape[0]:,} states by {shape[1]:,} actions would be almost empty "
                "and too large. Use q_table(), which lists only the actions that exist."
            )
        table = np.full(shape, missing)
        table[self.counts == 0] = 0.0
        table[self.state, self.action] = per_pair
        return table

    def to_columns(self) -> dict[str, Any]:
        """Each pair's state and action as the columns of a table."""
        return self.states.to_columns(self.state) | self.actions.to_columns(self.action)
