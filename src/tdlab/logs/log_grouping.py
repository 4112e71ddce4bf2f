"""A log's rows with each pair's together, so that counting them reads memory in order."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices, Offsets, frozen, offsets_of, stable_order
from tdlab.jit.compilation import kernel
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs


class Buckets:
    """A stable counting sort of rows by their `keys`, which are from 0 to below `size`."""

    def __init__(self, keys: Indices, size: int) -> None:
        self.keys, self.sizes = keys, np.zeros(size, np.uint32)
        _tally(keys, self.sizes)

    def arranged(self, column: Any) -> Any:
        grouped, place = np.empty_like(column), self.sizes.cumsum(dtype=np.uint32) - self.sizes
        _deal(frozen(column.view()), self.keys, place, grouped)
        return grouped


class Grouping:
    """Pair p owns the places first_row[p]:first_row[p + 1] of `target` and `reward`.

    A target is the next state, or the number of states for an ending.
    """

    def __init__(
        self,
        states: Labels,
        actions: Labels,
        state: Indices,
        action: Indices,
        reward: Floats,
        next_state: Indices,
        terminated: Flags,
    ) -> None:
        end, width = len(states), len(actions)
        key, cells = _keys(state, action, end, width)
        self._by_key = Buckets(key, len(cells))
        logged = self._by_key.sizes > 0
        self._pair: Offsets = logged.cumsum() - 1
        owner, taken = np.divmod(cells[logged], width)
        first = offsets_of(np.bincount(owner, minlength=end))
        self.pairs = Pairs(states, actions, frozen(first), frozen(taken.astype(np.int32)))
        self.first_row = offsets_of(self._by_key.sizes[logged])
        with ThreadPoolExecutor(1) as helper:
            rewards = helper.submit(self.arranged, reward)
            self.target: Indices = self.arranged(np.where(terminated, end, next_state))
        self.reward: Floats = rewards.result()

    def pair_of(self, rows: Offsets | slice) -> Offsets:
        """The pair of each of these rows of the log."""
        return self._pair.take(self._by_key.keys[rows])

    def arranged(self, column: Any) -> Any:
        """A column of the log, in this order."""
        return self._by_key.arranged(column)


def _keys(state: Indices, action: Indices, states: int, width: int) -> tuple[Indices, Offsets]:
    """A small number for each row's pair, and the cell of [state, action] that each stands for."""
    if states * width <= min(2 * len(state), 2**31):
        return state * np.int32(width) + action, np.arange(states * width)
    cell = state * np.int64(width) + action
    order = stable_order(cell)  # with millions of pairs, far quicker than hashing as `ranked` does
    cell, ranks = cell[order], np.empty(len(cell), np.int32)
    new = np.append(True, cell[1:] != cell[:-1])
    ranks[order] = np.cumsum(new, dtype=np.int32) - 1
    return ranks, cell[new]


@kernel
def _tally(keys: Indices, rows: Any) -> None:
    for key in keys:
        rows[np.uint32(key)] += 1


@kernel
def _deal(column: Any, keys: Indices, place: Any, grouped: Any) -> None:
    for row in range(len(keys)):
        key = np.uint32(keys[row])
        grouped[place[key]] = column[row]
        place[key] += 1
