"""The automatic method, with its last resorts for episodes that last astronomically long.

The proof in `bounds.py` multiplies rounding by an episode's length, so it fails past about 1e14
steps. A walk of a hundred states against a drift lasts longer.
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
_LONGEST_EPISODE = 1e290  # past this, underflow could matter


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
    other = _eliminated(equations) if equations.is_chain else _flattened(equations, tolerance)
    if other is None or other.bound > answer.bound:
        return answer
    return replace(other, iterations=answer.iterations + other.iterations)


def _eliminated(chain: Equations) -> Answer | None:
    """A chain's values by the elimination whose accuracy is known beforehand."""
    elimination, solver = SparseSystem(chain).banded()
    if elimination.cells > _MOST_CELLS:
        return None
    reward, share = chain.rows.reward, elimination.relative_error
    bound = float(solver(share * np.abs(reward) + chain.slack).max()) * (1 + 2 * share)
    if not (solver(np.ones(chain.end)).max() < _LONGEST_EPISODE and share < 0.01 and bound >= 0):
        bound = math.inf
    return Answer(np.append(solver(reward), 0.0), np.arange(chain.end), bound, 1)


def _flattened(equations: Equations, tolerance: float) -> Answer | None:
    """For plateaus, where values agree to the last digit and tied actions can dawdle for aeons.

    A brisk policy gives a lower bound. Merging each plateau into one state, as if moving within it
    were free, can only raise the values, so it gives an upper bound, and nothing is left to dawdle.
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
    home = np.full(equations.end + 1, equations.end, np.uint32)
    home[order] = order[begins][np.cumsum(begins) - 1]
    owners, after = home[equations.owner], home[equations.rows.target]
    within = (equations.per_pair(np.minimum, after) == owners) & (equations.rows.reward <= 0)
    pairs = np.flatnonzero(~(within & (equations.per_pair(np.maximum, after) == owners)))
    upper = refined(equations.regrouped(pairs, owners[pairs], home)[0], tight)
    gap = float(np.abs(upper.values[home] - lower.values).max())
    bound = (gap + upper.bound + lower.bound) * (1 + 4 * EPSILON)
    return Answer(lower.values, choice, bound if bound >= 0 else math.inf, approximate.iterations)
