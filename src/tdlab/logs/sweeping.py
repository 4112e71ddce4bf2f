"""A chain's values and visits, only as exactly as a log's noise makes worthwhile.

Gauss-Seidel sweeps serve a chain that mixes quickly, and a rough elimination one that does not.
A small chain, or one that defeats both, is solved exactly.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.jit.compilation import kernel
from tdlab.planning.equations import Equations, Rows, span
from tdlab.planning.linear.krylov import Sweep, settle
from tdlab.planning.linear.rough_elimination import RoughElimination
from tdlab.planning.linear.systems import SMALL_SYSTEM
from tdlab.planning.optimum import optimum
from tdlab.planning.pace import NOISE
from tdlab.planning.tolerance import DEFAULT_TOLERANCE

_PATIENCE = 100  # steps of BiCGSTAB, before the rough elimination is worth its cost
_LAST_PATIENCE = 600
_FEW_STATES = 0.001  # the share that may pay nothing just by chance


class Sweeper:
    """For `equations` with one row a state. Values and starts have a last 0 for the end."""

    def __init__(self, equations: Equations, mixes_slowly: bool) -> None:
        self._equations = equations
        self._sweeps_serve = False if mixes_slowly else None  # or else the first problem tells
        self._elimination: RoughElimination | None = None
        self._longest: float | None = None

    def values(self, reward: Floats, scale: float, tolerance: float, begin: Floats) -> Floats:
        """No step errs by over `tolerance` of the `scale` of the rewards.

        Small errors can add up unseen among states that pay nothing. Where there are such states,
        no value errs by over `tolerance` of the largest either.
        """
        paying = self._equations.paying(reward, self._equations.slack)
        goal = max(tolerance * scale, 100 * NOISE * _most(reward))
        unpaid = np.mean(np.abs(reward) < 1e-6 * scale) > _FEW_STATES
        values = self._iterated_values(paying.rows, begin, goal)
        while unpaid and values is not None:
            allowed = tolerance * (size := _most(values))
            if goal <= allowed * (1 - paying.rows.gamma) or goal * self._horizon() <= allowed:
                break
            goal = allowed / self._horizon() / 2
            reachable = goal > NOISE * size
            values = self._iterated_values(paying.rows, values, goal) if reachable else None
        return optimum(paying, DEFAULT_TOLERANCE).values if values is None else values

    def visits(self, start: Floats, tolerance: float) -> Floats:
        """d = start + γPᵀd, with the later steps of at most a share `tolerance` misplaced."""
        rows, (visits, none) = self._equations.rows, np.zeros((2, len(start)))

        def sweep(waiting: Floats, started: float) -> Floats:
            passed: Floats = waiting + started * start
            _push(rows, passed, passed, visits)
            return passed

        def errors(found: Floats, started: float) -> Floats:
            arriving: Floats = started * start - found
            _push(rows, found.copy(), arriving, visits)
            return arriving

        if not self._iterate(visits, none, sweep, errors, RoughElimination.visits, _sum, tolerance):
            visits = _exact_visits(rows, start[:-1])
        return np.abs(visits)  # past about 1e16 even the sign is lost, and all that counts is size

    def _horizon(self) -> float:
        """At least the discounted steps that an episode lasts on average, from any state."""
        if self._longest is None:
            size = self._equations.end
            steps = self._equations.paying(np.ones(size), self._equations.slack).rows
            found = self._iterated_values(steps, np.zeros(size + 1), 0.5)
            self._longest = np.inf if found is None else 2 * float(found.max())
        return self._longest

    def _iterated_values(self, rows: Rows, begin: Floats, goal: float) -> Floats | None:
        values = begin.copy()

        def sweep(found: Floats, paid: float) -> Floats:
            values[:] = found
            _pull(rows, paid, values, values)
            return values

        def errors(found: Floats, paid: float) -> Floats:
            _pull(rows, paid, found, values)
            return values - found

        met = self._iterate(values, begin, sweep, errors, RoughElimination.values, _most, goal)
        return values if met else None

    def _iterate(
        self,
        answer: Floats,
        begin: Floats,
        sweep: Sweep,
        errors: Sweep,
        roughly: Callable[[RoughElimination, Floats], Floats],
        size: Callable[[Floats], Any],
        goal: float,
    ) -> bool:
        """Whether the `answer`, which each `sweep` overwrites, now has `errors` within the goal."""
        if self._equations.end <= SMALL_SYSTEM:
            return False
        met = self._sweeps_serve is not False and settle(sweep, begin, size, goal, _PATIENCE)
        if self._sweeps_serve is None:  # later problems may come from two threads, in any order
            self._sweeps_serve = met
        if met:
            return True
        elimination = self._elimination or RoughElimination.of(self._equations.rows)
        self._elimination, owed = elimination, errors(begin, 1.0)

        def corrected(source: Floats, owing: float) -> Floats:
            """Its fixed point is the rewards, or starts, whose rough solution mends `begin`."""
            correction = roughly(elimination, source)
            left = errors(correction, 0.0) + owing * owed
            np.add(begin, correction, out=answer)
            return source + left

        return settle(corrected, owed, size, goal, _LAST_PATIENCE)


def _most(errors: Floats) -> Any:
    return np.abs(errors).max()


def _sum(errors: Floats) -> Any:
    return np.abs(errors).sum()


def _exact_visits(rows: Rows, start: Floats) -> Any:
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import spsolve

    entries = rows.probability, rows.target.view(np.int32), rows.first_outcome
    back = csc_array(entries, (len(start) + 1, len(start)))[:-1]
    return spsolve(eye_array(len(start), format="csc") - rows.gamma * back, start)


@kernel
def _pull(rows: Rows, paid: float, values: Floats, backed_up: Floats) -> None:
    """A Gauss-Seidel sweep if the two arrays are one."""
    for state in range(len(rows.reward)):
        later = 0.0
        for outcome in span(rows.first_outcome, state):
            later += rows.probability[outcome] * values[rows.target[outcome]]
        backed_up[state] = paid * rows.reward[state] + rows.gamma * later


@kernel
def _push(rows: Rows, waiting: Floats, arriving: Floats, visits: Floats) -> None:
    """From the last, each state passes on the visits that wait there, maybe in the same array."""
    for state in range(len(rows.reward) - 1, -1, -1):
        visits[state], waiting[state] = waiting[state], 0.0
        going = rows.gamma * visits[state]
        for outcome in span(rows.first_outcome, state):
            arriving[rows.target[outcome]] += rows.probability[outcome] * going
    arriving[-1] = 0.0
