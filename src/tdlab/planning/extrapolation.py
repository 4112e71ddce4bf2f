"""Value iteration for models that never end, which is fast when their chains mix quickly.

The error then soon becomes the same in every state, and what remains of it is a geometric series
that can be added at once (MacQueen, 1966). Most sweeps visit only the pairs that are close to best.
"""

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.planning.backups import advantages, sweep
from tdlab.planning.equations import Equations
from tdlab.planning.pace import NOISE, Pace

# For each shortlist, as shares of the error: how close to best a pair must be, and the error to
# stop at. The early ones are short and soon dropped, since they rest on poor values.
_SHORTLISTS = [(0.0, 0.3), (0.2, 0.1), (0.5, 0.0), *[(1.0, 0.0)] * 9]
_PATIENCE = 200


def extrapolate(
    equations: Equations, values: Floats, residual: float, *, check: bool
) -> tuple[bool, int]:
    """Bring `values` from 0 to within `residual` of a fixed point; gives whether, and the sweeps.

    Without `check`, it is left to the caller to notice a good pair that was not on the shortlist.
    """
    gamma, sweeps = equations.rows.gamma, 0
    for width, cut in _SHORTLISTS:
        gain, best = equations.rows.reward, equations.best_reward  # as they are at values of 0
        if sweeps:
            gains, choice = advantages(equations, values)
            gain, best = gains.rows.reward, gains.rows.reward[choice]
        low, high, sweeps = float(best.min()), float(best.max()), sweeps + 1
        error, goal = (high - low) / 2, max(residual, NOISE * np.abs(values).max())
        rest = (low + high) / 2 if error <= goal else best.mean()
        values[:-1] += best + gamma / (1 - gamma) * rest
        if error <= goal:
            return True, sweeps
        close = gain >= (best - width * error).take(equations.owner)
        shortlist = equations if close.all() else equations.select(np.flatnonzero(close))[0]
        pace = Pace(_PATIENCE)
        if not _settle(shortlist, values, max(goal, cut * error), pace):
            return False, sweeps + pace.done
        sweeps += pace.done
        if cut == 0 and not check:
            return True, sweeps
    return False, sweeps


def _settle(equations: Equations, values: Floats, residual: float, pace: Pace) -> bool:
    """Sweep in place, which in a random order takes two steps for each sweep: hence the γ²."""
    shrink, states = equations.rows.gamma**2, values[:-1]
    goal, before = max(residual, 2 * NOISE * np.abs(values).max()), states.mean()
    while True:
        _, low, high = sweep(equations, values, in_place=True)
        if not pace.promises(max(-low, high), goal, 1):
            return False
        if max(-low, high) <= goal:
            return True
        after = states.mean()
        rest = shrink / (1 - shrink) * (after - before)
        states += rest
        before = after + rest
