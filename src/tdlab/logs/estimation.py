"""A policy's value from the start, by some counts, with a 95% interval.

To first order, the error of a counted model's value is a weighted sum of its rows' TD errors:
a row of (s, a) weighs d(s, a) / n(s, a), the policy's discounted visits over the pair's rows.
Given the pair, each outcome is a fresh draw, so this holds within one long episode too.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from tdlab.base.arrays import Flags, Floats
from tdlab.base.intervals import Interval
from tdlab.logs.following import Following
from tdlab.logs.returns import Returns
from tdlab.planning.linear.krylov import dot

_BERNSTEIN = 2 / 3 * math.log(2 / 0.05)
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Start:
    """Where episodes start, and how many episodes show that: infinity if it is known."""

    shares: Floats
    episodes: float


@dataclass(frozen=True, eq=False)
class Estimate(Interval):
    blind: float  # the discounted chance of coming to something that the rows do not show
    use: Floats  # the discounted visits to each pair

    def widened(self, down: float, up: float, returns: Returns) -> "Estimate":
        """Rewards of one sign give a value of that sign, so nothing passes 0 if they do."""
        if math.isinf(self.low):
            return self
        limits = -math.inf if returns.low else 0.0, math.inf if returns.high else 0.0
        mean, low, high = np.clip([self.mean, self.low + down, self.high + up], *limits).tolist()
        return replace(self, mean=mean, low=low, high=high)


def estimate(policy: Following, start: Start, kept: Flags | bool = False) -> Estimate:
    """In the `kept` pairs' states the weights stand for the behaviour, and are uncertain too.

    The `policy` must not be fearful.
    """
    counts, values = policy.counts, policy.values
    # Even a small chance of a blind step matters, since it is multiplied by the range of returns.
    visits = policy.chain.visits(start.shares, 1e-7 if policy.blind.any() else 1e-3)
    pairs, returns, rows = counts.log.pairs, counts.returns, counts.rows
    # The visits tell what the solver's last small errors add up to.
    errors = pairs.total(policy.weights * policy.q) + policy.blind * returns.typical - values[:-1]
    errors *= np.abs(errors) > _ROUNDING * np.abs(values).max()  # enough visits would magnify it
    value = float(dot(start.shares, values[:-1]) + dot(visits, errors))
    blind = min(float(dot(visits, policy.blind)), 1.0)

    use = visits.take(pairs.state) * policy.weights
    weight = use / np.maximum(rows, 1)
    centre = np.where(kept, values.take(pairs.state), policy.q)
    # One imagined row of the usual variance stands for the outcomes that were not drawn.
    imagined = policy.usual_variance / np.where(kept, pairs.counts.take(pairs.state), 1)
    variance = dot(weight**2, policy.targets.scatter + rows * (policy.q - centre) ** 2 + imagined)
    variance += _start_variance(policy, start, value)

    worst, best = returns.extreme_targets(counts.gamma * values)
    if math.isclose(worst, best, rel_tol=1e-10):  # an ending that pays nothing is always thinkable
        worst, best = min(worst, 0.0), max(best, 0.0)
    if counts.freedom < 1 or worst == best:  # nothing to tell the size of an error by
        return Estimate(value, -math.inf, math.inf, blind, use)
    spread = float(stdtrit(counts.freedom, 0.975)) * math.sqrt(variance)
    # In a log of short pieces, the states' own values reach further than any episode's return.
    low, high = min(returns.low, float(values.min())), max(returns.high, float(values.max()))
    below = _reach(spread, weight * (centre - worst)) + blind * (returns.typical - low)
    above = _reach(spread, weight * (best - centre)) + blind * (high - returns.typical)
    return Estimate(value, value, value, blind, use).widened(-below, above, returns)


def flattery(policy: Following, start: Start, state_rows: Floats) -> float:
    """How much better a chosen policy may do from the logged starts than from new ones.

    The share of starts that were seen once is about that of new episodes that start elsewhere.
    Each such start helped to choose its own actions, by one row in n, or 1/√n standard deviations.
    """
    values, once = policy.values[:-1], np.isclose(start.shares, 1 / start.episodes, atol=0)
    spread = math.sqrt(dot(start.shares, (values - dot(start.shares, values)) ** 2))
    return spread * float(dot(start.shares * once, np.maximum(state_rows, 1) ** -0.5))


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


def _start_variance(policy: Following, start: Start, value: float) -> float:
    """From the draw of the starts, with one imagined start in the state of any row."""
    squares, counts = (policy.values[:-1] - value) ** 2, policy.counts
    imagined = np.average(squares.take(counts.log.pairs.state), weights=counts.rows)
    return float((dot(start.shares, squares) + imagined / start.episodes) / (start.episodes - 1))


def _reach(spread: float, effects: Floats) -> float:
    """How far the truth may lie on one side, given what one extreme row of each pair could add.

    An outcome that is rare enough to be missed or undercounted adds to the variance as well as to
    the mean. Allowing for that as Bernstein's inequality does gives h² = spread² + c · effect · h.
    """
    half = _BERNSTEIN * float(effects.max(initial=0.0)) / 2
    return half + math.hypot(half, spread)
