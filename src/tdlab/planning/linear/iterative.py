"""A chain's values and visits, to a loose tolerance that the caller chooses.

The method is BiCGSTAB. Its preconditioner is a Gauss-Seidel sweep if the chain mixes quickly, and
incomplete LU if not. A small chain, or one on which both fail, is solved exactly.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.jit.compilation import kernel
from tdlab.planning.equations import Equations, TransitionRows, span
from tdlab.planning.linear.bicgstab import Norm, Sweep, bicgstab, max_norm, sum_norm
from tdlab.planning.linear.incomplete_lu import IncompleteLU
from tdlab.planning.linear.systems import SMALL_SYSTEM
from tdlab.planning.optimum import optimum
from tdlab.planning.pace import NOISE
from tdlab.planning.tolerance import DEFAULT_TOLERANCE

_GAUSS_SEIDEL_STEPS = 100  # of BiCGSTAB; with more, incomplete LU is worth its cost
_INCOMPLETE_LU_STEPS = 600
_FEW_STATES = 0.001  # the share whose reward may be 0 just by chance


class IterativeSolver:
    """For a `chain` with one pair a state. Values, starts and visits have a last 0 for the end."""

    def __init__(self, chain: Equations, mixes_slowly: bool) -> None:
        self.chain = chain
        self._is_small = chain.end <= SMALL_SYSTEM
        self._tries_gauss_seidel = not (mixes_slowly or self._is_small)

    def values(self, reward: Floats, scale: float, tolerance: float, guess: Floats) -> Floats:
        """Values whose Bellman errors are within `tolerance` times the `scale` of the rewards.

        Among states with no reward, small errors can add up to more than the values themselves.
        If there are such states, each value is also right to `tolerance` times the largest.
        """
        rewarded = self.chain.with_rewards(reward, self.chain.slack)
        goal = max(tolerance * scale, 100 * NOISE * max_norm(reward))
        is_sparse = np.mean(np.abs(reward) < 1e-6 * scale) > _FEW_STATES
        values = self._iterated_values(rewarded.rows, guess, goal)
        while is_sparse and values is not None:
            allowed = tolerance * (size := max_norm(values))
            if goal <= allowed * (1 - rewarded.rows.gamma) or goal * self._horizon <= allowed:
                break
            goal = allowed / self._horizon / 2
            reachable = goal > NOISE * size
            values = self._iterated_values(rewarded.rows, values, goal) if reachable else None
        return optimum(rewarded, DEFAULT_TOLERANCE).values if values is None else values

    def visits(self, start: Floats, tolerance: float) -> Floats:
        """The discounted visits, d = start + γPᵀd, with residuals that sum to the `tolerance`."""
        rows, none = self.chain.rows, np.zeros(len(start))
        visits: Any = none.copy()

        def sweep(waiting: Floats, weight: float) -> Floats:
            """Its unknowns are the visits that go against the order, and wait for a next sweep."""
            passed: Floats = waiting + weight * start
            _push(rows, passed, passed, visits)
            return passed

        def residual(found: Floats, weight: float) -> Floats:
            arriving: Floats = weight * start - found
            _push(rows, found.copy(), arriving, visits)
            return arriving

        if (waiting := self._by_gauss_seidel(sweep, none, sum_norm, tolerance)) is not None:
            sweep(waiting, 1.0)
        else:
            visits = self._by_lu(residual, IncompleteLU.visits, none, sum_norm, tolerance)
        if visits is None:
            visits = _exact_visits(rows, start)
        if visits is None:
            visits = self._factors.visits(start)  # too few, but in about the right places
        return np.asarray(np.abs(visits))  # past about 1e16, rounding can change even the sign

    @cached_property
    def _horizon(self) -> float:
        """A bound on the mean discounted length of an episode, from any state."""
        size = self.chain.end
        steps = self.chain.with_rewards(np.ones(size), self.chain.slack).rows
        lengths = self._iterated_values(steps, np.zeros(size + 1), 0.5)
        return np.inf if lengths is None else 2 * float(lengths.max())

    @cached_property
    def _factors(self) -> IncompleteLU:
        return IncompleteLU.of(self.chain.rows)

    def _iterated_values(self, rows: TransitionRows, guess: Floats, goal: float) -> Floats | None:
        def sweep(values: Floats, weight: float) -> Floats:
            swept = values.copy()
            _pull(rows, weight, swept, swept)
            return swept

        def residual(values: Floats, weight: float) -> Floats:
            backed_up = np.zeros(len(values))
            _pull(rows, weight, values, backed_up)
            return backed_up - values

        if (values := self._by_gauss_seidel(sweep, guess, max_norm, goal)) is not None:
            return sweep(values, 1.0)
        return self._by_lu(residual, IncompleteLU.values, guess, max_norm, goal)

    def _by_gauss_seidel(
        self, sweep: Sweep, guess: Floats, norm: Norm, goal: float
    ) -> Floats | None:
        """The sweep's fixed point, or None. After one failure it is not tried again."""
        if self._tries_gauss_seidel:
            found, self._tries_gauss_seidel = bicgstab(
                sweep, guess, norm, goal, _GAUSS_SEIDEL_STEPS
            )
        return found if self._tries_gauss_seidel else None

    def _by_lu(
        self,
        residual: Sweep,
        solve: Callable[[IncompleteLU, Floats], Floats],
        guess: Floats,
        norm: Norm,
        goal: float,
    ) -> Floats | None:
        """Right preconditioning: find y such that guess + (LU)⁻¹y has no residual. Or None."""
        if self._is_small:
            return None
        left = residual(guess, 1.0)

        def sweep(y: Floats, weight: float) -> Floats:
            return y + residual(solve(self._factors, y), 0.0) + weight * left

        y, converged = bicgstab(sweep, left, norm, goal, _INCOMPLETE_LU_STEPS)
        return guess + solve(self._factors, y) if converged else None


def _exact_visits(rows: TransitionRows, start: Floats) -> Floats | None:
    """None if episodes last so long that the matrix is singular, to rounding."""
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import splu

    size = len(start) - 1
    entries = rows.probability, rows.target.view(np.int32), rows.first_outcome
    transposed = csc_array(entries, (size + 1, size))[:-1]
    matrix: Any = eye_array(size, format="csc") - rows.gamma * transposed
    try:
        return np.append(splu(matrix).solve(start[:-1]), 0.0)
    except RuntimeError:
        return None


@kernel
def _pull(rows: TransitionRows, weight: float, values: Floats, backed_up: Floats) -> None:
    """backed_up = weight · r + γP · values. It is a Gauss-Seidel sweep if the arrays are one."""
    for state in range(len(rows.reward)):
        later = 0.0
        for outcome in span(rows.first_outcome, state):
            later += rows.probability[outcome] * values[rows.target[outcome]]
        backed_up[state] = weight * rows.reward[state] + rows.gamma * later


@kernel
def _push(rows: TransitionRows, waiting: Floats, arriving: Floats, visits: Floats) -> None:
    """The transpose: each state, from the last, counts its waiting visits and passes them on."""
    for state in range(len(rows.reward) - 1, -1, -1):
        visits[state], waiting[state] = waiting[state], 0.0
        going = rows.gamma * visits[state]
        for outcome in span(rows.first_outcome, state):
            arriving[rows.target[outcome]] += rows.probability[outcome] * going
    arriving[-1] = 0.0
