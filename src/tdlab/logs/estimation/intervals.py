"""A policy's value from the start, with a 95% interval.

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
from tdlab.logs.estimation.chain import PolicyChain
from tdlab.logs.estimation.evaluation import PolicyValues
from tdlab.logs.estimation.returns import Returns
from tdlab.planning.linear.bicgstab import dot

_BERNSTEIN = 2 / 3 * math.log(2 / 0.05)
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Start:
    """Where episodes start, and how many episodes show that: infinity if it is known."""

    shares: Floats
    episodes: float


@dataclass(frozen=True, eq=False)
class Estimate(Interval):
    unsupported: float  # the discounted chance of coming to something that the rows do not show
    visits: Floats  # the discounted visits to each pair

    def widened(self, down: float, up: float, returns: Returns) -> "Estimate":
        """With the bounds moved, but not past 0 if every reward has the same sign."""
        if math.isinf(self.low):
            return self
        limits = -math.inf if returns.low else 0.0, math.inf if returns.high else 0.0
        mean, low, high = np.clip([self.mean, self.low - down, self.high + up], *limits).tolist()
        return replace(self, mean=mean, low=low, high=high)


def estimate(policy: PolicyValues, start: Start, as_before: Flags | bool = False) -> Estimate:
    """The value of a `policy` that was not evaluated pessimistically.

    The weights of the pairs flagged `as_before` are the behaviour's frequencies. They are
    estimates too, which adds to the error.
    """
    counts, values = policy.counts, policy.values
    pairs, returns, rows = counts.log.pairs, counts.returns, counts.rows
    # Even a tiny unsupported chance matters, since it is multiplied by the range of returns.
    state_visits = policy.chain.visits(
        start.shares, 1e-7 if policy.chain.unsupported.any() else 1e-3
    )
    value = _corrected_value(policy, start, state_visits)
    unsupported = min(float(dot(state_visits, policy.chain.unsupported)), 1.0)
    visits = state_visits.take(pairs.state) * policy.chain.weights

    weight = visits / np.maximum(rows, 1)
    centre = np.where(as_before, values.take(pairs.state), policy.q)
    # One imagined row with the pooled variance stands for the outcomes that were not drawn.
    imagined = policy.pooled_variance / np.where(as_before, pairs.counts.take(pairs.state), 1)
    variance = dot(weight**2, policy.targets.squares + rows * (policy.q - centre) ** 2 + imagined)
    variance += _start_variance(policy, start, value)

    worst, best = returns.extreme_targets(counts.gamma * values)
    if math.isclose(worst, best, rel_tol=1e-10):  # an ending that pays nothing is always possible
        worst, best = min(worst, 0.0), max(best, 0.0)
    if counts.degrees_of_freedom < 1 or worst == best:  # nothing shows the size of an error
        return Estimate(value, -math.inf, math.inf, unsupported, visits)
    half = float(stdtrit(counts.degrees_of_freedom, 0.975)) * math.sqrt(variance)
    # In a log of short pieces, the states' own values can exceed any episode's return.
    low, high = min(returns.low, float(values.min())), max(returns.high, float(values.max()))
    low = min(low, returns.pessimistic) if policy.chain.trapped.any() else low
    down = _with_rare_outcomes(half, weight * (centre - worst))
    up = _with_rare_outcomes(half, weight * (best - centre))
    down, up = (
        down + unsupported * (returns.typical - low),
        up + unsupported * (high - returns.typical),
    )
    return Estimate(value, value, value, unsupported, visits).widened(down, up, returns)


def is_better(policy: PolicyValues, other: PolicyChain, start: Start) -> bool:
    """A one-sided test, at 5%, of whether the same rows rate `policy` above `other`.

    The gain is the sum of the policy's advantages over the states that the other visits. If the
    differences between them did not matter, both would have the same TD errors. So a row's weight
    in the gain's error is the difference of its two weights.
    """
    counts, own = policy.counts, policy.chain
    mine, theirs = (
        it.visits(start.shares, 1e-3).take(counts.log.pairs.state) for it in (own, other)
    )
    advantage = policy.q - policy.values.take(counts.log.pairs.state)
    gain = dot(theirs * (own.weights - other.weights), advantage)
    if gain <= policy.targets.rounding or counts.degrees_of_freedom < 1:
        return False
    weight = (mine * own.weights - theirs * other.weights) / np.maximum(counts.rows, 1)
    variance = dot(weight**2, policy.targets.squares + policy.pooled_variance)
    return bool(gain > stdtrit(counts.degrees_of_freedom, 0.95) * math.sqrt(max(variance, 0)))


def selection_bias(policy: PolicyValues, start: Start, state_rows: Floats) -> float:
    """How much better a chosen policy may do from the logged starts than from new ones.

    The share of starts that were seen once is about that of new episodes that start elsewhere.
    Each such start helped to choose its own actions, by one row in n, or 1/√n standard deviations.
    """
    values, once = policy.values[:-1], np.isclose(start.shares, 1 / start.episodes, atol=0)
    spread = math.sqrt(dot(start.shares, (values - dot(start.shares, values)) ** 2))
    return spread * float(dot(start.shares * once, np.maximum(state_rows, 1) ** -0.5))


def difference(first: Interval, second: Interval) -> Interval:
    """First less second. Their errors tend to agree, so taking them as independent is cautious."""
    mean = first.mean - second.mean
    below = math.hypot(first.mean - first.low, second.high - second.mean)
    above = math.hypot(first.high - first.mean, second.mean - second.low)
    return Interval(mean, mean - below, mean + above)


def _corrected_value(policy: PolicyValues, start: Start, state_visits: Floats) -> float:
    """The value from the start, plus what the solver's remaining Bellman errors add up to."""
    counts, values = policy.counts, policy.values[:-1]
    assumed = policy.chain.unsupported * counts.returns.typical
    errors = counts.log.pairs.total(policy.chain.weights * policy.q) + assumed - values
    errors *= np.abs(errors) > _ROUNDING * np.abs(values).max()  # many visits would magnify it
    return float(dot(start.shares, values) + dot(state_visits, errors))


def _start_variance(policy: PolicyValues, start: Start, value: float) -> float:
    """From the draw of the starts, with one imagined start in the state of a random row."""
    squares, counts = (policy.values[:-1] - value) ** 2, policy.counts
    imagined = np.average(squares.take(counts.log.pairs.state), weights=counts.rows)
    return float((dot(start.shares, squares) + imagined / start.episodes) / (start.episodes - 1))


def _with_rare_outcomes(half_width: float, effects: Floats) -> float:
    """One side of the interval, given the `effects` that one extreme row of each pair could have.

    An outcome that is rare enough to be missed or undercounted adds to the variance as well as to
    the mean. Allowing for that as Bernstein's inequality does gives h² = half² + c · effect · h.
    """
    shift = _BERNSTEIN * float(effects.max(initial=0.0)) / 2
    return shift + math.hypot(shift, half_width)
