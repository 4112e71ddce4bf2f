"""Value iteration for models that never end, which is fast when their chains mix quickly.

The error then soon becomes the same in every state, and what remains of it is a geometric series
that can be added at once (MacQueen, 1966). Most sweeps visit only the pairs that are close to best.
"""

import math

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.jit.compilation import kernel
from tdlab.planning.backups import advantages, backup
from tdlab.planning.equations import Equations, TransitionRows, span
from tdlab.planning.pace import NOISE, Pace

# Sweeps run on a shortlist of pairs. Each entry gives how close to the best a pair must be, and
# the error at which to make a new list, both as fractions of the current error. The first lists
# are short and soon replaced, since they come from poor values.
_SHORTLISTS = [(0.0, 0.3), (0.2, 0.1), (0.5, 0.0), *[(1.0, 0.0)] * 9]
_PATIENCE = 200


def extrapolate(
    equations: Equations, values: Floats, residual: float, *, check: bool
) -> tuple[bool, int]:
    """Bring `values` from 0 to within `residual` of a fixed point; gives success and sweeps.

    Without `check`, it is left to the caller to notice a good pair that was not on the shortlist.
    """
    gamma, sweeps = equations.rows.gamma, 0
    for width, cut in _SHORTLISTS:
        advantage, best = equations.rows.reward, equations.best_reward  # as they are at values of 0
        if sweeps:
            residuals, choice = advantages(equations, values)
            advantage, best = residuals.rows.reward, residuals.rows.reward[choice]
        low, high, sweeps = float(best.min()), float(best.max()), sweeps + 1
        error, goal = (high - low) / 2, max(residual, NOISE * np.abs(values).max())
        rest = (low + high) / 2 if error <= goal else best.mean()
        values[:-1] += best + gamma / (1 - gamma) * rest
        if error <= goal:
            return True, sweeps
        shortlist = _shortlist(equations, advantage, best - width * error)
        pace = Pace(_PATIENCE)
        if not _sweep_until(shortlist, values, max(goal, cut * error), pace):
            return False, sweeps + pace.done
        sweeps += pace.done
        if cut == 0 and not check:
            return True, sweeps
    return False, sweeps


def _shortlist(equations: Equations, score: Floats, least: Floats) -> Equations:
    """The equations of the pairs whose score is at least their state's `least`."""
    pairs, first = np.empty(equations.pair_count, np.int64), np.zeros(equations.end + 1, np.int64)
    _keep(equations.rows.first, score, least, pairs, first)
    if first[-1] == equations.pair_count or not np.diff(first).all():  # NaN can leave a state none
        return equations
    return equations.copied(pairs[: first[-1]], first)


@kernel
def _keep(old_first: Offsets, score: Floats, least: Floats, pairs: Offsets, first: Offsets) -> None:
    count = 0
    for state in range(len(least)):
        for pair in span(old_first, state):
            pairs[count] = pair
            count += score[pair] >= least[state]
        first[state + 1] = count


def _sweep_until(equations: Equations, values: Floats, residual: float, pace: Pace) -> bool:
    """Sweep in place and extrapolate. Each sweep looks about two steps ahead, hence γ²."""
    gamma, goal = equations.rows.gamma, max(residual, 2 * NOISE * np.abs(values).max())
    shift = 0.0  # owed to every value; adding it once at the end saves a pass for each sweep
    while True:
        equations.charge()
        largest, total = _sweep_uneven(equations.rows, values, (1 - gamma) * shift)
        on_track = math.isfinite(total) and pace.on_track(largest, goal, 1)
        if largest <= goal or not on_track:
            values[:-1] += shift
            return on_track
        shift += gamma**2 / (1 - gamma**2) * total / equations.end


@kernel
def _sweep_uneven(rows: TransitionRows, values: Floats, fee: float) -> tuple[float, float]:
    """One sweep in place, with `fee` taken off each reward. Gives the largest and total change.

    On a shortlist, states have one pair or a few, at random. A loop over each state's pairs would
    often be mispredicted, so this is one loop over all pairs, with no branch.
    """
    state, best, largest, total = np.uint64(0), -np.inf, 0.0, 0.0
    for pair in range(np.uint64(0), np.uint64(len(rows.reward))):
        q = backup(rows, pair, values) - fee
        best = q if q > best else best
        is_last = np.uint64(pair + np.uint64(1) == np.uint64(rows.first[state + np.uint64(1)]))
        old = values[state]
        values[state] = new = best if is_last else old
        largest = abs(new - old) if abs(new - old) > largest else largest
        total += new - old
        best = -np.inf if is_last else best
        state += is_last
    return largest, total
