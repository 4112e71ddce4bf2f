"""One policy's gain and bias, with proven bounds.

Let ρ = r + P h - h - g be the residual of an estimate. The stationary distribution averages
P h - h to 0, so a recurrent class's gain is wrong by at most the largest |ρ| in it. The bias adds
up residuals until the chain reaches a root, so it is wrong by at most twice |ρ| times that wait,
plus the error in the constant that makes it average to 0.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.planning.average.poisson import ByLinearSolves, BySweeps, PoissonSolver, ProvenGain
from tdlab.planning.average.process import Process
from tdlab.planning.average.relative import TooSlowError
from tdlab.planning.backups import advantages
from tdlab.planning.equations import EPSILON
from tdlab.planning.tolerance import largest

FEW_STATES = 200  # a linear solve then costs less than sweeping
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class LongRun:
    """A policy's gain and bias, and bounds on their errors."""

    gain: Floats
    gain_bound: float
    bias: Floats  # with a last entry for the end, as all the solver's values have
    bias_bound: float
    terms: list[Floats]  # their sum solves the Poisson equation to more digits than `bias` holds
    residual: Floats  # a bound on that sum's residual, for each state
    swept: bool  # whether sweeps were fast enough


class _Solved(NamedTuple):
    proven: ProvenGain
    terms: list[Floats]
    residual: Floats


def long_run(
    chain: Process, accuracy: float, guess: Floats | None = None, *, try_sweeps: bool = True
) -> LongRun:
    """The gain and the bias of a chain, each to within `accuracy` if rounding permits."""
    with np.errstate(all="ignore"):  # overflow fails the proofs
        if try_sweeps and chain.equations.end > FEW_STATES:
            with suppress(TooSlowError):
                return _long_run(BySweeps(chain), chain, accuracy, guess)
        return _long_run(ByLinearSolves(chain), chain, accuracy, None)


def _long_run(
    solver: PoissonSolver, chain: Process, accuracy: float, guess: Floats | None
) -> LongRun:
    wait = solver.longest_wait
    goal = accuracy / (3 * wait * (1 + chain.moves_per_step))
    (gain, class_error, mixing_error), terms, residual = _solved(solver, chain, goal, guess)
    if class_error > max(accuracy, 1e-13 * largest(gain)) and np.isfinite(residual).all():
        # Residuals can be large in states that are seldom visited, so average them too.
        mean = _solved(solver, chain.with_rewards(residual.copy()), accuracy / 8, None).proven
        class_error = min(class_error, float(mean.gain.max()) + mean.bound)
    gain_bound = class_error + mixing_error
    relative = np.sum(terms, axis=0)
    # The long-run mean of these values is the gain of a chain that pays them.
    recurring = chain.with_rewards(
        np.nan_to_num(relative[:-1], posinf=0, neginf=0) * chain.duration
    )
    centre = _solved(solver, recurring, accuracy / (4 * chain.moves_per_step), None).proven
    offset, offset_bound = centre.gain, centre.bound
    bias = relative - np.append(offset, 0.0)
    if offset.min() < offset.max():
        terms = [*terms, -np.append(offset, 0.0)]
    rounding = 4 * _ROUNDS * EPSILON * largest(relative)
    bound = 2 * wait * (float(residual.max()) + gain_bound) + offset_bound + rounding
    bound = bound if bound >= 0 else math.inf
    return LongRun(gain, gain_bound, bias, bound, terms, residual, isinstance(solver, BySweeps))


def _solved(solver: PoissonSolver, chain: Process, goal: float, guess: Floats | None) -> _Solved:
    """Solve the Poisson equation, and then solve for the residual while that helps."""
    left, gain, residual = chain.equations, np.zeros(chain.equations.end), None
    terms: list[Floats] = []
    for _ in range(_ROUNDS):
        change, term = solver(left.rows.reward - gain * chain.duration, goal, guess)
        left, guess = advantages(left, term)[0], None
        error = np.abs(left.rows.reward - (gain + change) * chain.duration)
        rounding = left.slack + EPSILON * np.abs(gain + change)
        if residual is not None and not (error + rounding).max() < residual.max():
            break
        gain, residual = gain + change, error + rounding
        terms.append(term)
        if (error <= np.maximum(goal, rounding)).all():
            break
    assert residual is not None
    proven = solver.proven_gain(chain, gain, residual)
    return _Solved(proven, terms, residual + np.abs(proven.gain - gain))
