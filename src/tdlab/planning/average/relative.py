"""Relative value iteration, which is fast where chains mix quickly."""

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.jit.compilation import kernel
from tdlab.planning.average.process import Process
from tdlab.planning.backups import back_up
from tdlab.planning.pace import NOISE, Pace

_STEP = 0.9  # moving only part of the way makes periodic chains converge too
_PATIENCE = 800  # sweeps; past this, linear solves are likely to be faster
_WINDOW = 8  # sweeps between checks of the pace, since the residual falls unevenly
_FORCING = 0.1  # each policy is evaluated until the residual has fallen by at least this factor
_ROUGH = 0.25  # the residual of a rough evaluation, as a share of the gain


class TooSlowError(Exception):
    """Sweeps will not converge soon: the chain mixes slowly, or its gains differ."""


class RelativeValues:
    """Values that approach the bias plus a constant, and the gain that goes with them."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.gain = 0.0
        self.sweeps = 0
        self._targets = np.empty_like(values)
        self._pace = Pace(_PATIENCE)

    def evaluate(self, chain: Process, goal: float, final_goal: float | None = None) -> None:
        """Sweep until the residual is at most `goal`, on the way to `final_goal`."""
        while self._sweep(chain, final_goal or goal)[1] > goal:
            pass

    def evaluate_roughly(self, chain: Process, typical_gain: float) -> None:
        """Sweep until the residual is a small part of the gain, which must be positive."""
        while self._sweep(chain, _ROUGH * typical_gain)[1] > _ROUGH * self.gain:
            pass

    def optimise(self, process: Process, goal: float) -> Offsets:
        """Modified policy iteration, until the residual is at most `goal`; gives the policy."""
        choice = np.full(process.equations.end, -1)
        while True:
            old, (choice, residual) = choice, self._sweep(process, goal)
            if residual <= goal:
                return choice
            # The fewer states have changed their action, the longer this policy is worth keeping.
            forcing = min(_FORCING, float(np.mean(choice != old)))
            self.evaluate(process.following(choice), max(forcing * residual, goal / 2), goal / 2)
            self._pace.forget()  # the next improvement will raise the residual again

    def step(self, process: Process) -> tuple[Offsets, float]:
        """One update. Gives the best pairs and the residual, both for the values before it."""
        choice, _, _ = back_up(process.equations, self.values, self._targets)
        change = self._targets[: len(process.duration)]
        change -= self.values[: len(change)]
        self.gain = float(change.sum()) / process.timed_states
        residual = _approach(self.values, change, process.duration, self.gain)
        self.sweeps += 1
        return choice, residual

    def _sweep(self, process: Process, goal: float) -> tuple[Offsets, float]:
        """As `step`, but watching the pace. A residual that is only rounding counts as 0."""
        choice, residual = self.step(process)
        if self.sweeps % _WINDOW == 0:
            noise = NOISE * (np.abs(self.values).max() + abs(self.gain))
            if residual <= noise:
                return choice, 0.0
            if not self._pace.on_track(residual, max(goal, noise), _WINDOW):
                raise TooSlowError
        if self.sweeps > _PATIENCE or not np.isfinite(self.gain):
            raise TooSlowError
        return choice, residual


@kernel
def _approach(values: Floats, change: Floats, duration: Floats, gain: float) -> float:
    """Make most of each value's change, less the gain. Gives the residual."""
    residual = 0.0
    for state in range(np.uint64(len(duration))):
        error = change[state] - gain * duration[state]
        values[state] += _STEP * error
        residual = abs(error) if abs(error) > residual else residual
    return residual
