"""Choosing a policy from counts: safely, or greedily."""

import math
from functools import partial
from zlib import crc32

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.jit.compilation import kernel
from tdlab.logs.counts import Counts, Sums, Targets, fill_targets
from tdlab.logs.following import Following
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.planning.equations import span
from tdlab.planning.solving import solve
from tdlab.planning.tolerance import largest

_PESSIMISM = 3.0  # standard errors; the best of many actions is often just the luckiest
_IMAGINED_ROWS = 10  # with the state's variance, since a lucky action also looks steady
_MOST_ROUNDS = 50, 1_000  # and between these, as many as a pair has rows
_FIRST_SPREAD = 2  # in earlier rounds most states change, and the first to do so would look best
_ROUGHNESS = 0.3  # of a typical pair's standard error: the tolerance of each round's values
_RUNAWAY = 100  # times a pair's rows: no chance of ending so much rarer than before can be trusted
_FEW_GAINS = 0.02  # standard errors for each state: a round that gains no more is the last


def greedy(counts: Counts) -> Policy:
    return Policy(counts.log.pairs, solve(counts.model()).policy.weights)


def safely_improved(counts: Counts, behaviour: Floats, trusted: Flags) -> tuple[Floats, bool]:
    """Policy iteration under the constraint of Π≤b-SPIBB (Laroche et al., 2019), and if it settled.

    A pair that is not `trusted` never gets more probability than the behaviour gave it.
    Departure: a state either keeps the behaviour or takes one action, so a table can say which.
    """
    shown = counts.shares(behaviour * (counts.rows > 0))
    weights, settled = _iterate(counts, trusted, shown)
    return overlaid(counts.log.pairs, weights, shown, behaviour), settled


def _iterate(counts: Counts, trusted: Flags, first: Floats) -> tuple[Floats, bool]:
    """At γ = 1 a cycle that pays can trap the policy, run its values away, or lure it by turns."""
    rows, weights, tried = max(float(counts.rows.mean()), 1), first.copy(), set()
    evaluated = partial(Following.of, counts, fearful=True, tolerance=_ROUGHNESS / rows**0.5)
    now = evaluated(weights)
    targets, scale = now.targets, max(largest(now.values), largest(counts.reward))
    for turn in range(int(np.clip(rows, *_MOST_ROUNDS))):
        assumed = counts.usual_variance(targets)  # the last round's, which saves a pass
        floors = assumed, targets.rounding
        gains = _improve(turn, counts.sums, trusted, *floors, targets, now.values, weights)
        if gains <= _FEW_GAINS * len(now.values) and assumed <= 2 * counts.usual_variance(targets):
            return weights, not (weights != first)[now.dreaded.take(counts.log.pairs.state)].any()
        if (key := crc32(weights.data)) in tried and gains:
            break
        tried.add(key)
        now = evaluated(weights, now.values)
        if counts.gamma == 1 and now.values.max() > _RUNAWAY * rows * scale:
            break
    return weights, False


def overlaid(pairs: Pairs, weights: Floats, original: Floats, others: Floats) -> Floats:
    """The `weights` in the states where they depart from the `original`, and `others` elsewhere."""
    return np.where((pairs.total(weights != original) > 0).take(pairs.state), weights, others)


@kernel
def _improve(
    turn: int,
    sums: Sums,
    trusted: Flags,
    usual_variance: float,
    rounding: float,
    targets: Targets,
    values: Floats,
    weights: Floats,
) -> float:
    """Each state takes the action with the highest lower bound, if that gains a standard error.

    In later rounds the `values` take up each gain at once, so good news can cross many states in
    one. Returns the sum of the gains, in standard errors beyond the first.
    """
    q, variance, gains, size = targets.mean, targets.scatter, 0.0, len(sums.first) - 1
    for place in range(size):
        state = size - 1 - place if turn % 2 else place
        state_rows = fill_targets(state, sums, values, targets)
        imagined = (targets.state_scatter[state] + usual_variance) / max(state_rows, 1)
        best, highest = -1, -np.inf
        for pair in span(sums.first, state):
            rows, scatter = sums.rows[pair], targets.scatter[pair] + _IMAGINED_ROWS * imagined
            variance[pair] = scatter / ((rows - 1 + _IMAGINED_ROWS) * max(rows, 1))  # of its q
            bound = q[pair] - _PESSIMISM * math.sqrt(variance[pair])
            if trusted[pair] and bound > highest:
                best, highest = int(np.int64(pair)), bound
        gain = doubt = 0.0
        for pair in span(sums.first, state):
            shift = (pair == best) - weights[pair]
            gain, doubt = gain + shift * q[pair], doubt + shift**2 * variance[pair]
        needed = math.sqrt(doubt) + rounding
        if best >= 0 and gain > needed:
            gains += gain / needed - 1
            values[state] = q[best] if turn >= _FIRST_SPREAD else values[state]
            for pair in span(sums.first, state):
                weights[pair] = pair == best
    return gains
