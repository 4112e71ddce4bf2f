"""A policy's moves in a counted model: where they lead, and the values and visits that follow."""

from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Offsets, frozen, offsets_of
from tdlab.jit.compilation import kernel
from tdlab.logs.counts import Counts, Sums
from tdlab.logs.ordering import Ordering
from tdlab.logs.sweeping import Sweeper
from tdlab.mdp.starts import ROUNDING
from tdlab.planning.equations import Equations, Rows, span
from tdlab.planning.graphs import NEVER, search
from tdlab.planning.linear.rough_elimination import Moves
from tdlab.planning.work import WorkMeter


class Chain:
    """The episode stops in a state with whatever probability its `weights` leave over.

    Inside, the states are in the log's `Ordering`.
    """

    def __init__(self, counts: Counts, weights: Floats) -> None:
        order, size = counts.ordering, len(counts.log.states)
        self.earned, self.stopping, ways = np.empty(size), np.empty(size), np.empty(size, np.int64)
        _summarise(counts.sums, counts.reward, weights, self.earned, self.stopping, ways)
        first = offsets_of(ways.take(order.state[:-1]))
        self._moves = Moves(first, np.empty(first[-1], np.uint32), np.empty(first[-1]))
        _mix(counts.sums, weights, self.stopping, order, self._moves)
        arrays: Any = np.arange(size + 1), *(it[:] for it in self._moves), np.zeros(size)
        self._order, self._rows = order, Rows._make([*map(frozen, arrays), counts.gamma])
        self._sweeper = Sweeper(self._equations(), order.mixes_slowly)

    def can_reach(self, goals: Flags | None = None) -> Flags:
        """The states with a chance of coming to one of the `goals`, or by default to the end."""
        among = np.zeros(len(self.earned), bool) if goals is None else goals
        reach = np.append(among, goals is None).take(self._order.state)
        if not _pass_back(self._rows, reach, np.flatnonzero(~reach[:-1])):
            reach = search(self._equations(), np.flatnonzero(reach))[0] < NEVER
        return reach.take(self._order.place[:-1])

    def stop_in(self, states: Flags) -> None:
        """The episode ends there, and earns nothing. Call it before asking for values or visits."""
        first, target, _ = self._moves
        target[states.take(self._order.state[:-1]).repeat(np.diff(first))] = len(states)
        self.earned[states] = 0.0

    def values(self, reward: Floats, tolerance: float, guess: Floats | None) -> Floats:
        """With a last 0 for the end. The `tolerance` is as for a `Sweeper`."""
        state, place, *_ = self._order
        begin = np.zeros(len(state)) if guess is None else guess.take(state)
        scale = _scale(self.earned) or _scale(reward)  # a stand-in can dwarf all that is earned
        return self._sweeper.values(reward.take(state[:-1]), scale, tolerance, begin).take(place)

    def visits(self, start: Floats, tolerance: float) -> Floats:
        """The discounted number of visits to each state."""
        state, place, *_ = self._order
        return self._sweeper.visits(np.append(start, 0.0).take(state), tolerance).take(place[:-1])

    def _equations(self) -> Equations:
        """Afresh, since they remember their graph, which `stop_in` alters."""
        return Equations(self._rows, np.zeros(len(self.earned)), WorkMeter())


def _scale(reward: Floats) -> float:
    """Not the standard deviation, which one great prize would lift above every step's cost."""
    mean = reward.mean()
    return float(np.abs(reward - mean).mean() + 0.01 * abs(mean))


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
