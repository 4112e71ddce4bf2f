"""A policy's value from the start, by some counts, with a 95% interval.

To first order, the error of a counted model's value is a weighted sum of its rows' TD errors:
a row of (s, a) weighs d(s, a) / n(s, a), the policy's discounted visits over the pair's rows.
Given the pair, each outcome is a fresh draw, so this holds within one long episode too.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from tdlab.core.arrays import Flags, Floats
from tdlab.core.intervals import Interval
from tdlab.training.fitting.counts import Counts
from tdlab.training.fitting.following import Following

_BERNSTEIN = 2 / 3 * math.log(2 / 0.05)


@dataclass(frozen=True, eq=False)
class Start:
    """Where episodes start, and how many episodes show that: infinity if it is known."""

    shares: Floats
    episodes: float


@dataclass(frozen=True, eq=False)
class Estimate(Interval):
    blind: float  # the discounted chance of coming to something that the rows do not show
    use: Floats  # the discounted visits to each pair


def estimate(counts: Counts, start: Start, weights: Floats, kept: Flags | bool = False) -> Estimate:
    """In the `kept` pairs' states the weights stand for the behaviour, and are uncertain too."""
    pairs, returns, rows = counts.log.pairs, counts.returns, counts.rows
    chain = Following.of(counts, weights, fearful=False)
    values, visits = chain.values, chain.visits(start.shares)
    value, blind = float(start.shares @ values[:-1]), min(float(visits @ chain.blind), 1.0)

    use = visits[pairs.state] * chain.weights
    weight = use / np.maximum(rows, 1)
    centre = np.where(kept, values[pairs.state], chain.q)
    # One imagined row of the usual variance stands for the outcomes that were not drawn.
    imagined = chain.usual_variance / np.where(kept, pairs.counts[pairs.state], 1)
    variance = weight**2 @ (chain.scatter + rows * (chain.q - centre) ** 2 + imagined)
    variance += _start_variance(chain, start, value)

    worst, best = counts.extreme_targets(values)
    if math.isclose(worst, best, rel_tol=1e-10):  # an ending that pays nothing is always thinkable
        worst, best = min(worst, 0.0), max(best, 0.0)
    if counts.freedom < 1 or worst == best:  # nothing to tell the size of an error by
        return Estimate(value, -math.inf, math.inf, blind, use)
    spread = float(stdtrit(counts.freedom, 0.975)) * math.sqrt(variance)
    low = (
        value - _reach(spread, weight * (centre - worst)) - blind * (returns.typical - returns.low)
    )
    high = (
        value + _reach(spread, weight * (best - centre)) + blind * (returns.high - returns.typical)
    )
    # Rewards of one sign give a value of that sign.
    low, high = low if returns.low else max(low, 0.0), high if returns.high else min(high, 0.0)
    return Estimate(value, low, high, blind, use)


def spanning(fair: Interval, flattering: Estimate) -> Estimate:
    """For a policy that was judged by rows that chose it, given a twin's `fair` estimate."""
    low, high = min(fair.low, flattering.low), max(fair.mean, flattering.high)
    return replace(flattering, mean=fair.mean, low=low, high=high)


def difference(first: Interval, second: Interval) -> Interval:
    """First less second. Their errors tend to agree, so taking them as independent is cautious."""
    mean = first.mean - second.mean
    below = math.hypot(first.mean - first.low, second.high - second.mean)
    above = math.hypot(first.high - first.mean, second.mean - second.low)
    return Interval(mean, mean - below, mean + above)


def _start_variance(chain: Following, start: Start, value: float) -> float:
    """From the draw of the starts, with one imagined start in the state of any row."""
    squares, counts = (chain.values[:-1] - value) ** 2, chain.counts
    imagined = np.average(squares[counts.log.pairs.state], weights=counts.rows)
    return float((start.shares @ squares + imagined / start.episodes) / (start.episodes - 1))


def _reach(spread: float, effects: Floats) -> float:
    """How far the truth may lie on one side, given what one extreme row of each pair could add.

    An outcome that is rare enough to be missed or undercounted adds to the variance as well as to
    the mean. Allowing for that as Bernstein's inequality does gives h² = spread² + c · effect · h.
    """
    half = _BERNSTEIN * float(effects.max(initial=0.0)) / 2
    return half + math.hypot(half, spread)
