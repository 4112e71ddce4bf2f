"""Action values: the interface that rules see, and the tables behind it."""

from typing import Any

import numpy as np

from tdlab.core.arrays import Floats, Offsets
from tdlab.core.parts import Constant, Part, address
from tdlab.core.primitives import add_and_rank, bit_count, lowest_bit, select, wide_multiply
from tdlab.core.rows import Rows

_PADDING = np.finfo(np.float64).min  # fills the cells that no action uses


class ActionValues(Part):
    """Q(S, A). A subclass stores it; the questions about a whole row are answered by scanning."""

    rows: Rows

    def __getitem__(self, pair: tuple[int, int]) -> float:
        raise NotImplementedError

    def add(self, S: int, A: int, change: float) -> None:
        raise NotImplementedError

    def __setitem__(self, pair: tuple[int, int], value: float) -> None:
        self.move(pair[0], pair[1], value, 1.0)

    def move(self, S: int, A: int, G: float, alpha: float) -> None:
        """Q(S, A) ← Q(S, A) + α[G − Q(S, A)]"""
        self.add(S, A, alpha * (G - self[S, A]))

    def observe(self, observation: Any) -> int:
        """The state that an observation stands for."""
        return int(observation)

    def actions(self, S: int) -> int:
        """How many actions S offers. They are numbered from 0."""
        return self.rows.count(S)

    def max(self, S: int) -> float:
        best = self[S, 0]
        for A in range(1, self.actions(S)):
            best = max(best, self[S, A])
        return best

    def mean(self, S: int) -> float:
        total = self[S, 0]
        for A in range(1, self.actions(S)):
            total += self[S, A]
        return total / self.actions(S)

    def greedy(self, S: int, bits: int) -> int:
        """A best action. The random `bits` settle ties."""
        return self.scan_for_greedy(S, bits)

    def greedy_share(self, S: int, A: int) -> float:
        """The probability that `greedy` gives A."""
        return self.scan_for_share(S, A)

    def scan(self, S: int) -> tuple[float, int, int]:
        """The best value, the first action that has it, and how many do."""
        best, first, ties = self[S, 0], 0, 1
        for A in range(1, self.actions(S)):
            value = self[S, A]
            ties = 1 if value > best else ties + (value == best)
            first = A if value > best else first
            best = max(best, value)
        return best, first, ties

    def scan_for_greedy(self, S: int, bits: int) -> int:
        best, A, ties = self.scan(S)
        if ties > 1:
            skip = wide_multiply(bits, ties)[0]
            while skip > 0:
                A += 1
                skip -= self[S, A] == best
        return A

    def scan_for_share(self, S: int, A: int) -> float:
        best, _, ties = self.scan(S)
        return 1.0 / ties if self[S, A] == best else 0.0

    def exceeds(self, bound: float) -> bool:
        """Whether any estimate is larger than `bound`, or is not a number."""
        raise NotImplementedError

    def read(self, cells: Offsets) -> Floats:
        """A copy of the estimates in these cells, for Python."""
        raise NotImplementedError


class Linear(ActionValues):
    """Values that are sums of `features` weights, on which eligibility traces can act."""

    def __init__(self, rows: Rows, weights: Floats, features: int) -> None:
        self.rows = rows
        self.weights = weights
        self.size = len(weights)
        self.features = Constant(features)

    def feature(self, S: int, A: int, which: int) -> int:
        """The position of one of the weights of (S, A)."""
        raise NotImplementedError

    def exceeds(self, bound: float) -> bool:
        found = False
        for cell in range(self.size):
            weight = self.weights[cell]
            found |= (not abs(weight) <= bound) & (weight != _PADDING)
        return found


class Table(Linear):
    """One weight for each state and action. `cells` says where the `initial` values go."""

    def __init__(self, rows: Rows, cells: Offsets, initial: Floats | float) -> None:
        weights = _aligned(rows._size)
        weights[:] = _PADDING
        weights[rows.starts()] = 0.0
        weights[cells] = initial
        super().__init__(rows, weights, features=1)

    def __getitem__(self, pair: tuple[int, int]) -> float:
        return float(self.weights[self.rows.cell(pair[0], pair[1])])

    def add(self, S: int, A: int, change: float) -> None:
        self.weights[self.rows.cell(S, A)] += change

    def feature(self, S: int, A: int, which: int) -> int:
        return self.rows.cell(S, A)

    def read(self, cells: Offsets) -> Floats:
        return self.weights[cells]

    def keep_only(self, S: int, actions: list[int]) -> None:
        """From Python, when a mask is first seen: these actions move to the front of the row."""
        row = self.weights[self.rows.start(S) :][: self.rows.width]
        row[: len(actions)], row[len(actions) :] = row[actions], _PADDING
        self.add(S, 0, 0.0)


class NarrowTable(Table):
    """A table of up to 8 actions that ranks a row when it is written, with no branch.

    Choosing an action then takes one load, which keeps the scan off the loop's critical path.
    """

    def __init__(self, rows: Rows, cells: Offsets, initial: Floats | float) -> None:
        super().__init__(rows, cells, initial)
        columns = self.weights.reshape(-1, rows.width).T
        self.best = columns[0].copy()
        for column in columns[1:]:
            np.maximum(self.best, column, out=self.best)
        self.ties = np.zeros(rows.states, np.int32)  # a bit for each greedy action
        for A, column in enumerate(columns):
            self.ties |= (column == self.best).astype(np.int32) << A

    def add(self, S: int, A: int, change: float) -> None:
        rows = self.rows
        rows.check(S, A)
        best, ties = add_and_rank(self.weights, rows.start(S), rows.width, A, change)
        self.best[S] = best
        ties &= (1 << rows.count(S)) - 1  # padding can tie with a diverged value
        if ties != self.ties[S]:  # seldom, so the next choice in S need not wait for this update
            self.ties[S] = max(ties, 1)  # nothing equals a NaN

    def max(self, S: int) -> float:
        self.rows.check(S, 0)
        return float(self.best[S])

    def greedy(self, S: int, bits: int) -> int:
        self.rows.check(S, 0)
        ties = int(self.ties[S])
        if ties & (ties - 1):
            skip = wide_multiply(bits, bit_count(ties))[0]
            for dropped in range(self.rows.actions - 1):
                ties = select(dropped < skip, ties & (ties - 1), ties)
        return lowest_bit(ties)

    def greedy_share(self, S: int, A: int) -> float:
        self.rows.check(S, A)
        ties = int(self.ties[S])
        return (ties >> A & 1) / bit_count(ties)


class WideTable(Table):
    """A table that remembers each state's leading action, so that a long row is seldom scanned."""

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


def _aligned(size: int) -> Floats:
    """An array that starts on a cache line, so that no padded row straddles two."""
    room = np.empty(size + 8)
    skip = -address(room) // 8 % 8
    return room[skip : skip + size]
