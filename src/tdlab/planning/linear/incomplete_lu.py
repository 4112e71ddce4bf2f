"""Incomplete LU factorisation with a threshold (Saad, 1994), as a preconditioner for a chain.

It is Gaussian elimination that drops unlikely moves, so that it costs only a few sweeps. As in
`elimination.py`, a pivot is a sum of probabilities, so nothing cancels. The threshold rises when
the factors outgrow their allowance. So a chain along a line is solved almost exactly, and memory
stays proportional to the chain's size.
"""

from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.jit.compilation import inline, kernel
from tdlab.planning.equations import TransitionRows, Unsigned, span

_ALLOWANCE = 4  # entries for each state, beyond those of the chain
_MOST_EXCESS = 10_000  # entries beyond the allowance, at which every move is dropped
_LEAST_CHANCE = 1e-6
_MOST_MOVES = 128  # of one state to later ones, since each state that leads to it inherits them
_MOST_EARLIER = 64  # earlier states in one row, which are searched one by one


class Moves(NamedTuple):
    first: Offsets  # state s owns the moves first[s]:first[s + 1]
    target: Unsigned
    chance: Floats


class _Row(NamedTuple):
    """The moves of the state being eliminated."""

    chance: Floats  # of each state
    earlier: Unsigned  # the states with a chance, before this one
    later: Unsigned


class IncompleteLU(NamedTuple):
    lower: Moves  # moves to earlier states, including those met on the way
    upper: Moves  # moves to the first later state that is reached
    stays: Floats  # the visits to each state before that: 1 / pivot

    @classmethod
    def of(cls, rows: TransitionRows) -> "IncompleteLU":
        size = len(rows.reward)
        most = len(rows.target) + (_ALLOWANCE + 1) * size + _MOST_EXCESS  # untouched pages are free
        lower, upper = (
            Moves(np.zeros(size + 1, np.int64), np.empty(most, np.uint32), np.empty(most))
            for _ in range(2)
        )
        factors = cls(lower, upper, np.empty(size))
        row = _Row(np.zeros(size), np.empty(size, np.uint32), np.empty(size, np.uint32))
        _eliminate(rows, factors, np.empty(size), row)
        return factors

    def values(self, reward: Floats) -> Floats:
        """As if each dropped move ended the episode. Both arrays have a last 0 for the end."""
        values = reward.copy()
        _solve(self, values)
        return values

    def visits(self, start: Floats) -> Floats:
        """The discounted visits to each state, in the same chain."""
        visits = start.copy()
        _solve_transposed(self, visits)
        return visits


@kernel
def _eliminate(rows: TransitionRows, factors: IncompleteLU, leak: Floats, row: _Row) -> None:
    """Reroute each state's moves to earlier states, the earliest first.

    A state's `leak` is the chance of ending, or of a dropped move, before any later state.
    """
    lower, upper, stays = factors
    one, excess = np.uint64(1), 0
    lower_size = upper_size = np.uint64(0)
    for state in range(np.uint32(len(leak))):
        earlier = later = np.uint64(0)
        lost = leaving = 1 - rows.gamma
        for at in span(rows.first_outcome, state):
            there, chance = rows.target[at], rows.gamma * rows.probability[at]
            leaving += chance * (there != state)
            earlier, later, lost = _add(row, state, there, chance, earlier, later, lost)
        least = _LEAST_CHANCE + (excess / _MOST_EXCESS) ** 2
        while earlier:
            via, earlier = _take_earliest(row.earlier, earlier), earlier - one
            share, row.chance[via] = row.chance[via], 0.0
            if share <= least * leaving:
                lost += share
                continue
            lower.target[lower_size], lower.chance[lower_size] = via, share
            lower_size, lost = lower_size + one, lost + share * leak[via]
            for at in span(upper.first, via):
                there, chance = upper.target[at], share * upper.chance[at]
                earlier, later, lost = _add(row, state, there, chance, earlier, later, lost)
        row.chance[state], leaving = 0.0, lost
        for at in range(later):
            leaving += row.chance[row.later[at]]
        stays[state] = stay = 1 / leaving
        leak[state] = lost * stay
        least = max(least, 1 / _MOST_MOVES) if later > _MOST_MOVES else least
        for at in range(later):
            there = upper.target[upper_size] = row.later[at]
            chance = upper.chance[upper_size] = row.chance[there] * stay
            upper_size, row.chance[there] = upper_size + np.uint64(chance > least), 0.0
            leak[state] += chance * (chance <= least)
        lower.first[state + 1], upper.first[state + 1] = lower_size, upper_size
        kept = (
            lower.first[state + 1]
            - lower.first[state]
            + upper.first[state + 1]
            - upper.first[state]
        )
        given = rows.first_outcome[state + 1] - rows.first_outcome[state]
        excess = max(excess + kept - given - _ALLOWANCE, 0)


@inline
def _add(
    row: _Row, state: Any, there: Any, chance: float, earlier: Any, later: Any, lost: float
) -> tuple[Any, Any, float]:
    """Puts a move into the row, and returns the new `earlier`, `later` and `lost`."""
    if there == len(row.chance) or (there < state and earlier == _MOST_EARLIER):
        return earlier, later, lost + chance
    new = (row.chance[there] == 0) & (chance > 0)
    row.earlier[earlier] = row.later[later] = there  # it counts only if new, and needs no branch
    row.chance[there] += chance
    return (
        earlier + np.uint64(new & (there < state)),
        later + np.uint64(new & (there > state)),
        lost,
    )


@inline
def _take_earliest(states: Unsigned, count: Any) -> Any:
    first: Any = np.uint64(0)
    for other in range(np.uint64(1), count):
        first = other if states[other] < states[first] else first
    earliest, states[first] = states[first], states[count - np.uint64(1)]
    return earliest


@kernel
def _solve(factors: IncompleteLU, values: Floats) -> None:
    lower, upper, stays = factors
    for state in range(len(stays)):
        total = values[state]
        for at in span(lower.first, state):
            total += lower.chance[at] * values[lower.target[at]]
        values[state] = total * stays[state]
    for state in range(len(stays) - 1, -1, -1):
        total = values[state]
        for at in span(upper.first, state):
            total += upper.chance[at] * values[upper.target[at]]
        values[state] = total


@kernel
def _solve_transposed(factors: IncompleteLU, visits: Floats) -> None:
    lower, upper, stays = factors
    for state in range(len(stays)):
        going = visits[state]
        for at in span(upper.first, state):
            visits[upper.target[at]] += upper.chance[at] * going
    for state in range(len(stays) - 1, -1, -1):
        visits[state] = going = visits[state] * stays[state]
        for at in span(lower.first, state):
            visits[lower.target[at]] += lower.chance[at] * going
