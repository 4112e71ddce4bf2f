"""How large a network's inputs and targets are, as measured while it learns."""

import math

import numpy as np

from tdlab.jit.compilation import inline
from tdlab.jit.part import Constant, Part
from tdlab.parts.encoder import Rewards

_TOLERANCE = 1.5  # a scale is changed only when it is off by this factor
_MOST_DEVIATIONS = 8  # however rare a value is, it is scaled to no more than this
_INPUTS_REMEMBERED, _TARGETS_REMEMBERED = 10_000, 50_000  # samples
_ERRORS_REMEMBERED = 300  # and one more for every 1,000 samples
_MOST_SHRINKING, _MOST_SURPRISE = 100, 1000


@inline
def is_off(scale: float, wanted: float) -> bool:
    return scale > _TOLERANCE * wanted or wanted > _TOLERANCE * scale


class InputScales(Part, trusted=True):
    """An input x is used as (x − centre) · factor. One that has never varied has the factor 0."""

    saved = "centre", "factor", "mean", "variance", "low", "high", "samples"

    def __init__(self, size: int) -> None:
        self.centre, self.factor, self.mean, self.variance = (np.zeros(size) for _ in range(4))
        self.low, self.high = np.full(size, np.inf), np.full(size, -np.inf)
        self.samples = 0

    def scaled(self, k: int, x: float) -> np.float32:
        return np.float32((x - self.centre[k]) * self.factor[k])

    def measure(self, k: int, x: float) -> None:
        """Take in one number of the latest of the `samples`."""
        share, gap = 1 / min(self.samples, _INPUTS_REMEMBERED), x - self.mean[k]
        self.mean[k] += share * gap
        self.variance[k] = (1 - share) * (self.variance[k] + share * gap * gap)
        self.low[k], self.high[k] = min(self.low[k], x), max(self.high[k], x)

    def wanted_factor(self, k: int) -> float:
        spread = max(math.sqrt(self.variance[k]), (self.high[k] - self.low[k]) / _MOST_DEVIATIONS)
        return float(1 / spread) if spread > 0 else 0.0


class RewardRange(Rewards):
    """The least and the most of 0 and all rewards so far, and the returns that they allow.

    `horizon` is 1 / (1 − γ). With None, as when rewards are centred, any return is possible.
    """

    saved = "low", "high"

    def __init__(self, horizon: float | None) -> None:
        self.low = self.high = 0.0
        self.bounds_returns, self.horizon = Constant(horizon is not None), horizon or 0.0

    def see(self, R: float) -> None:
        self.low, self.high = min(self.low, float(R)), max(self.high, float(R))

    def largest(self) -> float:
        return max(-self.low, self.high)

    def nearest_return(self, G: float, initial: float) -> float:
        """G, unless no rewards like these, followed by the first value, could add up to it."""
        if not self.bounds_returns:
            return G
        least = self.low * self.horizon if self.low < 0 else 0.0
        most = self.high * self.horizon if self.high > 0 else 0.0
        return min(max(G, least + min(initial, 0.0)), most + max(initial, 0.0))


class ErrorCentre(Part):
    """Leaves errors as they are."""

    def centred(self, error: float, samples: int) -> float:
        return error


class RecentError(ErrorCentre):
    """Takes from each error the mean of the recent ones, where rewards are centred.

    All errors share that of R̄, which learns slowly. Chasing it would
    drive every weight the same way, and the values could then run away.
    """

    saved = ("mean",)

    def __init__(self) -> None:
        self.mean = 0.0

    def centred(self, error: float, samples: int) -> float:
        self.mean += (error - self.mean) / min(samples + 1, _ERRORS_REMEMBERED + samples / 1000)
        return error - self.mean


class TargetScale(Part):
    """The network's output is multiplied by `scale`, which follows the spread of its targets."""

    saved = "scale", "largest", "mean", "variance", "samples"

    def __init__(self) -> None:
        self.scale = self.largest = self.mean = self.variance = 0.0
        self.samples = 0

    def measure(self, value: float, error: float) -> None:
        """The spread counts both how values differ, and how far they are from their targets."""
        self.samples += 1
        share, gap = 1 / min(self.samples, _TARGETS_REMEMBERED), value - self.mean
        self.mean += share * gap
        self.variance += share * ((1 - share) * gap * gap + error * error - self.variance)

    def is_too_small_for(self, error: float) -> bool:
        """Such an error, as at the first large reward, would swamp Adam's averages for long."""
        return abs(error) > _MOST_SURPRISE * self.scale

    def jump_to(self, scale: float) -> float:
        """Return the factor for the outputs that keeps the values as they are."""
        factor, self.scale = self.scale / scale, scale
        return factor

    def size(self) -> float:
        """About how far the values are from the first one."""
        return abs(self.mean) + math.sqrt(self.variance)

    def adjust(self, most: float) -> float:
        """Follow the spread, up to `most`. Return what `jump_to` does."""
        wanted = max(math.sqrt(self.variance), self.largest / _MOST_SHRINKING)
        wanted = min(wanted, most) if most > 0 else wanted
        if not (wanted > 0 and is_off(self.scale, wanted)):
            return 1.0
        self.largest = max(self.largest, wanted)
        return self.jump_to(wanted)
