"""Choosing a policy from counts: safely, or greedily."""

import math
from functools import partial
from zlib import crc32

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.jit.compilation import kernel
from tdlab.logs.estimation.chain import PolicyChain
from tdlab.logs.estimation.counts import Counts, Sums, Targets, fill_targets
from tdlab.logs.estimation.evaluation import PolicyValues
from tdlab.mdp.policy import Policy
from tdlab.planning.equations import span
from tdlab.planning.solving import solve
from tdlab.planning.tolerance import largest

_PESSIMISM = 3.0  # standard errors; the best of many actions is often just the luckiest
_IMAGINED_ROWS = 10  # with the state's variance, since a lucky action also looks steady
_ROUND_LIMITS = 50, 1_000  # between these, the limit is a pair's mean number of rows
_FIRST_ROUND_IN_PLACE = 2  # before it most states change, and the first to do so would look best
_TOLERANCE = 0.3  # of each round's values, in a typical pair's standard errors
_UNBOUNDED = 100  # values that grow by this times a pair's rows rest on no real chance of ending
_FEW_GAINS = 0.02  # standard errors for each state: a round that gains no more is the last


def greedy(counts: Counts) -> Policy:
    return Policy(counts.log.pairs, solve(counts.model()).policy.weights)


def safe_changes(counts: Counts, behaviour: Floats, trusted: Flags) -> tuple[Flags, bool]:
    """The pairs to take in place of the behaviour, and whether the values seem unbounded.

    This is policy iteration under the constraint of Π≤b-SPIBB (Laroche et al., 2019): a pair that
    is not `trusted` never gains probability. Departure: a state either keeps the behaviour or
    takes one action, so a table can say which.

    At γ = 1, a cycle with positive reward makes the values unbounded. Policy iteration then enters
    a cycle that never ends, or one that hardly ever does, or it oscillates.
    """
    pairs, rows = counts.log.pairs, max(float(counts.rows.mean()), 1)
    first = counts.shares(behaviour * (counts.rows > 0))
    evaluated = partial(PolicyValues.of, pessimistic=True, tolerance=_TOLERANCE / rows**0.5)
    weights, now, tried, converged = (
        first.copy(),
        evaluated(PolicyChain(counts, first)),
        set(),
        False,
    )
    targets, scale = now.targets, max(largest(now.values), largest(counts.reward))
    for turn in range(int(np.clip(rows, *_ROUND_LIMITS))):
        pooled = counts.pooled_variance(targets)  # the last round's, which saves a pass
        floors = pooled, targets.rounding
        gains = _improve(turn, counts.sums, trusted, *floors, targets, now.values, weights)
        if gains <= _FEW_GAINS * len(now.values) and pooled <= 2 * counts.pooled_variance(targets):
            converged = not (weights != first)[now.chain.trapped.take(pairs.state)].any()
            break
        if (key := crc32(weights.data)) in tried and gains:
            break
        tried.add(key)
        now = evaluated(PolicyChain(counts, weights), now.values)
        if counts.gamma == 1 and now.values.max() > _UNBOUNDED * rows * scale:
            break
    can_pay = counts.gamma == 1 and counts.returns.most_reward[:-1].max() > 0
    return (weights == 1) & (first < 1), bool(can_pay and not converged)


@kernel
def _improve(
    turn: int,
    sums: Sums,
    trusted: Flags,
    pooled_variance: float,
    rounding: float,
    targets: Targets,
    values: Floats,
    weights: Floats,
) -> float:
    """Each state takes the action with the highest lower bound, if that gains a standard error.

    Later rounds update the `values` in place, so that a gain can cross many states in one round.
    Returns the sum of the gains, in standard errors beyond the first.
    """
    q, variance, gains, size = targets.mean, targets.squares, 0.0, len(sums.first) - 1
    for place in range(size):
        state = size - 1 - place if turn % 2 else place
        state_rows = fill_targets(state, sums, values, targets)
        imagined = (targets.state_squares[state] + pooled_variance) / max(state_rows, 1)
        best, highest = -1, -np.inf
        for pair in span(sums.first, state):
            rows, squares = sums.rows[pair], targets.squares[pair] + _IMAGINED_ROWS * imagined
            variance[pair] = squares / ((rows - 1 + _IMAGINED_ROWS) * max(rows, 1))  # of its q
            bound = q[pair] - _PESSIMISM * math.sqrt(variance[pair])
            if trusted[pair] and bound > highest:
                best, highest = int(np.int64(pair)), bound
        gain = gain_variance = 0.0
        for pair in span(sums.first, state):
            shift = (pair == best) - weights[pair]
            gain += shift * q[pair]
            gain_variance += shift**2 * variance[pair]
        needed = math.sqrt(gain_variance) + rounding
        if best >= 0 and gain > needed:
            gains += gain / needed - 1
            values[state] = q[best] if turn >= _FIRST_ROUND_IN_PLACE else values[state]
            for pair in span(sums.first, state):
                weights[pair] = pair == best
    return gains
