"""Relative value iteration, which is fast where chains mix quickly."""

import math

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.jit.compilation import kernel
from tdlab.planning.average.process import Process
from tdlab.planning.backups import best_backup
from tdlab.planning.equations import TransitionRows
from tdlab.planning.pace import NOISE, Pace
from tdlab.planning.parallel import in_parts

_STEP = 0.9  # moving only part of the way makes periodic chains converge too
_PATIENCE = 800  # sweeps; past this, linear solves are likely to be faster
_WINDOW = 8  # sweeps between checks of the pace, since the residual falls unevenly
_FORCING = 0.1  # each policy is evaluated until the residual has fallen by at least this factor
_ROUGH = 0.25  # the residual of a rough evaluation, as a share of the gain
_BLOCK = 128  # states; sums over fixed blocks round the same way on any number of cores


class TooSlowError(Exception):
    """Sweeps will not converge soon: the chain mixes slowly, or its gains differ."""


class RelativeValues:
    """Values that approach the bias plus a constant, and the gain that goes with them."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.gain = 0.0
        self.sweeps = 0
        self._spare = np.zeros_like(values)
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
        equations, instant = process.equations, process.instant
        rows, old, new = equations.rows, self.values, self._spare
        timed = equations.end - len(instant)
        equations.charge()
        if not self.sweeps:  # a gain that is far off would add a large constant to the values
            self.gain = float(equations.best_reward.sum()) / timed
        # A chain has nothing to choose, and writing that down would slow each sweep.
        choice = np.empty(0 if equations.is_chain else equations.end, np.int64)
        totals = np.empty(math.ceil(equations.end / _BLOCK))
        arguments = rows, process.duration, self.gain, old, new, choice, totals
        lows, highs = zip(*in_parts(_relax, len(totals), len(rows.target), *arguments), strict=True)
        correction = float(totals.sum()) / timed
        residual = max(max(highs) - correction, correction - min(lows))
        if len(instant):
            residual = max(residual, float(np.abs(new[instant] - old[instant]).max()) / _STEP)
            # The old gain has left all other values this much too high. Only differences matter.
            new[instant] += _STEP * correction
        self.values, self._spare = new, old
        self.gain += correction
        self.sweeps += 1
        return rows.first[:-1] if equations.is_chain else choice, residual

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
def _relax(
    rows: TransitionRows,
    duration: Floats,
    gain: float,
    values: Floats,
    updated: Floats,
    choice: Offsets,
    totals: Floats,
    begin: int,
    end: int,
) -> tuple[float, float]:
    """Move each value in these blocks of states toward its backup less the gain.

    Adds up each block's changes, and gives the lowest and highest among states that take time.
    """
    low, high = np.inf, -np.inf
    for block in range(begin, end):
        total, last = 0.0, min((block + 1) * _BLOCK, len(duration))
        for state in range(np.uint64(block * _BLOCK), np.uint64(last)):
            best, best_pair = best_backup(rows, state, values)
            change = best - values[state] - gain * duration[state]
            updated[state] = values[state] + _STEP * change
            total += change
            if duration[state]:
                low = change if change < low else low
                high = change if change > high else high
            if len(choice):
                choice[state] = best_pair
        totals[block] = total
    return low, high
