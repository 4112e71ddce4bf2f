"""The automatic method, with two fallbacks for episodes that are extremely long.

The proof in `bounds.py` multiplies rounding errors by an episode's length, so it fails past about
1e14 steps. Even a walk of a hundred states lasts longer, if it must go against a drift.
"""

import math
from dataclasses import replace

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.planning.approximation import Approximator, first_policy
from tdlab.planning.equations import EPSILON, Equations
from tdlab.planning.linear.systems import SparseSystem
from tdlab.planning.refinement import Answer, refined
from tdlab.planning.tolerance import check_finite, largest, wanted_bound

_MOST_CELLS = 200_000_000
LONGEST_EPISODE = 1e290  # past this, underflow could matter


def optimum(equations: Equations, tolerance: float, guess: Floats | None = None) -> Answer:
    """Solve equations in which, at γ = 1, every policy either ends or loses without limit."""
    with np.errstate(all="ignore"):  # overflow and singular matrices fail the proofs
        answer = _best_effort(equations, tolerance, guess)
    check_finite(answer.values)
    return answer


def _best_effort(equations: Equations, tolerance: float, guess: Floats | None = None) -> Answer:
    answer = refined(equations, tolerance, guess)
    size = largest(answer.values)
    if answer.bound <= max(wanted_bound(tolerance, size), 1e-10 * size):
        return answer
    other = (
        _eliminated(equations) if equations.is_chain else _merging_plateaus(equations, tolerance)
    )
    if other is None or other.bound > answer.bound:
        return answer
    return replace(other, iterations=answer.iterations + other.iterations)


def _eliminated(chain: Equations) -> Answer | None:
    """A chain's values by GTH elimination, whose error bound does not grow with episode length."""
    elimination, solver = SparseSystem(chain).banded()
    if elimination.cells > _MOST_CELLS:
        return None
    reward, share = chain.rows.reward, elimination.relative_error
    bound = float(solver(share * np.abs(reward) + chain.slack).max()) * (1 + 2 * share)
    if not (solver(np.ones(chain.end)).max() < LONGEST_EPISODE and share < 0.01 and bound >= 0):
        bound = math.inf
    return Answer(np.append(solver(reward), 0.0), np.arange(chain.end), bound, 1)


def _merging_plateaus(equations: Equations, tolerance: float) -> Answer | None:
    """For plateaus: sets of states whose values agree to the last digit.

    Tied actions can wander on a plateau almost for ever, which defeats the usual proof. Instead,
    evaluate a policy that heads for the end, as a lower bound. For an upper bound, merge each
    plateau into one state, as if moving within it were free. That removes the wandering.
    """
    if equations.rows.gamma < 1:
        return None
    approximate, tight = Approximator(equations), tolerance / 8
    margin = 1e-13 * largest(equations.rows.reward)
    _, choice = approximate.iterate_policies(equations, first_policy(equations), margin)
    lower = _best_effort(equations.following(choice), tight)
    if not np.isfinite(lower.values).all():
        return None
    values = lower.values[:-1]
    order = np.argsort(values)
    begins = np.append(True, np.diff(values[order]) > 1e-11 * largest(values))
    merged = np.full(equations.end + 1, equations.end, np.uint32)
    merged[order] = order[begins][np.cumsum(begins) - 1]
    owners, after = merged[equations.owner], merged[equations.rows.target]
    within = (equations.per_pair(np.minimum, after) == owners) & (equations.rows.reward <= 0)
    pairs = np.flatnonzero(~(within & (equations.per_pair(np.maximum, after) == owners)))
    upper = refined(equations.regrouped(pairs, owners[pairs], merged)[0], tight)
    gap = float(np.abs(upper.values[merged] - lower.values).max())
    bound = (gap + upper.bound + lower.bound) * (1 + 4 * EPSILON)
    return Answer(lower.values, choice, bound if bound >= 0 else math.inf, approximate.iterations)
