"""Choosing a policy from counts: safely, or greedily."""

import numpy as np

from tdlab.core.arrays import Flags, Floats, Offsets
from tdlab.core.policy import Policy
from tdlab.planning.solving import solve
from tdlab.training.fitting.counts import Counts
from tdlab.training.fitting.following import Following

_PESSIMISM = 3.0  # standard errors; the best of many actions is often just the luckiest
_IMAGINED_ROWS = 10  # with the state's variance, since a lucky action also looks steady
_MOST_TOTAL = 1.05  # of a state's stated probabilities, which may have been rounded
_MOST_ROUNDS = 50
_FEW_STATES = 0.002  # a round that changes no more than this share of them is the last


def logged_behaviour(counts: Counts) -> Floats:
    """Among the logged actions: as the log states it if that is one policy, or else counted."""
    log, pair = counts.log, counts.log.grouping.pair
    if log.probability is not None:
        stated = np.empty(len(log.pairs))
        stated[pair] = log.probability
        if (stated[pair] == log.probability).all() and log.pairs.total(stated).max() <= _MOST_TOTAL:
            return counts.shares(stated)
    return counts.shares(counts.rows)


def greedy(counts: Counts) -> Policy:
    return Policy(counts.log.pairs, solve(counts.model()).policy.weights)


def safely_improved(counts: Counts, behaviour: Floats, trusted: Flags) -> Floats:
    """Policy iteration under the constraint of Π≤b-SPIBB (Laroche et al., 2019).

    A pair that is not `trusted` never gets more probability than the behaviour gave it.
    Departure: a state either keeps the behaviour or takes one action, so a table can say which.
    That is the action with the highest lower bound, if it gains more than a standard error.
    """
    pairs, weights = counts.log.pairs, behaviour
    for _ in range(_MOST_ROUNDS):
        chain = Following.of(counts, counts.shares(weights * (counts.rows > 0)), fearful=True)
        q, variance = chain.q, _variance_of_q(chain)
        best = _first_best(counts, np.where(trusted, q - _PESSIMISM * np.sqrt(variance), -np.inf))
        chosen = (best == np.arange(len(pairs))) & trusted
        shift = (chosen - chain.weights) * trusted[best]
        margin = np.sqrt(pairs.total(shift**2 * variance)) + 1e-10 * np.abs(q).max()
        gains = pairs.total(shift * q) > margin
        weights = np.where(gains[pairs.state], chosen, weights)
        if gains.mean() <= _FEW_STATES:
            break
    return weights


def _variance_of_q(chain: Following) -> Floats:
    """From the scatter of each pair's TD targets, shrunk towards that of its state's."""
    pairs, rows = chain.counts.log.pairs, chain.counts.rows
    of_state = (chain.state_scatter + chain.usual_variance) / np.maximum(pairs.total(rows), 1)
    scatter = chain.scatter + _IMAGINED_ROWS * of_state[pairs.state]
    return scatter / (rows - 1 + _IMAGINED_ROWS) / np.maximum(rows, 1)


def _first_best(counts: Counts, scores: Floats) -> Offsets:
    """For each pair, the pair of its state that scores highest."""
    pairs = counts.log.pairs
    tops = np.flatnonzero(scores == pairs.highest(scores)[pairs.state])
    return tops[np.searchsorted(tops, pairs.first[pairs.state])]
