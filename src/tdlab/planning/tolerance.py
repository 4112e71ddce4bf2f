"""How small a bound to ask for, given the size of the values."""

import math

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.planning.equations import Equations

DEFAULT_TOLERANCE = 1e-6
_ALL_ZERO = 1e-290  # the aim where every value is 0
_LAST_DIGITS = 1e-14  # no tolerance asks for more than this, relative to the largest value
_CHEAP = 100_000  # outcomes; below this, five more digits cost next to nothing


def largest(values: Floats) -> float:
    """The greatest magnitude that is finite."""
    sizes = np.abs(values)
    top = float(sizes.max())
    return top if top < math.inf else float(sizes.max(initial=0.0, where=np.isfinite(sizes)))


def aim(tolerance: float, size: float) -> float:
    """The tolerance, tighter where `size`, the largest value, is tiny."""
    return tolerance * min(size, 1.0) or _ALL_ZERO


def first_aim(equations: Equations, tolerance: float) -> float:
    """The error to aim at before the values are known, judged by the size of the rewards."""
    scale = min(1.0, largest(equations.best_reward) or largest(equations.rows.reward))
    return tolerance * scale * (1e-5 if len(equations.rows.target) < _CHEAP else 1)


def wanted_bound(tolerance: float, size: float) -> float:
    """The aim, loosened if floats of this size cannot reach it."""
    return max(aim(tolerance, size), _LAST_DIGITS * size)


def check_finite(values: Floats) -> None:
    if not np.isfinite(values).all():
        raise Error(
            "The values are beyond floating point: the rewards are too large, or episodes too "
            "long. Scale the rewards down, or use a smaller gamma."
        )
