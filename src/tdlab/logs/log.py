"""A log of experience, checked and in order."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices, Offsets, frozen, offsets_of, stable_order
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs

_COLUMNS = "state", "action", "reward", "next_state", "terminated", "over", "probability"


class Grouped(NamedTuple):
    """A log's rows, sorted by pair. Pair p owns the places first[p]:first[p + 1]."""

    pairs: Pairs
    first: Offsets
    row: Offsets  # of the log, in each place
    target: Indices  # the next state, or the number of states for an ending
    reward: Floats


@dataclass(frozen=True, eq=False)
class Log:
    """Transitions, each episode's together. Unless a row is `over`, the next goes on from it.

    A row is *censored* if the episode went on but its next state is not shown. Such rows lead to
    a placeholder state, which comes after the user's `states` in `pairs` and in every array.
    """

    name: str
    states: Labels
    actions: Labels
    state: Indices
    action: Indices
    reward: Floats  # always maximised: a cost is stored negated
    next_state: Indices
    terminated: Flags
    over: Flags  # ended, truncated, or followed by a break
    probability: Floats | None  # of each action under the behaviour
    starts: Indices  # the first state of each episode
    costs: bool
    has_placeholder: bool
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.reward)

    @property
    def sign(self) -> float:
        return -1.0 if self.costs else 1.0

    @property
    def end(self) -> int:
        """The index that stands for an ending, which is also the number of states."""
        return len(self.states) + self.has_placeholder

    @property
    def pairs(self) -> Pairs:
        """The pairs of state and action that were logged."""
        return self.grouped.pairs

    @cached_property
    def own_pairs(self) -> Pairs:
        """The same pairs, on the user's states alone."""
        first = self.pairs.first[: len(self.states) + 1]
        return Pairs(self.states, self.actions, first, self.pairs.action)

    @cached_property
    def target(self) -> Indices:
        """Each row's next state, or the `end`."""
        return np.where(self.terminated, np.int32(self.end), self.next_state)

    @cached_property
    def grouped(self) -> Grouped:
        cell = self.state * np.int64(len(self.actions)) + self.action
        row = stable_order(cell)
        with ThreadPoolExecutor() as pool:
            cell, target, reward = pool.map(
                lambda it: it.take(row), (cell, self.target, self.reward)
            )
        first = np.flatnonzero(np.concatenate([[True], cell[1:] != cell[:-1], [True]]))
        state, action = np.divmod(cell[first[:-1]], len(self.actions))
        states = self.states
        if self.has_placeholder:
            states = Labels((*states, "(not shown)"), states.noun, states.columns)
        first_pair = offsets_of(np.bincount(state, minlength=self.end))
        pairs = Pairs(states, self.actions, frozen(first_pair), frozen(action.astype(np.int32)))
        return Grouped(pairs, first, row, target, reward)

    @cached_property
    def unknown(self) -> Flags:
        """The states that an episode entered without ending, and that no row leaves."""
        entered = np.zeros(self.end + 1, bool)
        entered[self.target] = True
        entered[self.pairs.state] = False
        return entered[:-1]

    @cached_property
    def longest_episode(self) -> int:
        return int(np.diff(np.flatnonzero(self.over), prepend=-1).max())

    def only(self, kept: Flags) -> "Log":
        """Some of the rows. No return reaches across those that are left out."""
        cut = replace(self, over=self.over | ~np.append(kept[1:], False))
        columns: dict[str, Any] = {name: getattr(cut, name) for name in _COLUMNS}
        return replace(self, **{name: it[kept] for name, it in columns.items() if it is not None})
