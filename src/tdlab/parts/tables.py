"""Tables of values, which keep their greedy actions ready."""

from functools import reduce

import numpy as np

from tdlab.base.arrays import Floats, Offsets, aligned
from tdlab.jit.part import Part
from tdlab.jit.primitives import add_and_rank, bit_count, lowest_bit, rarely, select, wide_multiply
from tdlab.parts.rows import Rows
from tdlab.parts.values import PADDING, ActionValues, LinearValues

# A row's ranking, in bytes: a bit for each greedy action, the first of them, and the only one.
_TIES, _FIRST, _ONLY, _RANK_BYTES, _SEVERAL = 0, 1, 2, 4, 255
_RANKS = np.array(
    [
        (ties, lowest_bit(ties), _SEVERAL if ties & (ties - 1) else lowest_bit(ties), 0)
        for ties in (1, *range(1, 256))  # a row of NaNs has no ties, and its first action leads
    ],
    np.uint8,
)


class Table(LinearValues, trusted=True):
    """One weight for each state and action. `cells` says where the `initial` values go."""

    def __init__(self, rows: Rows, cells: Offsets, initial: Floats | float) -> None:
        weights = aligned(rows.size)
        weights[:] = PADDING
        weights[rows.readable_cells()] = 0.0
        weights[cells] = initial
        super().__init__(rows, weights)

    def __getitem__(self, pair: tuple[int, int]) -> float:
        return float(self.weights[self.rows.cell(pair[0], pair[1])])

    def add(self, S: int, A: int, change: float) -> None:
        self.weights[self.rows.cell(S, A)] += change

    def feature(self, S: int, A: int, k: int) -> int:
        return self.rows.cell(S, A)

    def read(self, cells: Offsets) -> Floats:
        return self.weights[cells]

    def keep_only(self, S: int, actions: list[int]) -> None:
        """From Python, when a mask is first seen: these actions move to the front of the row."""
        row = self.weights[self.rows.start(S) :][: self.rows.width]
        row[: len(actions)], row[len(actions) :] = row[actions], PADDING


class NarrowTable(Table, trusted=True):
    """A table of up to 8 actions that ranks a row when it is written, with no branch.

    Choosing an action then takes one load, which keeps the scan off the loop's critical path.
    A ranking seldom changes, so it is stored only if it has, and no choice waits for an update.
    That test is put off until the rankings are next used, as it costs less the later it comes.
    """

    derived = "ranks", "written", "written_ties"

    def __init__(self, rows: Rows, cells: Offsets, initial: Floats | float) -> None:
        super().__init__(rows, cells, initial)
        self.recompute_derived()

    def recompute_derived(self) -> None:
        columns = self.weights.reshape(-1, self.rows.width).T
        best, ties = reduce(np.maximum, columns), np.zeros(self.rows.states, np.uint8)
        for A, column in enumerate(columns):
            ties |= ((column == best) & (column != PADDING)).view(np.uint8) << A
        self.ranks = _RANKS.take(ties, axis=0).ravel()
        self.written, self.written_ties = -1, 0

    def add(self, S: int, A: int, change: float) -> None:
        self.flush()
        self.written, self.written_ties = S, self.ties_after(S, A, change)

    def keep_only(self, S: int, actions: list[int]) -> None:
        super().keep_only(S, actions)
        self.store_rank(S, self.ties_after(S, 0, 0.0))

    def ties_after(self, S: int, A: int, change: float) -> int:
        rows = self.rows
        rows.check(S, A)
        ties = add_and_rank(self.weights, rows.start(S), rows.width, A, change)
        return ties & (1 << rows.count(S)) - 1  # padding can tie with a diverged value

    def flush(self) -> None:
        S, self.written = self.written, -1
        if S != -1:
            self.store_rank(S, self.written_ties)

    def store_rank(self, S: int, ties: int) -> None:
        at = _RANK_BYTES * S
        if rarely(ties != self.ranks[at + _TIES]):
            for which in _TIES, _FIRST, _ONLY:
                self.ranks[at + which] = _RANKS[ties, which]

    def rank(self, S: int, which: int) -> int:
        self.rows.check(S, 0)
        self.flush()
        return int(np.int64(self.ranks[_RANK_BYTES * S + which]))

    def max(self, S: int) -> float:
        return self[S, self.rank(S, _FIRST)]

    def greedy(self, S: int, bits: int) -> int:
        A = self.rank(S, _ONLY)
        if rarely(A == _SEVERAL):
            ties = self.rank(S, _TIES)
            skip = wide_multiply(bits, bit_count(ties))[0]
            for dropped in range(self.rows.actions - 1):
                ties = select(dropped < skip, ties & (ties - 1), ties)
            A = lowest_bit(ties)
        return A

    def greedy_share(self, S: int, A: int) -> float:
        self.rows.check(S, A)
        ties = self.rank(S, _TIES)
        return (ties >> A & 1) / bit_count(ties)


class WideTable(Table, trusted=True):
    """A table that remembers each state's leading action, so that a long row is seldom scanned."""

    saved = "leader", "rival"

    def __init__(self, rows: Rows, cells: Offsets, initial: Floats | float) -> None:
        super().__init__(rows, cells, initial)
        self.leader = np.zeros(rows.states, np.int32)
        self.rival = np.full(rows.states, np.inf)  # no other action's value is higher

    def add(self, S: int, A: int, change: float) -> None:
        cell = self.rows.cell(S, A)
        self.weights[cell] += change
        if self.leader[S] != A:
            self.rival[S] = max(self.rival[S], self.weights[cell])

    def leads(self, S: int) -> bool:
        """Whether the leader is the only greedy action, after finding a new one if need be."""
        row = self.rows.start(S)
        if self.weights[row + self.leader[S]] > self.rival[S]:
            return True
        best, leader, rival = self.weights[row], 0, -np.inf
        for A in range(1, self.actions(S)):
            value = self.weights[row + A]
            rival = max(rival, min(best, value))
            leader = A if value > best else leader
            best = max(best, value)
        self.leader[S], self.rival[S] = leader, rival
        return bool(best > rival)

    def max(self, S: int) -> float:
        self.leads(S)
        return float(self.weights[self.rows.start(S) + self.leader[S]])

    def greedy(self, S: int, bits: int) -> int:
        return int(self.leader[S]) if self.leads(S) else self.scan_for_greedy(S, bits)

    def greedy_share(self, S: int, A: int) -> float:
        if self.leads(S):
            return 1.0 if self.leader[S] == A else 0.0
        return self.scan_for_share(S, A)


class StateValues(Part):
    """V(S), kept as action values with one action."""

    def __init__(self, values: ActionValues) -> None:
        self.values = values

    def __getitem__(self, S: int) -> float:
        return self.values[S, 0]

    def __setitem__(self, S: int, value: float) -> None:
        self.values.move(S, 0, value, 1.0)

    def move(self, S: int, G: float, alpha: float) -> None:
        """V(S) ← V(S) + α[G − V(S)]"""
        self.values.move(S, 0, G, alpha)
