"""The Poisson distribution. Importing SciPy's would take longer than building these models."""

import math


def poisson_chances(mean: float, most: int) -> list[float]:
    """The probabilities of 0 to `most`, where the last takes in the whole tail."""
    chances = _chances(mean, most)
    return [*chances[:most], math.fsum(chances[most:])]


def poisson_quantile(mean: float, share: float) -> int:
    """The least n for which the probability of at most n is at least `share`."""
    chances = _chances(mean, 0)
    return next(n for n in range(len(chances)) if math.fsum(chances[n + 1 :]) <= 1 - share)


def poisson_overshoot(mean: float, level: int) -> float:
    """The mean of n - `level`, given that n is at least `level`."""
    tail = _chances(mean, level)[level:]
    return math.fsum(over * chance for over, chance in enumerate(tail)) / math.fsum(tail)


def _chances(mean: float, least: int) -> list[float]:
    """The probabilities from 0 up, past `least` and on until the rest is lost in rounding."""
    count = least + 40 + int(mean + 10 * math.sqrt(mean))
    return [math.exp(n * math.log(mean) - mean - math.lgamma(n + 1)) for n in range(count)]
