"""Gaussian elimination that keeps only the likelier moves, so that it costs a few sweeps.

This is an incomplete LU factorisation with a threshold (Saad, 1994). Its pivots are sums, as in
`planning.elimination`. The threshold rises wherever the factors outgrow their allowance, so a chain
along a line is solved almost exactly, and no chain takes more memory than its size warrants.
"""

from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.jit.compilation import inline, kernel
from tdlab.planning.equations import Rows, Unsigned, span

_ALLOWANCE = 4  # entries for each state, beyond those of the chain
_MOST_DEBT = 10_000  # entries beyond the allowance, at which every move is dropped
_LEAST_CHANCE = 1e-6
_MOST_MOVES = 128  # of one state to later ones, since each that comes by has to go through them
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


class RoughElimination(NamedTuple):
    back: Moves  # to earlier states, including those met on the way
    on: Moves  # to the first later state that is reached
    stays: Floats  # the visits to each state before that

    @classmethod
    def of(cls, rows: Rows) -> "RoughElimination":
        size = len(rows.reward)
        most = len(rows.target) + (_ALLOWANCE + 1) * size + _MOST_DEBT  # untouched pages are free
        back, on = (
            Moves(np.zeros(size + 1, np.int64), np.empty(most, np.uint32), np.empty(most))
            for _ in range(2)
        )
        factors = cls(back, on, np.empty(size))
        row = _Row(np.zeros(size), np.empty(size, np.uint32), np.empty(size, np.uint32))
        _eliminate(rows, factors, np.empty(size), row)
        return factors

    def values(self, reward: Floats) -> Floats:
        """As if each dropped move ended the episode. Both arrays have a last 0 for the end."""
        values = reward.copy()
        _gather(self, values)
        return values

    def visits(self, start: Floats) -> Floats:
        """In the same chain."""
        visits = start.copy()
        _spread(self, visits)
        return visits


@kernel
def _eliminate(rows: Rows, factors: RoughElimination, leak: Floats, row: _Row) -> None:
    """Reroute each state's moves to earlier states, the earliest first.

    A state's `leak` is the chance of ending, or of a dropped move, before any later state.
    """
    back, on, stays = factors
    one, debt = np.uint64(1), 0
    backs = ons = np.uint64(0)
    for state in range(np.uint32(len(leak))):
        earlier = later = np.uint64(0)
        lost = leaving = 1 - rows.gamma
        for at in span(rows.first_outcome, state):
            there, chance = rows.target[at], rows.gamma * rows.probability[at]
            leaving += chance * (there != state)
            earlier, later, lost = _add(row, state, there, chance, earlier, later, lost)
        least = _LEAST_CHANCE + (debt / _MOST_DEBT) ** 2
        while earlier:
            via, earlier = _take_earliest(row.earlier, earlier), earlier - one
            share, row.chance[via] = row.chance[via], 0.0
            if share <= least * leaving:
                lost += share
                continue
            back.target[backs], back.chance[backs] = via, share
            backs, lost = backs + one, lost + share * leak[via]
            for at in span(on.first, via):
                there, chance = on.target[at], share * on.chance[at]
                earlier, later, lost = _add(row, state, there, chance, earlier, later, lost)
        row.chance[state], leaving = 0.0, lost
        for at in range(later):
            leaving += row.chance[row.later[at]]
        stays[state] = stay = 1 / leaving
        leak[state] = lost * stay
        least = max(least, 1 / _MOST_MOVES) if later > _MOST_MOVES else least
        for at in range(later):
            there = on.target[ons] = row.later[at]
            chance = on.chance[ons] = row.chance[there] * stay
            ons, row.chance[there] = ons + np.uint64(chance > least), 0.0
            leak[state] += chance * (chance <= least)
        back.first[state + 1], on.first[state + 1] = backs, ons
        kept = back.first[state + 1] - back.first[state] + on.first[state + 1] - on.first[state]
        given = rows.first_outcome[state + 1] - rows.first_outcome[state]
        debt = max(debt + kept - given - _ALLOWANCE, 0)


@inline
def _add(
    row: _Row, state: Any, there: Any, chance: float, earlier: Any, later: Any, lost: float
) -> tuple[Any, Any, float]:
    """Puts a move into the row, and returns the last three arguments brought up to date."""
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
def _gather(factors: RoughElimination, values: Floats) -> None:
    back, on, stays = factors
    for state in range(len(stays)):
        total = values[state]
        for at in span(back.first, state):
            total += back.chance[at] * values[back.target[at]]
        values[state] = total * stays[state]
    for state in range(len(stays) - 1, -1, -1):
        total = values[state]
        for at in span(on.first, state):
            total += on.chance[at] * values[on.target[at]]
        values[state] = total


@kernel
def _spread(factors: RoughElimination, visits: Floats) -> None:
    back, on, stays = factors
    for state in range(len(stays)):
        going = visits[state]
        for at in span(on.first, state):
            visits[on.target[at]] += on.chance[at] * going
    for state in range(len(stays) - 1, -1, -1):
        visits[state] = going = visits[state] * stays[state]
        for at in span(back.first, state):
            visits[back.target[at]] += back.chance[at] * going
