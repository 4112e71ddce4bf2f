"""Choosing a policy from counts: safely, or greedily."""

import math

import numpy as np

from tdlab.core.arrays import Flags, Floats, Offsets
from tdlab.core.compilation import kernel
from tdlab.core.pairs import Pairs
from tdlab.core.policy import Policy
from tdlab.planning.equations import span
from tdlab.planning.solving import solve
from tdlab.problems.log import STATED_ROUNDING
from tdlab.training.fitting.counts import Counts
from tdlab.training.fitting.following import Following

_PESSIMISM = 3.0  # standard errors; the best of many actions is often just the luckiest
_IMAGINED_ROWS = 10  # with the state's variance, since a lucky action also looks steady
_DOWNWARD = 10.0  # the slope for worse actions; 1 for better, whose few rows may hide a rare loss
_MOST_ROUNDS = 50
_ROUGHNESS = 0.1  # of a typical pair's standard error: the tolerance of each round's values
_FEW_STATES = 0.005  # a round that changes no more than this share of them is the last


def logged_behaviour(counts: Counts) -> Floats:
    """Among the logged actions: as the log states it if that is one policy, or else counted."""
    stated = counts.log.stated_behaviour
    return counts.frequencies if stated is None else counts.shares(stated)


def greedy(counts: Counts) -> Policy:
    return Policy(counts.log.pairs, solve(counts.model()).policy.weights)


def safely_improved(counts: Counts, behaviour: Floats, trusted: Flags) -> Floats:
    """Policy iteration under the constraint of Π≤b-SPIBB (Laroche et al., 2019).

    A pair that is not `trusted` never gets more probability than the behaviour gave it.
    Departure: a state either keeps the behaviour or takes one action, so a table can say which.
    """
    pairs, shown = counts.log.pairs, counts.shares(behaviour * (counts.rows > 0))
    weights, values = shown.copy(), None
    tolerance = _ROUGHNESS / math.sqrt(max(counts.rows.mean(), 1))
    for _ in range(_MOST_ROUNDS):
        now = Following.of(counts, weights, values, fearful=True, tolerance=tolerance)
        values, variance = now.values, np.empty(len(pairs))
        of_state = now.state_scatter + now.usual_variance
        _variances(pairs.first, counts.rows, now.scatter, of_state, variance)
        changes = _improve(pairs.first, trusted, now.q, variance, _rounding(now.q), weights)
        if changes <= _FEW_STATES * len(pairs.states):
            break
    return overlaid(pairs, weights, shown, behaviour)


def overlaid(pairs: Pairs, weights: Floats, original: Floats, others: Floats) -> Floats:
    """The `weights` in the states where they depart from the `original`, and `others` elsewhere."""
    return np.where((pairs.total(weights != original) > 0).take(pairs.state), weights, others)


def leaning(behaviour: Floats, logged: Following, trusted: Flags) -> Floats:
    """A stand-in for the behaviour, tilted towards the actions that did better when `logged`.

    A few rows show a mix of actions poorly, and copying it is as likely to lose as to gain. So each
    probability is scaled by exp(slope · (q − the commonest action's q) / (σ √ the state's rows)),
    which fades as the counts grow sure. No action catches up with the commonest, and beside a
    `trusted` action no other gains at all. A mix that the log states in full needs no lean.
    """
    counts, pairs = logged.counts, logged.counts.log.pairs
    top, rows = pairs.highest(behaviour)[pairs.state], pairs.total(counts.rows)[pairs.state]
    lead = pairs.highest(np.where(behaviour == top, logged.q, -np.inf))[pairs.state]
    spread = math.sqrt(logged.usual_variance) + _rounding(logged.q) or 1.0
    ahead = (logged.q - lead) / (spread * np.sqrt(rows))
    scaled = behaviour * np.exp(np.clip(np.minimum(ahead, _DOWNWARD * ahead), -30, 30))
    leant = counts.shares(np.minimum(scaled, np.maximum(top - 0.5 / rows, behaviour)))
    supported = counts.shares(leant * trusted)
    excess = np.maximum(leant - behaviour, 0) * ~trusted * pairs.total(supported)[pairs.state]
    leant += supported * pairs.total(excess)[pairs.state] - excess
    return np.where(_is_stated_in_full(counts)[pairs.state], behaviour, leant)


def _is_stated_in_full(counts: Counts) -> Flags:
    log = counts.log
    if log.stated_behaviour is None:
        return np.zeros(len(log.states), bool)
    return log.pairs.total(log.stated_behaviour) >= 1 - STATED_ROUNDING


def _rounding(q: Floats) -> float:
    return 1e-10 * float(np.abs(q).max())


@kernel
def _variances(first: Offsets, rows: Floats, own: Floats, of_state: Floats, result: Floats) -> None:
    """Of each q, from the scatter of the pair's TD targets, shrunk towards that of its state's."""
    for state in range(len(first) - 1):
        state_rows = 0.0
        for pair in span(first, state):
            state_rows += rows[pair]
        for pair in span(first, state):
            scatter = own[pair] + _IMAGINED_ROWS * of_state[state] / max(state_rows, 1)
            result[pair] = scatter / ((rows[pair] - 1 + _IMAGINED_ROWS) * max(rows[pair], 1))


@kernel
def _improve(
    first: Offsets,
    trusted: Flags,
    q: Floats,
    variance: Floats,
    rounding: float,
    weights: Floats,
) -> int:
    """Each state takes the action with the highest lower bound, if that gains a standard error."""
    changes = 0
    for state in range(len(first) - 1):
        best, highest = -1, -np.inf
        for pair in span(first, state):
            bound = q[pair] - _PESSIMISM * math.sqrt(variance[pair])
            if trusted[pair] and bound > highest:
                best, highest = int(np.int64(pair)), bound
        gain = doubt = 0.0
        for pair in span(first, state):
            shift = (pair == best) - weights[pair]
            gain, doubt = gain + shift * q[pair], doubt + shift**2 * variance[pair]
        if best >= 0 and gain > math.sqrt(doubt) + rounding:
            changes += 1
            for pair in span(first, state):
                weights[pair] = pair == best
    return changes
