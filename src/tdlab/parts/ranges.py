"""The range of the observations, for features that need one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.checks import number
from tdlab.base.errors import Error
from tdlab.jit.part import Part
from tdlab.jit.primitives import rarely
from tdlab.mdp.box import Box

Bounds = Sequence[float | None] | None  # None keeps the problem's own, in whole or for one axis
_WORTH_A_NOTE = 0.1  # the share of observations outside the range


def checked_bounds(side: str, given: Any) -> Bounds:
    if given is None:
        return None
    bounds = np.ravel(np.array(given, object)).tolist()
    return tuple(each if each is None else number(side, each) for each in bounds)


def finite_box(box: Box, low: Bounds, high: Bounds, owner: str) -> Box:
    """The box with these bounds in place of its own. `owner` names the class that needs them."""
    sides = []
    for name, own, given in ("low", box.low, low), ("high", box.high, high):
        given = given or [None] * len(own)
        if len(given) != len(own):
            raise Error(f"{name} has {len(given)} entries for {len(own)} dimensions.")
        sides.append(np.array([a if b is None else b for a, b in zip(own, given, strict=True)]))
    lows, highs = sides
    for at in np.flatnonzero(~(np.maximum(abs(lows), abs(highs)) < 1e30) | (lows > highs)):
        raise Error(
            f"Dimension {at} of the observation runs from {lows[at]:g} to {highs[at]:g}, which "
            f"{owner.lower()} cannot cover. Give the range that matters: "
            f"{owner.split()[0]}(low=[...], high=[...]), or --low and --high."
        )
    return replace(box, low=lows, high=highs)


class Range(Part, trusted=True):
    """A box's bounds, which count how often each dimension is found outside them."""

    saved = "seen", "outside"

    def __init__(self, box: Box) -> None:
        self.low, self.high = (tuple(map(float, side)) for side in (box.low, box.high))
        self.seen, self.outside = 0, np.zeros(len(box.low), np.int64)

    def count(self, point: Any) -> None:
        self.seen += 1
        for axis in range(len(self.low)):
            if rarely((point[axis] < self.low[axis]) | (point[axis] > self.high[axis])):
                self.outside[axis] += 1

    def warning(self) -> str | None:
        axis = int(self.outside.argmax())
        if (share := self.outside[axis] / max(self.seen, 1)) < _WORTH_A_NOTE:
            return None
        return (
            f"In {share:.0%} of the observations, dimension {axis} lay outside the range "
            f"{self.low[axis]:g} to {self.high[axis]:g}, and was taken to be at its edge. "
            "Widen low and high."
        )
