"""Approximate, prove a bound, and correct until the bound is met."""

import math
from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.planning.approximation import Approximator
from tdlab.planning.backups import advantages
from tdlab.planning.bounds import discounted_bound, excess, solved_bound
from tdlab.planning.equations import EPSILON, Equations
from tdlab.planning.graphs import proper
from tdlab.planning.tolerance import aim, first_aim, largest, wanted_bound

_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Answer:
    """Values, and a policy whose own values and the optimal ones are both within `bound`."""

    values: Floats
    choice: Offsets
    bound: float
    iterations: int


def refined(equations: Equations, tolerance: float, guess: Floats | None = None) -> Answer:
    """The best of a few rounds. Each solves for the error that the round before has left."""
    approximate, gamma = Approximator(equations), equations.rows.gamma
    values, residuals, rounding = np.zeros(equations.end + 1), equations, 0.0
    answers = []
    if guess is None:
        step, choice = approximate(equations, *_first_goal(equations, tolerance))
    else:
        step, choice = guess, None
    for round_ in range(1, _ROUNDS + 1):
        values, last = values + step, round_ == _ROUNDS
        size = largest(values)
        rounding += EPSILON * size
        residuals, greedy = advantages(residuals, step)
        choice = proper(equations, greedy) if choice is None else choice
        terms, wanted = excess(residuals, choice), wanted_bound(tolerance, size)
        bound = discounted_bound(terms, gamma)
        if bound > wanted and (gamma == 1 or last):
            bound = min(bound, solved_bound(approximate, terms, choice, wanted, 3 if last else 1))
        bound += rounding
        answers.append(Answer(values, choice, bound, approximate.iterations))
        ideal = aim(tolerance, size)  # tried once, in case only a few values are huge
        if bound <= (wanted if round_ > 1 else ideal) or last or not np.isfinite(values).all():
            break
        step, choice = approximate(
            residuals, float(terms.max()) * ideal / bound / 16, policy=choice
        )
    least = min(answer.bound for answer in answers)
    return next(answer for answer in reversed(answers) if answer.bound <= 4 * least)


def _first_goal(equations: Equations, tolerance: float) -> tuple[float, float]:
    """The residual that will probably do, and a pessimistic value to sweep from.

    From a low start, a state prefers the neighbours that have been updated: those nearer the goal.
    """
    gamma, immediate = equations.rows.gamma, equations.best_reward
    residual = first_aim(equations, tolerance) * (1 - gamma or 1e-4) / 2
    steps = min(1 / (1 - gamma) if gamma < 1 else math.inf, equations.end)
    start = min(float(immediate.min()), 0.0) * steps
    return residual, start
