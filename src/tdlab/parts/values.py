"""Action values, as rules and policies see them, whatever stores them."""

from typing import Any, ClassVar

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.jit.part import Constant, Part
from tdlab.jit.primitives import select, wide_multiply
from tdlab.parts.rows import Rows

PADDING = np.finfo(np.float64).min  # fills the cells that no action uses
_LONG_ROW = 24  # actions


class ActionValues(Part):
    """Q(S, A). A subclass stores it; the questions about a whole row are answered by scanning."""

    rows: Rows
    refreshes_softmax: ClassVar[bool] = False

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
        if self.actions(S) > _LONG_ROW:
            return self.narrow_down(S)[0]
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
            _, begin, end = self.narrow_down(S)
        best, first, ties = self[S, begin], begin, 1
        for A in range(begin + 1, end):
            value = self[S, A]
            ties = 1 if value > best else ties + (value == best)
            first = A if value > best else first
            best = max(best, value)
        return best, first, ties

    def narrow_down(self, S: int) -> tuple[float, int, int]:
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

    def read(self, cells: Offsets) -> Floats:
        """A copy of the estimates in these cells, for Python."""
        raise NotImplementedError


class LinearValues(ActionValues):
    """Values that are sums of `features` weights, on which eligibility traces can act."""

    saved = ("weights",)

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
            found |= (not abs(weight) <= bound) & (weight != PADDING)
        return found
