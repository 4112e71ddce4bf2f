"""Choosing a policy from counts: safely, or greedily."""

import numpy as np

from tdlab.core.arrays import Flags, Floats, Offsets
from tdlab.core.policy import Policy
from tdlab.planning.solving import solve
from tdlab.training.fitting.counts import Counts
from tdlab.training.fitting.following import Following

_STANDARD_ERRORS = 1.0
_MOST_ROUNDS = 50


def logged_behaviour(counts: Counts) -> Floats:
    """Among the logged actions: as the log states it if it never varies, or else counted."""
    log, pair = counts.log, counts.log.grouping.pair
    if log.probability is not None:
        stated = np.empty(len(log.pairs))
        stated[pair] = log.probability
        if (stated[pair] == log.probability).all():
            return counts.shares(stated)
    return counts.shares(counts.rows)


def greedy(counts: Counts) -> Policy:
    return Policy(counts.log.pairs, solve(counts.model()).policy.weights)


def safely_improved(counts: Counts, behaviour: Floats, trusted: Flags) -> Floats:
    """Policy iteration under the constraint of Π≤b-SPIBB (Laroche et al., 2019).

    A pair that is not `trusted` never gets more probability than the behaviour gave it.
    Departure: an action also keeps its probability unless the best is better by a standard error.
    """
    pairs, weights = counts.log.pairs, behaviour
    for _ in range(_MOST_ROUNDS):
        chain = Following.of(counts, counts.shares(weights * (counts.rows > 0)), fearful=True)
        q = chain.q
        scatter = counts.scatter(chain.values, q) + chain.usual_variance
        error = np.sqrt(scatter) / np.maximum(counts.rows, 1)
        best = _first_best(counts, np.where(trusted, q - _STANDARD_ERRORS * error, -np.inf))
        margin = _STANDARD_ERRORS * np.hypot(error, error[best]) + 1e-10 * np.abs(q).max()
        beaten = trusted[best] & (counts.rows > 0) & (q[best] - q > margin) & (weights > 0)
        if not beaten.any():
            break
        gained = np.bincount(best[beaten], weights[beaten], len(pairs))
        weights = counts.shares(weights * ~beaten + gained)
    return weights


def _first_best(counts: Counts, scores: Floats) -> Offsets:
    """For each pair, the pair of its state that scores highest."""
    pairs = counts.log.pairs
    tops = np.flatnonzero(scores == pairs.highest(scores)[pairs.state])
    return tops[np.searchsorted(tops, pairs.first[pairs.state])]
