"""A log of experience, checked and in order."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tdlab.core.arrays import Flags, Floats, Indices, Offsets, frozen, offsets_of, stable_order
from tdlab.core.compilation import kernel
from tdlab.core.labels import Labels
from tdlab.core.pairs import Pairs

STATED_ROUNDING = 0.05  # of the sum of a state's stated probabilities
_COLUMNS = "state", "action", "reward", "next_state", "terminated", "over", "probability"


class Grouping(NamedTuple):
    """A log's rows with each pair's together, so that counting them reads memory in order."""

    pairs: Pairs
    pair: Indices  # of each row of the log
    first_row: Offsets  # pair p owns the places first_row[p]:first_row[p + 1]
    target: Indices  # in each place: the next state, or the number of states for an ending
    reward: Floats  # in each place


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
        pair, keys, rows = _numbered(self.state * np.int64(width) + self.action, end * width)
        first = offsets_of(np.bincount(keys // width, minlength=end))
        action = (keys % width).astype(np.int32)
        pairs = Pairs(self.states, self.actions, frozen(first), frozen(action))
        first_row = offsets_of(rows)
        with ThreadPoolExecutor(1) as helper:
            reward = helper.submit(by_pair, self.reward, pair, first_row)
            target = by_pair(np.where(self.terminated, end, self.next_state), pair, first_row)
        return Grouping(pairs, pair, first_row, target, reward.result())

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
        stated, pair = np.empty(len(self.pairs)), self.grouping.pair
        stated[pair] = self.probability
        possible = self.pairs.total(stated).max() <= 1 + STATED_ROUNDING
        return stated if possible and (stated[pair] == self.probability).all() else None

    def entered(self, rows: Flags) -> Flags:
        """The states that these rows lead to."""
        entered = np.zeros(len(self.states), bool)
        entered[self.next_state[rows]] = True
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
        endings = np.bincount(groups.pair[last[ends]], minlength=len(self.pairs))
        goes_on = endings < np.diff(groups.first_row)
        return int(np.count_nonzero(goes_on[groups.pair[last[longest]]]))

    def only(self, kept: Flags) -> "Log":
        """Some of the rows. No return reaches across those that are left out."""
        cut = replace(self, over=self.over | ~np.append(kept[1:], False))
        columns: dict[str, Any] = {name: getattr(cut, name) for name in _COLUMNS}
        return replace(self, **{name: it[kept] for name, it in columns.items() if it is not None})


def by_pair(column: Any, pair: Indices, first_row: Offsets) -> Any:
    """A column of the log, in the order of its `Grouping`."""
    grouped = np.empty(len(column), column.dtype)
    _deal(frozen(column.view()), pair, first_row.copy(), grouped)
    return grouped


def _numbered(keys: Offsets, possible: int) -> tuple[Indices, Offsets, Offsets]:
    """Each key's rank among the distinct keys, those in order, and how often each occurs."""
    if possible <= 4 * len(keys):
        times = np.bincount(keys)
        ranks, distinct = np.cumsum(times > 0, dtype=np.int32) - 1, np.flatnonzero(times)
        return ranks.take(keys), distinct, times[distinct]
    order = stable_order(keys)
    keys, ranks = keys[order], np.empty(len(keys), np.int32)
    new = np.append(True, keys[1:] != keys[:-1])
    ranks[order] = np.cumsum(new, dtype=np.int32) - 1
    return ranks, keys[new], np.diff(np.flatnonzero(new), append=len(keys))


@kernel
def _deal(column: Any, pair: Indices, place: Offsets, grouped: Any) -> None:
    for row in range(len(pair)):
        at = np.uint64(pair[row])
        grouped[np.uint64(place[at])] = column[row]
        place[at] += 1
