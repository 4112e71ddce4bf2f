"""The fixed point of a sweep by BiCGSTAB, which needs far fewer sweeps than repeating it does."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.jit.compilation import kernel
from tdlab.planning.pace import Pace

Sweep = Callable[[Floats, float], Floats]  # sweep(x, 1) is affine in x, and sweep(x, 0) linear


def settle(
    sweep: Sweep, found: Floats, size: Callable[[Floats], Any], goal: float, patience: int
) -> bool:
    """Whether x = sweep(x, 1) was met within the `goal`. If so, the last sweep was that of x.

    It gives up as soon as it looks like needing over `patience` steps of two sweeps.
    """
    pace, window, least, steps = Pace(patience), patience // 8, np.inf, 0
    found = found.copy()
    with np.errstate(all="ignore"):  # it can overflow, and its running residual can drift
        while steps <= patience and np.isfinite(found).all():
            residual = sweep(found, 1.0) - found
            if (error := size(residual)) <= goal:
                return True
            shadow, direction, rho = residual.copy(), residual.copy(), dot(residual, residual)
            while not error <= goal:
                least = min(least, error)  # progress comes in fits and starts
                if steps % window == 0 and not pace.promises(least, goal, window * (steps > 0)):
                    return False
                steps += 1
                pushed = direction - sweep(direction, 0.0)
                alpha = rho / dot(shadow, pushed)
                _advance(alpha, direction, pushed, found, residual)
                if size(residual) <= goal:
                    break
                smoothed = residual - sweep(residual, 0.0)
                omega = dot(smoothed, residual) / dot(smoothed, smoothed)
                _advance(omega, residual, smoothed, found, residual)
                before, rho, error = rho, dot(shadow, residual), size(residual)
                if not np.isfinite(beta := rho / before * alpha / omega):
                    break  # it broke down, and starts afresh
                direction -= omega * pushed
                direction *= beta
                direction += residual
    return False


@kernel
def _advance(length: float, way: Floats, effect: Floats, found: Floats, residual: Floats) -> None:
    for at in range(len(found)):
        found[at] += length * way[at]
        residual[at] -= length * effect[at]


def dot(first: Floats, second: Floats) -> Any:
    """Not by BLAS, as in SciPy's solver: its threads make a busy machine several times slower."""
    return np.einsum("i,i", first, second)
