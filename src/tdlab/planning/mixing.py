"""Value iteration for models that never end, which is fast when their chains mix quickly.

The error then soon becomes the same in every state, and what remains of it is a geometric series
(MacQueen, 1966). Most sweeps visit only the pairs that are close to best.
"""

import numpy as np

from tdlab.core.arrays import Floats
from tdlab.planning.backups import advantages, sweep
from tdlab.planning.equations import Equations
from tdlab.planning.pace import NOISE, Pace

# For each shortlist, as shares of the error: how close to best a pair must be, and the error to
# stop at. The early ones are short and soon dropped, since they rest on poor values.
_SHORTLISTS = [(0.0, 0.3), (0.2, 0.1), (0.5, 0.0), *[(1.0, 0.0)] * 9]
_PATIENCE = 300
_STRIDE = 2


def mix(equations: Equations, values: Floats, residual: float, *, check: bool) -> tuple[bool, int]:
    """Bring `values` from 0 to within `residual` of a fixed point; gives whether, and the sweeps.

    Without `check`, it is left to the caller to notice a good pair that was not on the shortlist.
    """
    gamma, sweeps = equations.rows.gamma, 0
    for width, cut in _SHORTLISTS:
        gain, best = equations.rows.reward, equations.best_reward  # as they are at values of 0
        if sweeps:
            gains, choice = advantages(equations, values)
            gain, best = gains.rows.reward, gains.rows.reward[choice]
        values[:-1] += best
        low, high, sweeps = float(best.min()), float(best.max()), sweeps + 1
        error, goal = (high - low) / 2, max(residual, NOISE * np.abs(values).max())
        settled = error <= goal
        if not settled:
            close = gain >= (best - width * error).take(equations.owner)
            shortlist = equations if close.all() else equations.select(np.flatnonzero(close))[0]
            enough, pace = max(goal, cut * error), Pace(_PATIENCE)
            while (high - low) / 2 > enough:
                _, low, high = sweep(shortlist, values, _STRIDE)
                sweeps += _STRIDE
                enough = max(enough, NOISE * np.abs(values).max())
                if not pace.promises((high - low) / 2, enough, _STRIDE):
                    return False, sweeps
            settled = not check and (high - low) / 2 <= goal
        if settled:
            values[:-1] += gamma / (1 - gamma) * (low + high) / 2
            return True, sweeps
    return False, sweeps
