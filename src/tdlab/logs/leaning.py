"""A stand-in for the behaviour, in the states where the policy does not depart from it."""

import math

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.logs.counts import Counts
from tdlab.logs.following import Following
from tdlab.logs.log import STATED_ROUNDING

_DOWNWARD = 10.0  # the slope for worse actions; 1 for better, whose few rows may hide a rare loss


def logged_behaviour(counts: Counts) -> Floats:
    """Among the logged actions: as the log states it if that is one policy, or else counted."""
    stated = counts.log.stated_behaviour
    return counts.frequencies if stated is None else counts.shares(stated)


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
    spread = math.sqrt(logged.usual_variance) + logged.targets.rounding or 1.0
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
