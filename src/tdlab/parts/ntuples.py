"""N-tuple features (Szubert and Jaśkowski, 2014), for states that are boards of small integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Indices, frozen
from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.jit.vectors import LANES, weighted_rows
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels
from tdlab.parts.features import BinaryFeatures, Features, FeatureSet
from tdlab.parts.linear import MOST_WEIGHTS
from tdlab.parts.own_features import MOST_ACTIVE, Sparse

_OUT_OF_RANGE = "With NTuples, every cell of a state must be an integer from 0 to values - 1."


@stored("NTuples")
@dataclass(frozen=True)
class NTuples(FeatureSet):
    """Sparse features: each pattern of cells has a weight for every combination of their values.

    The features of a pattern are numbered as the digits of a number in base `values`, with its
    first cell the lowest digit. The patterns follow one another in their order.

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
            if not np.iterable(given) or not all(np.iterable(it) and len(it) for it in given):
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
        first, digits = self._layout(len(cells))
        return np.asarray(first + cells @ digits, np.int32)

    def for_table(self, states: Labels, used: Flags) -> Features:
        return Sparse(self.indices, self.size).for_table(states, used)

    def for_box(self, box: Box, rows: int) -> Features:
        if float in box.encoded_type:
            raise Error(f"{_OUT_OF_RANGE} These states hold floats.")
        return _TupleFeatures(self.size, rows, self.values, *self._layout(len(box.low)))

    def _layout(self, cells: int) -> tuple[Indices, Indices]:
        """The k-th active index is first[k] + Σ state[cell] · digits[cell, k]."""
        as_it_stands = tuple(range(cells))
        for symmetry in self.symmetries:
            if tuple(sorted(symmetry)) != as_it_stands:
                raise Error(f"The symmetry {symmetry} must list each of the {cells} cells once.")
        if (last := max(map(max, self.patterns))) >= cells:
            raise Error(f"A pattern names cell {last}, but a state has only {cells} cells.")
        views = dict.fromkeys([as_it_stands, *map(tuple, self.symmetries)])
        first, digits, begins = [], [], 0
        for pattern in self.patterns:
            for view in views:
                powers = self.values ** np.arange(len(pattern))
                digits.append(np.bincount([view[at] for at in pattern], powers, cells))
                first.append(begins)
            begins += self.values ** len(pattern)
        return np.array(first, np.int32), np.array(digits, np.int32).T


class _TupleFeatures(BinaryFeatures, trusted=True):
    """Every index is a sum over all cells, which vector instructions form for 16 at a time."""

    def __init__(self, size: int, rows: int, values: int, first: Indices, digits: Indices) -> None:
        blocks = -(-len(first) // LANES)
        super().__init__(size, rows, len(first), stride=blocks * LANES)
        padded = np.zeros((1 + len(digits), self.stride), np.int32)
        padded[:, : len(first)] = first, *digits
        self.blocks = frozen(padded.reshape(-1, blocks, LANES).swapaxes(0, 1).ravel())
        self.values = values

    def encode(self, row: int, observation: Any) -> None:
        if min(observation) < 0 or max(observation) >= self.values:
            raise Error(_OUT_OF_RANGE)
        for k in range(0, self.stride, LANES):
            first = k * (1 + len(observation))
            weighted_rows(self.active, row * self.stride + k, self.blocks, first, observation)
        self.fetch_weights(row)
