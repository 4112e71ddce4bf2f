"""Predicting whether an iteration will converge soon enough to be worth continuing."""

import math

from tdlab.planning.equations import EPSILON

NOISE = 8 * EPSILON  # changes this small, relative to the values, are rounding


class Pace:
    """Watches an iteration's error, to give up early if it would need over `patience` steps."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.done = 0
        self.error = math.inf

    def forget(self) -> None:
        """Do not compare the next error with the last, since the problem has changed."""
        self.error = math.inf

    def on_track(self, error: float, goal: float, steps: int) -> bool:
        """Record the error after `steps` more steps. At this rate, is `goal` reached in time?"""
        before, self.error = self.error, error
        self.done += steps
        if not math.isfinite(error):
            return False
        if (
            error <= goal or before == math.inf or self.done <= self.patience / 8
        ):  # early rates say little
            return True
        if not (error < before and goal > 0):
            return False
        remaining = steps * math.log(error / goal) / math.log1p((before - error) / error)
        return self.done + remaining <= self.patience
