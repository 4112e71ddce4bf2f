"""Proving how far values can be from the truth, however they were found.

Let A(s, a) = q(s, a) - v(s), with v the values in hand. If some w satisfies

    w(s) > A(s, a) + γ Σ p w(s')       for every pair, and
    w(s) > |A(s, a)| + γ Σ p w(s')     for the policy's pairs,

then no policy earns more than v + w, and this one earns at least v - w. Both inequalities are
checked with every rounding counted against them. A constant w = max |A| / (1 - γ) always serves
when γ < 1. Otherwise w is itself the solution of an MDP, whose rewards are the A.
"""

import math

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.planning.approximation import Approximator
from tdlab.planning.backups import advantages
from tdlab.planning.equations import EPSILON, Equations

_LEAST_MARGIN = 1e-305  # clear of underflow


def excess(gains: Equations, choice: Offsets) -> Floats:
    """The most that each pair's term in the inequalities can be, given the advantages `gains`."""
    terms = gains.rows.reward.copy()
    terms[choice] = np.abs(terms[choice])
    terms += gains.slack
    return terms


def discounted_bound(terms: Floats, gamma: float) -> float:
    largest = float(terms.max())
    return largest / (1 - gamma) * (1 + 4 * EPSILON) if gamma < 1 and largest >= 0 else math.inf


def solved_bound(
    approximate: Approximator, terms: Floats, choice: Offsets, wanted: float, attempts: int
) -> float:
    """The least bound found by solving for w; infinite if none passes the check.

    A margin added to the terms lets a rough solution pass. Each attempt narrows it.
    """
    errors = approximate.equations.paying(terms, EPSILON * np.abs(terms))
    bound, largest = math.inf, float(terms.max())
    for attempt in range(attempts if math.isfinite(largest) else 0):
        margin = max(largest * 1e-4**attempt, _LEAST_MARGIN)
        problem = errors.paying(terms + margin, errors.slack)
        w, _ = approximate(problem, margin / 2, policy=choice, ceiling=margin / EPSILON)
        check, _ = advantages(errors, w)
        if (check.rows.reward + check.slack <= 0).all():
            before, bound = bound, min(bound, float(w.max()))
            if bound <= wanted or bound > before / 2:
                break
    return bound
