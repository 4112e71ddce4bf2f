"""Keeps a step size safe when it is multiplied by something whose scale is not known in advance."""

import math

from tdlab.jit.part import Part


class Normaliser(Part):
    """Leaves step sizes as they are, and so compiles to nothing."""

    def scale(self, size: float) -> float:
        """The factor for a step size, in an update that involves a number of this size."""
        return 1.0


class LargestSoFar(Normaliser):
    """Divides by the largest size so far. One number serves all states, so no fixed point moves."""

    saved = ("largest",)

    def __init__(self) -> None:
        self.largest = 0.0

    def scale(self, size: float) -> float:
        self.largest = max(self.largest, abs(size))
        return 1 / self.largest if self.largest > 0 else 1.0


class RootMeanSquare(Normaliser):
    """Divides by the root mean square of the sizes so far."""

    saved = "count", "squares"

    def __init__(self) -> None:
        self.count, self.squares = 0, 0.0

    def scale(self, size: float) -> float:
        self.count += 1
        self.squares += size * size
        return math.sqrt(self.count / self.squares) if self.squares > 0 else 1.0
