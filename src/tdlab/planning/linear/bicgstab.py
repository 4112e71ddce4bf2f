"""BiCGSTAB (van der Vorst, 1992), which finds a sweep's fixed point in few sweeps.

SciPy's version cannot stop on the largest error, or give up early when progress is slow.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.jit.compilation import kernel
from tdlab.planning.pace import Pace

# sweep(x, weight) is Mx + weight · b, for some matrix M and vector b. It must not alter x.
Sweep = Callable[[Floats, float], Floats]
Norm = Callable[[Floats], float]


def bicgstab(
    sweep: Sweep, guess: Floats, norm: Norm, goal: float, most_steps: int
) -> tuple[Floats, bool]:
    """Solve x = sweep(x, 1). Returns the last x, and whether its residual is within the `goal`.

    It gives up as soon as it seems to need more than `most_steps`, each of which takes two sweeps.
    """
    pace, window, least, steps = Pace(most_steps), most_steps // 8, np.inf, 0
    x = guess.copy()
    with np.errstate(all="ignore"):  # it can overflow
        while steps <= most_steps and np.isfinite(x).all():
            residual = sweep(x, 1.0) - x  # computed afresh, since the running one drifts
            if (error := norm(residual)) <= goal:
                return x, True
            shadow, direction, rho = residual.copy(), residual.copy(), dot(residual, residual)
            while not error <= goal:
                least = min(least, error)  # the error does not fall at every step
                if steps % window == 0 and not pace.on_track(least, goal, window * (steps > 0)):
                    return x, False
                steps += 1
                v = direction - sweep(direction, 0.0)
                alpha = rho / dot(shadow, v)
                _advance(alpha, direction, v, x, residual)
                if norm(residual) <= goal:
                    break
                t = residual - sweep(residual, 0.0)
                omega = dot(t, residual) / dot(t, t)
                _advance(omega, residual, t, x, residual)
                last_rho, rho, error = rho, dot(shadow, residual), norm(residual)
                if not np.isfinite(beta := rho / last_rho * alpha / omega):
                    break  # a breakdown: restart from x
                direction -= omega * v
                direction *= beta
                direction += residual
    return x, False


@kernel
def _advance(length: float, way: Floats, effect: Floats, x: Floats, residual: Floats) -> None:
    for at in range(len(x)):
        x[at] += length * way[at]
        residual[at] -= length * effect[at]


def dot(first: Floats, second: Floats) -> Any:
    """A dot product without BLAS, whose threads make a busy machine several times slower."""
    return np.einsum("i,i", first, second)


def max_norm(vector: Floats) -> float:
    return float(np.abs(vector).max())


def sum_norm(vector: Floats) -> float:
    return float(np.abs(vector).sum())
