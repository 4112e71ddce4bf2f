"""A policy's moves in a counted model, with values and visits as exact as a log warrants.

Gauss-Seidel sweeps serve a chain that mixes quickly, and a rough elimination one that does not.
A small chain, or one that defeats both, is solved exactly.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.core.arrays import Flags, Floats, Offsets, frozen, offsets_of
from tdlab.core.compilation import kernel
from tdlab.core.starts import ROUNDING
from tdlab.planning.equations import Equations, Rows, span
from tdlab.planning.graphs import NEVER, search
from tdlab.planning.linear import SMALL_SYSTEM
from tdlab.planning.optimum import optimum
from tdlab.planning.tolerance import DEFAULT_TOLERANCE
from tdlab.planning.work import WorkMeter
from tdlab.training.fitting.counts import Counts, Sums
from tdlab.training.fitting.krylov import Sweep, settle
from tdlab.training.fitting.ordering import Ordering
from tdlab.training.fitting.rough_elimination import Moves, RoughElimination

_PATIENCE = 100  # steps of BiCGSTAB, before the rough elimination is worth its cost
_LAST_PATIENCE = 600


class Chain:
    """The episode stops in a state with whatever probability its `weights` leave over.

    Inside, states are in the log's `Ordering`, and arrays have a last entry for the end.
    """

    def __init__(self, counts: Counts, weights: Floats) -> None:
        self._order, size = counts.ordering, len(counts.log.states)
        self.earned, self.stopping, moves = np.empty(size), np.empty(size), np.empty(size, np.int64)
        _summarise(counts.sums, counts.reward, weights, self.earned, self.stopping, moves)
        first = offsets_of(moves.take(self._order.state[:-1]))
        self._target, probability = np.empty(first[-1], np.uint32), np.empty(first[-1])
        _mix(
            counts.sums,
            weights,
            self.stopping,
            self._order,
            Moves(first, self._target, probability),
        )
        arrays = np.arange(size + 1), first, self._target.view(), probability, np.zeros(size)
        self._rows = Rows._make([*map(frozen, arrays), counts.gamma])
        self._elimination: RoughElimination | None = None

    def can_reach(self, goals: Flags | None = None) -> Flags:
        """The states with a chance of coming to one of the `goals`, or by default to the end."""
        size, order = len(self.earned), self._order
        reach = (
            np.arange(size + 1) == size if goals is None else np.append(goals, False)[order.state]
        )
        if not _pass_back(self._rows, reach, np.flatnonzero(~reach[:-1])):
            reach = search(self._equations(self.earned), np.flatnonzero(reach))[0] < NEVER
        return reach.take(order.place[:-1])

    def stop_in(self, states: Flags) -> None:
        """The episode ends there from now on. Call it before asking for values or visits."""
        moves = np.diff(self._rows.first_outcome)
        self._target[states.take(self._order.state[:-1]).repeat(moves)] = len(states)
        self.earned[states] = 0.0

    def values(self, reward: Floats, tolerance: float, guess: Floats | None) -> Floats:
        """With a last 0 for the end. No step errs by over `tolerance` of the rewards' spread."""
        order = self._order
        paying = self._equations(reward)
        begin = np.zeros(len(reward) + 1) if guess is None else guess.take(order.state)
        values = begin.copy()

        def sweep(found: Floats, paid: float) -> Floats:
            values[:] = found
            _pull(paying.rows, paid, values, values)
            return values

        def errors(found: Floats, paid: float) -> Floats:
            _pull(paying.rows, paid, found, values)
            return values - found

        goal = tolerance * (reward.std() + 0.01 * _most(reward))
        if not self._iterate(values, begin, sweep, errors, RoughElimination.values, _most, goal):
            values = optimum(paying, DEFAULT_TOLERANCE).values
        return values.take(order.place)

    def visits(self, start: Floats, tolerance: float) -> Floats:
        """The discounted number of visits to each state: d = start + γPᵀd.

        At most a share `tolerance` of the episodes have their later steps misplaced.
        """
        rows, starting = self._rows, np.append(start, 0.0).take(self._order.state)
        visits, none = np.zeros((2, len(starting)))

        def sweep(waiting: Floats, started: float) -> Floats:
            passed: Floats = waiting + started * starting
            _push(rows, passed, passed, visits)
            return passed

        def errors(found: Floats, started: float) -> Floats:
            arriving: Floats = started * starting - found
            _push(rows, found.copy(), arriving, visits)
            return arriving

        if not self._iterate(visits, none, sweep, errors, RoughElimination.visits, _sum, tolerance):
            visits = _exact_visits(rows, starting[:-1])
        return np.maximum(visits.take(self._order.place[:-1]), 0.0)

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
        if len(self.earned) <= SMALL_SYSTEM:
            return False
        slow = self._order.mixes_slowly or self._elimination
        if not slow and settle(sweep, begin, size, goal, _PATIENCE):
            return True
        self._elimination = elimination = self._elimination or RoughElimination.of(self._rows)
        owed = errors(begin, 1.0)

        def corrected(source: Floats, owing: float) -> Floats:
            """Its fixed point is the rewards, or starts, whose rough solution mends `begin`."""
            correction = roughly(elimination, source)
            left = errors(correction, 0.0) + owing * owed
            np.add(begin, correction, out=answer)
            return source + left

        return settle(corrected, owed, size, goal, _LAST_PATIENCE)

    def _equations(self, reward: Floats) -> Equations:
        rows = self._rows._replace(reward=frozen(reward.take(self._order.state[:-1])))
        return Equations(rows, np.zeros(len(reward)), WorkMeter())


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
def _summarise(
    sums: Sums, reward: Floats, weights: Floats, earned: Floats, stopping: Floats, moves: Offsets
) -> None:
    begins, ends = sums.outcomes.first[:-1], sums.outcomes.first[1:]
    for state in range(len(moves)):
        total, left, count = 0.0, 1.0, 0
        for pair in span(sums.first, state):
            total, left = total + weights[pair] * reward[pair], left - weights[pair]
            count += (weights[pair] > 0) * (ends[pair] - begins[pair])
        stops = left > ROUNDING
        earned[state], stopping[state], moves[state] = total, left * stops, count + stops


@kernel
def _mix(sums: Sums, weights: Floats, stopping: Floats, order: Ordering, moves: Moves) -> None:
    """It reads in order and writes out of order, which is the quicker way round."""
    outcomes, one = sums.outcomes, np.uint64(1)
    for state in range(len(stopping)):
        to = np.uint64(moves.first[order.place[state]])
        for pair in span(sums.first, state):
            weight = weights[pair]
            if weight > 0:
                for at in span(outcomes.first, pair):
                    there = outcomes.target[at]
                    moves.target[to] = there if order.is_own else order.place[there]
                    moves.chance[to] = weight * outcomes.probability[at]
                    to += one
        if stopping[state]:
            moves.target[to], moves.chance[to] = len(stopping), stopping[state]


@kernel
def _pass_back(rows: Rows, reach: Flags, others: Offsets) -> bool:
    """Whether a few sweeps settled which of the `others` lead to a state in `reach`.

    They nearly always do, in less time than a search takes just to reverse the moves.
    """
    left, allowed = len(others), 5 * len(others)
    while allowed >= 0:
        before, left = left, 0
        for state in others[:before]:
            for at in span(rows.first_outcome, state):
                if reach[rows.target[at]]:
                    reach[state] = True
                    break
            others[left] = state
            left += not reach[state]
        if left == before:
            return True
        allowed -= before
    return False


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
