"""Action values, as rules and policies see them, whatever stores them."""

from typing import ClassVar

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.jit.part import Part
from tdlab.jit.primitives import select, wide_multiply
from tdlab.parts.centring import Centring
from tdlab.parts.rows import Cells, Rows

PADDING = np.finfo(np.float64).min  # fills the cells that no action uses
_LONG_ROW = 24  # actions


class ActionValues(Part):
    """Q(S, A). A subclass stores it, and provides `__getitem__`, `add` and `exceeds`.

    The questions about a whole row are answered by scanning it.
    """

    refreshes_softmax: ClassVar[bool] = False

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.centring = Centring()

    def __getitem__(self, pair: tuple[int, int]) -> float:
        raise NotImplementedError

    def add(self, S: int, A: int, change: float) -> None:
        """Raise Q(S, A) by `change`; with features, by as much of it as their norm allows."""
        raise NotImplementedError

    def __setitem__(self, pair: tuple[int, int], value: float) -> None:
        self.move(pair[0], pair[1], value, 1.0)

    def move(self, S: int, A: int, G: float, alpha: float) -> None:
        """Q(S, A) ← Q(S, A) + α[G − Q(S, A)]"""
        change = alpha * (G - self[S, A])
        self.add(S, A, change)
        self.centring.learn(change)

    def actions(self, S: int) -> int:
        """How many actions S offers. They are numbered from 0."""
        return self.rows.count(S)

    def max(self, S: int) -> float:
        if self.actions(S) > _LONG_ROW:
            return self.bracket_best(S)[0]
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
        begin, end = 0, self.actions(S)
        if end > _LONG_ROW:
            _, begin, end = self.bracket_best(S)
        best, first, ties = self[S, begin], begin, 1
        for A in range(begin + 1, end):
            value = self[S, A]
            ties = 1 if value > best else ties + (value == best)
            first = A if value > best else first
            best = max(best, value)
        return best, first, ties

    def bracket_best(self, S: int) -> tuple[float, int, int]:
        """A long row's best value, and a range of actions that holds all its ties.

        Eight values are compared at a time, so that few comparisons wait for one another.
        """
        actions, best, begin, end = self.actions(S), self[S, 0], 0, 1
        for start in range(0, actions, 8):
            A = min(start, actions - 8)
            top = max(self.best_of_four(S, A), self.best_of_four(S, A + 4))
            begin, end = select(top > best, A, begin), select(top >= best, A + 8, end)
            best = max(best, top)
        return best, begin, end

    def best_of_four(self, S: int, A: int) -> float:
        return max(max(self[S, A], self[S, A + 1]), max(self[S, A + 2], self[S, A + 3]))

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

    def flush(self) -> None:
        """Finish any work that the last update put off."""

    def exceeds(self, bound: float) -> bool:
        """Whether any estimate is larger than `bound`, or is not a number."""
        raise NotImplementedError

    # The rest is for Python alone.

    def report_to(self, centring: Centring) -> None:
        """From now on, the average reward learns from each change of these values."""
        self.centring = centring

    def estimates(self) -> Cells:
        """Which pairs share an estimate, for a step size that counts its updates."""
        return self.rows

    def read(self, cells: Offsets) -> Floats | None:
        """A copy of the estimates in these cells; None unless they are stored as a table."""
        return None

    def learned_weights(self) -> Floats | None:
        """The weights as a user sees them; None unless the values are linear in features."""
        return None


class LinearValues(ActionValues):
    """Q(S, A) = w·x(S, A), on which traces and gradient methods can act.

    x(S, A) is given by its `active` entries. The k-th has the index `feature(S, A, k)` in w, and
    the value `activation(S, A, k)`. By default one entry is 1, as in a table.
    """

    saved: ClassVar[tuple[str, ...]] = ("weights",)

    def __init__(self, rows: Rows, weights: Floats) -> None:
        super().__init__(rows)
        self.weights = weights
        self.size = len(weights)

    def active(self, S: int, A: int) -> int:
        return 1

    def feature(self, S: int, A: int, k: int) -> int:
        raise NotImplementedError

    def activation(self, S: int, A: int, k: int) -> float:
        return 1.0

    def norm(self) -> float:
        """The largest x·x. A step size is divided by it, to mean what it means for a table."""
        return 1.0

    def is_binary(self) -> bool:
        return True

    def weight_count(self) -> int:
        return self.size

    def weight(self, index: int) -> float:
        return float(np.float64(self.weights[index]))

    def add_to_weight(self, index: int, change: float) -> None:
        self.weights[index] = self.weight(index) + change

    def exceeds(self, bound: float) -> bool:
        found = False
        for index in range(self.size):
            weight = self.weight(index)
            found |= (not abs(weight) <= bound) & (weight != PADDING)
        return found
