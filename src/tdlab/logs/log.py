"""A log of experience, checked and in order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices, Offsets
from tdlab.jit.compilation import kernel
from tdlab.logs.log_grouping import Grouping
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs

STATED_ROUNDING = 0.05  # of the sum of a state's stated probabilities
_COLUMNS = "state", "action", "reward", "next_state", "terminated", "over", "probability"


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
        rows = self.state, self.action, self.reward, self.next_state, self.terminated
        return Grouping(self.states, self.actions, *rows)

    @cached_property
    def unknown(self) -> Flags:
        """The states that an episode entered without ending, and that no row leaves."""
        unknown: Flags = self.pairs.counts == 0
        return unknown & self.entered(~self.terminated) if unknown.any() else unknown

    @cached_property
    def stated_behaviour(self) -> Floats | None:
        """Each pair's probability, if the log gives them and they describe one policy."""
        if self.probability is None:
            return None
        stated, pair = np.empty(len(self.pairs)), self.grouping.pair_of(slice(None))
        stated[pair] = self.probability
        possible = self.pairs.total(stated).max() <= 1 + STATED_ROUNDING
        return stated if possible and (stated[pair] == self.probability).all() else None

    def entered(self, rows: Flags) -> Flags:
        """The states that these rows lead to."""
        entered = np.zeros(len(self.states), bool)
        _mark(self.next_state, rows, entered)
        return entered

    @cached_property
    def episode_lengths(self) -> Offsets:
        return np.diff(np.flatnonzero(self.over), prepend=-1)

    @property
    def longest_episode(self) -> int:
        return int(self.episode_lengths.max())

    def endings_by_the_clock(self) -> int:
        """If the longest episodes all end, how many do so on a pair that goes on in other rows."""
        last, groups = self.episode_lengths.cumsum() - 1, self.grouping
        ends, longest = self.terminated[last], self.episode_lengths == self.longest_episode
        if not ends[longest].all():
            return 0
        endings = np.bincount(groups.pair_of(last[ends]), minlength=len(self.pairs))
        goes_on = endings < np.diff(groups.first_row)
        return int(np.count_nonzero(goes_on[groups.pair_of(last[longest])]))

    def only(self, kept: Flags) -> "Log":
        """Some of the rows. No return reaches across those that are left out."""
        cut = replace(self, over=self.over | ~np.append(kept[1:], False))
        columns: dict[str, Any] = {name: getattr(cut, name) for name in _COLUMNS}
        return replace(self, **{name: it[kept] for name, it in columns.items() if it is not None})


@kernel
def _mark(states: Indices, rows: Flags, marked: Flags) -> None:
    for row in range(len(rows)):
        marked[np.uint32(states[row])] |= rows[row]
