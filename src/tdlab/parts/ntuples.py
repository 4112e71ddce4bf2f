"""N-tuple features (Szubert and Jaśkowski, 2014), for states that are boards of small integers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Indices, aligned, frozen
from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.jit.part import Constant
from tdlab.jit.simd import LANES
from tdlab.jit.vectors import sum_rows
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels
from tdlab.parts.features import BinaryFeatures, Features, FeatureSet, check_stored
from tdlab.parts.linear import MOST_WEIGHTS
from tdlab.parts.own_features import MOST_ACTIVE, Sparse

_OUT_OF_RANGE = "With NTuples, every cell of a state must be an integer from 0 to values - 1."


@stored("NTuples")
@dataclass(frozen=True)
class NTuples(FeatureSet):
    """Sparse features: each pattern of cells has a weight for every combination of their values.

    The patterns' weights follow one another. Within a pattern, similar boards are kept close
    together in memory; `indices` gives a board's places.

    Parameters
    ----------
    patterns : sequence of sequences of int
        Each lists some positions in the state, which is a tuple or array of integers.
    values : int
        Every cell holds an integer below this.
    symmetries : sequence of sequences of int, default ()
        Rearrangements of the cells that keep a state's value, each giving the cell that moves to
        every position. A pattern is read in each of them, with the same weights. The state as it
        stands is always read.

    Examples
    --------
    >>> rows = tdlab.NTuples([(0, 1), (2, 3)], values=3, symmetries=[(1, 0, 3, 2)])
    >>> rows.size, rows.indices((1, 2, 0, 0)).tolist()
    (18, [7, 5, 9, 9])
    """

    patterns: Sequence[Sequence[int]]
    values: int
    symmetries: Sequence[Sequence[int]] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", whole_number("values", self.values, 2, MOST_WEIGHTS))
        for name in "patterns", "symmetries":
            given = getattr(self, name)
            if not np.iterable(given) or not all(np.size(it) and np.iterable(it) for it in given):
                raise Error(f"{name} must be a list of tuples of cells, not {given!r:.80}.")
            cells = (tuple(whole_number("A cell", at, 0, 10**6) for at in it) for it in given)
            object.__setattr__(self, name, tuple(cells))
        if not 0 < len(self.patterns) * (1 + len(self.symmetries)) <= MOST_ACTIVE:
            raise Error(f"NTuples needs from 1 to {MOST_ACTIVE:,} patterns, symmetries included.")
        if max(map(len, self.patterns)) > 30 or self.size > MOST_WEIGHTS:
            raise Error(
                f"These patterns need more than the limit of {MOST_WEIGHTS:,} weights. "
                "Use shorter ones."
            )

    def __str__(self) -> str:
        return f"{len(self.patterns)} n-tuples"

    @property
    def size(self) -> int:
        """The number of features."""
        return sum(int(self.values ** len(pattern)) for pattern in self.patterns)

    def indices(self, state: Any) -> Indices:
        """The features of a state that are on."""
        cells = np.ravel(state)
        if cells.dtype.kind not in "biu" or not ((cells >= 0) & (cells < self.values)).all():
            raise Error(f"{_OUT_OF_RANGE} State {state!r} is not like that.")
        return np.asarray(
            _table(self, len(cells))[np.arange(len(cells)), cells].sum(axis=0), np.int32
        )

    def for_table(self, states: Labels, used: Flags) -> Features:
        return Sparse(self.indices, self.size).for_table(states, used)

    def for_box(self, box: Box, rows: int) -> Features:
        if float in box.encoded_type:
            raise Error(f"{_OUT_OF_RANGE} These states hold floats.")
        return _TupleFeatures(self.size, rows, _table(self, len(box.low)))


@lru_cache(maxsize=8)
def _table(tuples: NTuples, cells: int) -> Indices:
    """The k-th active index is the sum of table[cell, state[cell], k] over all cells."""
    as_it_stands, values = tuple(range(cells)), tuples.values
    for symmetry in tuples.symmetries:
        if tuple(sorted(symmetry)) != as_it_stands:
            raise Error(f"The symmetry {symmetry} must list each of the {cells} cells once.")
    if (last := max(map(max, tuples.patterns))) >= cells:
        raise Error(f"A pattern names cell {last}, but a state has only {cells} cells.")
    views = dict.fromkeys([as_it_stands, *map(tuple, tuples.symmetries)])
    check_stored(cells * values * len(views) * len(tuples.patterns))
    table = np.zeros((cells, values, len(tuples.patterns), len(views)), np.int32)
    # Each value is split into two digits, and all the low digits come first. So boards that differ
    # only a little share cache lines and pages.
    base = max(it for it in range(1, math.isqrt(values) + 1) if values % it == 0)
    high, low = np.divmod(np.arange(values), base)
    for which, pattern in enumerate(tuples.patterns):
        table[0, :, which + 1 :] += values ** len(pattern)
        for place, at in enumerate(pattern):
            part = low * base**place + high * (values // base) ** place * base ** len(pattern)
            for k, view in enumerate(views):
                table[view[at], :, which, k] += part
    return frozen(table.reshape(cells, values, -1))


class _TupleFeatures(BinaryFeatures, trusted=True):
    """Vector instructions add up 16 indices at a time."""

    def __init__(self, size: int, rows: int, table: Indices) -> None:
        cells, values, width = table.shape
        blocks = -(-width // LANES)
        super().__init__(size, rows, width, stride=blocks * LANES)
        padded = np.pad(table, ((0, 0), (0, 0), (0, self.stride - width)))
        self.table = aligned(padded.size, np.int32)
        self.table[:] = padded.reshape(cells * values, blocks, LANES).swapaxes(0, 1).ravel()
        self.table, self.values = frozen(self.table), Constant(values)

    def encode(self, row: int, observation: Any) -> None:
        if min(observation) < 0 or max(observation) >= self.values:
            raise Error(_OUT_OF_RANGE)
        for k in range(0, self.stride, LANES):
            at, first = row * self.stride + k, k * len(observation) * self.values
            sum_rows(self.active, at, self.table, first, self.values, observation)
        self.fetch_weights(row)
