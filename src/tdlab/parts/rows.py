"""Where each state's row of cells lies in a flat array.

Compiled code numbers a state's actions from 0, whichever ones it offers. So uneven action sets need
no masks, and each layout is as cheap as the problem allows.
"""

import numpy as np

from tdlab.base.arrays import Offsets, frozen, offsets_of
from tdlab.jit.part import Constant, Part
from tdlab.mdp.pairs import Pairs

NARROW = 8  # the widest row that fits one vector


class Cells(Part):
    """Numbers each state-action pair with one of `size` cells."""

    size: int

    def cell(self, S: int, A: int) -> int:
        raise NotImplementedError


class Rows(Cells):
    """Rows of equal length, `width` cells apart."""

    def __init__(self, states: int, actions: int, width: int) -> None:
        self.states = states
        self.actions = Constant(actions) if actions <= NARROW else actions
        self.width = Constant(width) if width <= NARROW else width
        self.size = states * width  # the number of cells

    def start(self, S: int) -> int:
        return S * self.width

    def count(self, S: int) -> int:
        return self.actions

    def cell(self, S: int, A: int) -> int:
        return self.start(S) + A

    def check(self, S: int, A: int) -> None:
        """Costs nothing, except in `CheckedRows`."""

    def starts(self) -> Offsets:
        return np.arange(self.states) * self.width

    def readable_cells(self) -> Offsets:
        """Those that a rule may compute with even in a terminal state, which has no pairs."""
        return self.starts()

    def cells_of(self, pairs: Pairs) -> Offsets:
        """The cell of each pair."""
        return np.arange(len(pairs)) + np.repeat(self.starts() - pairs.first[:-1], pairs.counts)


class UnevenRows(Rows, trusted=True):
    """Rows `width` cells apart, of which each state uses its own number."""

    def __init__(self, counts: Offsets, width: int) -> None:
        super().__init__(len(counts), width, width)
        self.counts = counts

    def count(self, S: int) -> int:
        return int(self.counts[S])


class PackedRows(Rows, trusted=True):
    """Rows of any lengths, with no gaps."""

    def __init__(self, counts: Offsets) -> None:
        self.states = len(counts)
        self.first = frozen(offsets_of(counts))
        self.size = int(self.first[-1])

    def start(self, S: int) -> int:
        return int(self.first[S])

    def count(self, S: int) -> int:
        return int(self.first[S + 1] - self.first[S])

    def starts(self) -> Offsets:
        return self.first[:-1]


class CheckedRows(Rows):
    """Other rows, with every index checked: what a user's own rule gets."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.states = rows.states
        self.actions, self.width = getattr(rows, "actions", 0), getattr(rows, "width", 0)
        self.size = rows.size

    def check(self, S: int, A: int) -> None:
        if not 0 <= S < self.states:
            raise IndexError("a state is out of range")
        if not 0 <= A < self.rows.count(S):
            raise IndexError("an action is out of range: in state S they are range(Q.actions(S))")

    def start(self, S: int) -> int:
        self.check(S, 0)
        return self.rows.start(S)

    def count(self, S: int) -> int:
        self.check(S, 0)
        return self.rows.count(S)

    def cell(self, S: int, A: int) -> int:
        self.check(S, A)
        return self.rows.cell(S, A)

    def starts(self) -> Offsets:
        return self.rows.starts()

    def readable_cells(self) -> Offsets:
        even = type(self.rows) is Rows  # other layouts give a terminal state one action
        return np.add.outer(self.starts(), np.arange(self.actions if even else 1)).ravel()


def vector_width(actions: int) -> int:
    """The width of a row that is padded to fill a vector, if it fits one."""
    return max(2, 1 << (actions - 1).bit_length()) if actions <= NARROW else actions


def rows_of(pairs: Pairs, *, padded: bool = False) -> Rows:
    """The cheapest layout for these pairs. A state with no actions gets an unused row."""
    counts = pairs.counts
    most = int(counts.max())
    width = vector_width(most) if padded else most
    if int(counts.sum()) == most * np.count_nonzero(counts):
        return Rows(len(counts), most, width)
    counts = frozen(np.maximum(counts, 1))
    return UnevenRows(counts, width) if most <= NARROW else PackedRows(counts)
