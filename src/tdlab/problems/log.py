"""A log of experience, checked and in order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tdlab.core.arrays import Flags, Floats, Indices, Offsets, frozen, offsets_of, stable_order
from tdlab.core.labels import Labels
from tdlab.core.pairs import Pairs

_COLUMNS = "state", "action", "reward", "next_state", "terminated", "over", "probability"


class Grouping(NamedTuple):
    """The distinct pairs and outcomes of a log. An outcome is a pair with the state it led to."""

    pairs: Pairs
    pair: Offsets  # of each row
    outcome: Offsets  # of each row
    outcome_pair: Offsets
    target: Offsets  # of each outcome: the next state, or the number of states for an ending


@dataclass(frozen=True, eq=False)
class Log:
    """Transitions, each episode's together. Unless a row is `over`, the next goes on from it."""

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
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.reward)

    @property
    def sign(self) -> float:
        return -1.0 if self.costs else 1.0

    @property
    def pairs(self) -> Pairs:
        """Only those that were logged."""
        return self.grouping.pairs

    @cached_property
    def grouping(self) -> Grouping:
        end, width = len(self.states), len(self.actions)
        pair, keys = _numbered(self.state.astype(np.int64) * width + self.action, end * width)
        first = offsets_of(np.bincount(keys // width, minlength=end))
        action = (keys % width).astype(np.int32)
        pairs = Pairs(self.states, self.actions, frozen(first), frozen(action))
        target = np.where(self.terminated, end, self.next_state)
        outcome, keys = _numbered(pair * (end + 1) + target, len(pairs) * (end + 1))
        return Grouping(pairs, pair, outcome, *np.divmod(keys, end + 1))

    @cached_property
    def unknown(self) -> Flags:
        """The states that an episode entered without ending, and that no row leaves."""
        entered = np.bincount(self.grouping.target, minlength=len(self.states) + 1)[:-1]
        unknown: Flags = (entered > 0) & (self.pairs.counts == 0)
        return unknown

    @cached_property
    def longest_episode(self) -> int:
        return int(np.diff(np.flatnonzero(self.over), prepend=-1).max())

    def only(self, kept: Flags) -> "Log":
        """Some of the rows. No return reaches across those that are left out."""
        cut = replace(self, over=self.over | ~np.append(kept[1:], False))
        columns: dict[str, Any] = {name: getattr(cut, name) for name in _COLUMNS}
        return replace(self, **{name: it[kept] for name, it in columns.items() if it is not None})


def _numbered(keys: Offsets, possible: int) -> tuple[Offsets, Offsets]:
    """Each key's rank among the distinct keys, and those in order."""
    if possible <= len(keys):
        present = np.bincount(keys) > 0
        return (np.cumsum(present) - 1)[keys], np.flatnonzero(present)
    order = stable_order(keys)
    keys = keys[order]
    new = np.append(True, keys[1:] != keys[:-1])
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = np.cumsum(new) - 1
    return ranks, keys[new]
