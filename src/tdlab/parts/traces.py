"""Eligibility traces, stored only while they are alive."""

import numpy as np

from tdlab.jit.part import Part
from tdlab.parts.values import LinearValues

CUTOFF = 1e-8  # of the credit that a trace would give in all, the most that is ever dropped
_RESCALE_BELOW = 0.05


class Traces(Part, trusted=True):
    """The trace vector z, with the step size folded in: a visit adds α rather than 1.

    So a step size that counts visits stays with the pair that it belongs to. Decay only shrinks a
    common `scale`; now and then that is multiplied in, and the dead traces are dropped.
    """

    saved = "place", "cells", "amounts", "live", "scale", "smallest_step"
    not_rewound = "cells", "amounts"

    def __init__(self, size: int, fading: float, cutoff: float = CUTOFF) -> None:
        self.place = np.full(size, -1, np.int32)  # of each weight among the live traces
        self.cells = np.zeros(size, np.int32)
        self.amounts = np.zeros(size)
        self.live = 0
        self.scale = 1.0
        self.cutoff = cutoff * (1 - fading)
        self.smallest_step = np.inf
        self.alpha = 0.0  # of the latest visit

    def mark(self, Q: LinearValues, S: int, A: int, alpha: float) -> None:
        """z ← z + αx(S, A): the accumulating trace (12.5)."""
        self.add(Q, S, A, alpha, share=1.0, kept=1.0)

    def overlap(self, Q: LinearValues, S: int, A: int) -> float:
        """z·x(S, A)"""
        total = 0.0
        for k in range(Q.active(S, A)):
            place = self.place[Q.feature(S, A, k)]
            total += self.amounts[place] * Q.activation(S, A, k) if place >= 0 else 0.0
        return total * self.scale

    def dot(self, Q: LinearValues) -> float:
        """α zᵀw for the weights of Q, on the scale that `add` takes."""
        total = 0.0
        for place in range(self.live):
            total += self.amounts[place] * Q.weight(self.cells[place])
        return total * self.scale * Q.norm()

    def add(self, Q: LinearValues, S: int, A: int, alpha: float, share: float, kept: float) -> None:
        """z ← kept·z + share·αx(S, A), on the active features of (S, A)"""
        self.alpha = alpha
        if alpha > 0:  # a ratio of 0 must not keep every trace alive
            self.smallest_step = min(self.smallest_step, alpha / Q.norm())
        step = share * alpha / (Q.norm() * self.scale)
        for k in range(Q.active(S, A)):
            cell, amount = Q.feature(S, A, k), step * Q.activation(S, A, k)
            place = self.place[cell]
            if place >= 0:
                self.amounts[place] = kept * self.amounts[place] + amount
            else:
                self.place[cell], self.cells[self.live] = self.live, cell
                self.amounts[self.live] = amount
                self.live += 1

    def update(self, Q: LinearValues, delta: float) -> None:
        """w ← w + δz"""
        step = delta * self.scale
        for place in range(self.live):
            Q.add_to_weight(self.cells[place], step * self.amounts[place])
        Q.centring.learn(self.alpha * delta)

    def decay(self, factor: float) -> None:
        """z ← factor · z"""
        self.scale *= factor
        if self.scale < _RESCALE_BELOW:
            self.rescale()

    def rescale(self) -> None:
        floor, kept = self.cutoff * self.smallest_step if self.cutoff else 0.0, 0
        for place in range(self.live):
            cell, amount = self.cells[place], self.amounts[place] * self.scale
            alive = abs(amount) > floor
            self.cells[kept], self.amounts[kept] = cell, amount
            self.place[cell] = kept if alive else -1
            kept += 1 if alive else 0
        self.live, self.scale = kept, 1.0

    def clear(self) -> None:
        for place in range(self.live):
            self.place[self.cells[place]] = -1
        self.live, self.scale, self.smallest_step = 0, 1.0, np.inf
