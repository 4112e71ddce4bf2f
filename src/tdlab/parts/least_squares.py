"""Solves Aw = b again after each change of rank one, by the Sherman-Morrison formula (9.22)."""

import numpy as np

from tdlab.base.errors import Error
from tdlab.jit.part import Part
from tdlab.parts.values import LinearValues

MOST_WEIGHTS = 4096  # A⁻¹ then fills 128 MiB


class LeastSquares(Part, trusted=True):
    """A⁻¹ and a trace z, for the weights w = A⁻¹b of some values. At first A = εI and b = εw."""

    saved = "inverse", "z"
    derived = "column", "row"

    def __init__(self, size: int, epsilon: float) -> None:
        self.size = size
        self.inverse = np.zeros(size * size)
        self.inverse[:: size + 1] = 1 / epsilon
        self.z = np.zeros(size)
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.column, self.row = np.zeros(self.size), np.zeros(self.size)

    def mark(self, Q: LinearValues, S: int) -> None:
        """z ← z + x(S)"""
        for k in range(Q.active(S, 0)):
            self.z[Q.feature(S, 0, k)] += Q.activation(S, 0, k)

    def decay(self, factor: float) -> None:
        """z ← factor · z, where what is too small to matter becomes 0 and not a slow subnormal."""
        for i in range(self.size):
            faded = factor * self.z[i]
            self.z[i] = faded if abs(faded) > 1e-100 else 0.0

    def update(self, Q: LinearValues, S: int, S2: int, discount: float, delta: float) -> None:
        """A ← A + z(x(S) − discount · x(S2))ᵀ and b ← b + Rz, given the TD error of that R."""
        size, inverse, z, column, row = self.size, self.inverse, self.z, self.column, self.row
        for i in range(size):
            column[i] = row[i] = 0.0
        self.add_to_row(Q, S, 1.0)
        self.add_to_row(Q, S2, -discount)
        denominator = 1.0
        for j in range(size):
            if z[j] != 0:
                denominator += row[j] * z[j]
                for i in range(size):
                    column[i] += inverse[i * size + j] * z[j]
        if denominator == 0:
            raise Error("LSTD's matrix has become singular. Give another ridge.")
        for i in range(size):
            if column[i] != 0:
                gain = column[i] / denominator
                Q.add_to_weight(i, gain * delta)
                self.subtract_row(np.uint64(i * size), gain)

    def add_to_row(self, Q: LinearValues, S: int, factor: float) -> None:
        """row ← row + factor · x(S)ᵀA⁻¹"""
        size, inverse, row = self.size, self.inverse, self.row
        for k in range(Q.active(S, 0)):
            first, share = Q.feature(S, 0, k) * size, factor * Q.activation(S, 0, k)
            for j in range(size):
                row[j] += share * inverse[first + j]

    def subtract_row(self, first: np.uint64, gain: float) -> None:
        """Unsigned indices need no test of their sign, so this loop runs on vectors."""
        inverse, row = self.inverse, self.row
        for j in range(self.size):
            inverse[first + np.uint64(j)] -= gain * row[j]
