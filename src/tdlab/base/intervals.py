"""Means with 95% intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.stored import stored


@stored("Interval")
@dataclass(frozen=True)
class Interval:
    """A mean, and a 95% confidence interval for it.

    Attributes
    ----------
    mean, low, high : float
        With only one sample, the bounds are NaN.

    Examples
    --------
    >>> print(tdlab.Interval(2.0, 1.5, 2.5))
    2 (95%: 1.5 to 2.5)
    """

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, samples: Floats) -> "Interval":
        return cls(*map(float, mean_and_bounds(samples)))

    def __str__(self) -> str:
        return f"{self.mean:.6g} (95%: {self.low:.6g} to {self.high:.6g})"


def mean_and_bounds(samples: Floats) -> tuple[Any, Any, Any]:
    """Student's t interval along the last axis."""
    count = samples.shape[-1]
    with np.errstate(invalid="ignore", over="ignore"):
        mean = samples.mean(axis=-1)
        squares = ((samples - mean[..., None]) ** 2).sum(axis=-1)
        half = half_width(count, squares)
        return mean, mean - half, mean + half


def half_width(count: Any, squares: Any) -> Any:
    """Half of that interval, from the count and the sum of squared deviations."""
    from scipy.special import stdtrit

    distinct, which = np.unique(count, return_inverse=True)
    quantile = stdtrit(distinct - 1.0, 0.975)[which].reshape(np.shape(count))
    with np.errstate(invalid="ignore", divide="ignore"):
        return quantile * np.sqrt(squares / (count * (count - 1.0)))
