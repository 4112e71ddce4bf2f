"""Relative value iteration, which is fast where chains mix quickly."""

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.planning.average.process import Process
from tdlab.planning.backups import sweep
from tdlab.planning.pace import NOISE, Pace

_STEP = 0.9  # moving only part of the way makes periodic chains converge too
_PATIENCE = 800  # sweeps; past this, linear solves are likely to be faster
_WINDOW = 8  # sweeps between checks of the pace, since the residual falls unevenly
_FORCING = 0.2  # each policy is evaluated until the residual has fallen by this factor


class TooSlowError(Exception):
    """Sweeps will not converge soon: the chain mixes slowly, or its gains differ."""


class RelativeValues:
    """Values that approach the bias plus a constant, and the gain that goes with them."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.gain = 0.0
        self.sweeps = 0
        self._pace = Pace(_PATIENCE)

    def evaluate(self, chain: Process, goal: float, final_goal: float | None = None) -> None:
        """Sweep until the residual is at most `goal`, on the way to `final_goal`."""
        while self._sweep(chain, final_goal or goal)[1] > goal:
            pass

    def optimise(self, process: Process, goal: float) -> Offsets:
        """Modified policy iteration, until the residual is at most `goal`; gives the policy."""
        while True:
            choice, residual = self._sweep(process, goal)
            if residual <= goal:
                return choice
            self.evaluate(process.following(choice), max(_FORCING * residual, goal / 2), goal / 2)
            self._pace.forget()  # the next improvement will raise the residual again

    def step(self, process: Process) -> tuple[Offsets, float]:
        """One update. Gives the best pairs and the residual, both for the values before it."""
        change = self.values.copy()
        choice, _, _ = sweep(process.equations, change)
        change -= self.values
        self.gain = float(change.sum() / process.duration.sum())
        change[:-1] -= self.gain * process.duration
        self.values += _STEP * change
        self.sweeps += 1
        return choice, max(float(change.max()), -float(change.min()))

    def _sweep(self, process: Process, goal: float) -> tuple[Offsets, float]:
        """As `step`, but watching the pace. A residual that is only rounding counts as 0."""
        choice, residual = self.step(process)
        if self.sweeps % _WINDOW == 0:
            noise = NOISE * (np.abs(self.values).max() + abs(self.gain))
            if residual <= noise:
                return choice, 0.0
            if not self._pace.promises(residual, max(goal, noise), _WINDOW):
                raise TooSlowError
        if self.sweeps > _PATIENCE or not np.isfinite(residual):
            raise TooSlowError
        return choice, residual
