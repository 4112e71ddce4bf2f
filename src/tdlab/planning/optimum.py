"""The automatic method: approximate, prove a bound, and correct until the bound is met."""

import math
from dataclasses import dataclass

import numpy as np

from tdlab.core.arrays import Floats, Offsets
from tdlab.core.errors import Error
from tdlab.planning.approximation import Approximator
from tdlab.planning.backups import advantages
from tdlab.planning.bounds import discounted_bound, excess, solved_bound
from tdlab.planning.equations import EPSILON, Equations
from tdlab.planning.graphs import proper

DEFAULT_TOLERANCE = 1e-6
_ROUNDS = 3
_CHEAP = 100_000  # outcomes; below this, five more digits cost next to nothing
_LAST_DIGITS = 1e-14  # no tolerance asks for more than this, relative to the largest value


@dataclass(frozen=True, eq=False)
class Answer:
    """Values, and a policy whose own values and the optimal ones are both within `bound`."""

    values: Floats
    choice: Offsets
    bound: float
    iterations: int


def largest(values: Floats) -> float:
    """The greatest magnitude that is finite."""
    return float(np.abs(values).max(initial=0.0, where=np.isfinite(values)))


def wanted_bound(tolerance: float, values: Floats) -> float:
    """The tolerance, tighter where all values are tiny, and looser where they are huge."""
    scale = largest(values)
    return max(tolerance * min(scale, 1.0) if scale else 1e-290, _LAST_DIGITS * scale)


def optimum(equations: Equations, tolerance: float, guess: Floats | None = None) -> Answer:
    """Solve equations in which, at γ = 1, every policy either ends or loses without limit."""
    approximate, gamma = Approximator(equations), equations.rows.gamma
    best: Answer | None = None
    values, gains = np.zeros(equations.end + 1), equations
    with np.errstate(all="ignore"):  # overflow and singular matrices fail the proof
        residual, start = _first_goal(equations, tolerance)
        step = approximate(equations, residual, start) if guess is None else guess
        for last in [False] * (_ROUNDS - 1) + [True]:
            values = values + step
            gains, choice = advantages(gains, step)
            choice = proper(equations, choice)
            terms, wanted = excess(gains, choice), wanted_bound(tolerance, values)
            bound = discounted_bound(terms, gamma)
            if bound > wanted and (gamma == 1 or last):
                bound = min(bound, solved_bound(approximate, terms, wanted, 3 if last else 1))
            bound += _ROUNDS * EPSILON * largest(values)  # the steps were added in floats
            if best is None or bound < best.bound:
                best = Answer(values, choice, bound, approximate.iterations)
            if bound <= wanted or last or not np.isfinite(values).all():
                break
            step = approximate(gains, float(terms.max()) * wanted / bound / 16)
    assert best is not None
    check_finite(best.values)
    return best


def _first_goal(equations: Equations, tolerance: float) -> tuple[float, float]:
    """The residual that will probably do, and a pessimistic value to sweep from.

    From a low start, a state prefers the neighbours that have been updated: those nearer the goal.
    """
    first, _, target, _, reward, gamma = equations.rows
    immediate = np.maximum.reduceat(reward, first[:-1])
    scale = min(1.0, largest(immediate) or largest(reward))
    residual = tolerance * scale * (1 - gamma or 1e-4) / 2
    steps = min(1 / (1 - gamma) if gamma < 1 else math.inf, equations.end)
    start = min(float(immediate.min()), 0.0) * steps
    return residual * (1e-5 if len(target) < _CHEAP else 1), start


def check_finite(values: Floats) -> None:
    if not np.isfinite(values).all():
        raise Error(
            "The values are beyond floating point: the rewards are too large, or episodes too "
            "long. Scale the rewards down, or use a smaller gamma."
        )
