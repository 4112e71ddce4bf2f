"""Proving how far values can be from the truth, however they were found.

Let A(s, a) = q(s, a) - v(s), with v the values in hand. If some w satisfies

    w(s) > A(s, a) + γ Σ p w(s')       for every pair, and
    w(s) > |A(s, a)| + γ Σ p w(s')     for the policy's pairs,

then no policy earns more than v + w, and this one earns at least v - w. Both inequalities are
checked with the worst case of every rounding error. A constant w = max |A| / (1 - γ) always serves
when γ < 1. Otherwise w is itself the solution of an MDP, whose rewards are the A.
"""

import math

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.planning.approximation import Approximator
from tdlab.planning.backups import advantages
from tdlab.planning.equations import EPSILON, Equations

_LEAST_MARGIN = 1e-305  # clear of underflow


def excess(residuals: Equations, choice: Offsets) -> Floats:
    """An upper bound on each pair's term in the inequalities, given its advantage as a reward."""
    terms = residuals.rows.reward.copy()
    terms[choice] = np.abs(terms[choice])
    terms += residuals.slack
    return terms


def discounted_bound(terms: Floats, gamma: float) -> float:
    largest = float(terms.max())
    return largest / (1 - gamma) * (1 + 4 * EPSILON) if gamma < 1 and largest >= 0 else math.inf


def solved_bound(
    approximate: Approximator, terms: Floats, choice: Offsets, wanted: float, attempts: int
) -> float:
    """The least bound found by solving for w; infinite if none passes the check.

    Adding a margin to the terms lets an inexact w pass the check. Each attempt uses a smaller one.
    """
    errors = approximate.equations.with_rewards(terms, EPSILON * np.abs(terms))
    bound, largest = math.inf, float(terms.max())
    for attempt in range(attempts if math.isfinite(largest) else 0):
        margin = max(largest * 1e-4**attempt, _LEAST_MARGIN)
        problem = errors.with_rewards(terms + margin, errors.slack)
        w, _ = approximate(problem, margin / 2, policy=choice, ceiling=margin / EPSILON)
        check, _ = advantages(errors, w)
        if (check.rows.reward + check.slack <= 0).all():
            before, bound = bound, min(bound, float(w.max()))
            if bound <= wanted or bound > before / 2:
                break
    return bound
