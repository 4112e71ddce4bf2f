"""Gaussian elimination that keeps only the likelier moves, so that it costs a few sweeps.

This is an incomplete LU factorisation with a threshold (Saad, 1994). Its pivots are sums, as in
`planning.elimination`. The threshold rises wherever the factors outgrow their allowance, so a chain
along a line is solved almost exactly, and no chain takes more memory than its size warrants.
"""

from typing import Any, NamedTuple

import numpy as np

from tdlab.core.arrays import Floats, Offsets
from tdlab.core.compilation import kernel
from tdlab.planning.equations import Rows, Unsigned, span

_ALLOWANCE = 4  # entries for each state, beyond those of the chain
_MOST_DEBT = 10_000  # entries beyond the allowance, at which every move is dropped
_LEAST_CHANCE = 1e-6
_MOST_PENDING = 64  # earlier states in one row, which are searched one by one


class Moves(NamedTuple):
    first: Offsets  # state s owns the moves first[s]:first[s + 1]
    target: Unsigned
    chance: Floats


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
        factors, lists = cls(back, on, np.empty(size)), np.empty((2, size + 1), np.uint32)
        _eliminate(rows, factors, *np.zeros((2, size)), *lists)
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
def _eliminate(
    rows: Rows, factors: Any, leak: Floats, row: Floats, earlier: Unsigned, later: Unsigned
) -> None:
    """Reroute each state's moves to earlier states, the earliest first."""
    back, on, stays = factors
    end, one, debt = np.uint32(len(row)), np.uint64(1), 0
    backs = ons = np.uint64(0)
    for state in range(end):
        pending = reached = np.uint64(0)
        lost = leaving = 1 - rows.gamma
        for at in span(rows.first_outcome, state):
            there, chance = rows.target[at], rows.gamma * rows.probability[at]
            leaving += chance * (there != state)
            if there == end or (there < state and pending == _MOST_PENDING):
                lost += chance
            elif there != state:
                new, earlier[pending], later[reached] = row[there] == 0, there, there
                pending += np.uint64(new & (there < state))
                reached += np.uint64(new & (there > state))
                row[there] += chance
        least = _LEAST_CHANCE + (debt / _MOST_DEBT) ** 2
        while pending:
            first: Any = np.uint64(0)
            for other in range(one, pending):
                first = other if earlier[other] < earlier[first] else first
            pending -= one
            via, earlier[first] = earlier[first], earlier[pending]
            share, row[via] = row[via], 0.0
            if share <= least * leaving:
                lost += share
                continue
            back.target[backs], back.chance[backs] = via, share
            backs += one
            lost += share * leak[via]
            for at in span(on.first, via):
                there, chance = on.target[at], share * on.chance[at]
                if there < state and pending == _MOST_PENDING:
                    lost += chance
                else:
                    new, earlier[pending], later[reached] = row[there] == 0, there, there
                    pending += np.uint64(new & (there < state))
                    reached += np.uint64(new & (there > state))
                    row[there] += chance
        row[state], leaving = 0.0, lost
        for at in range(reached):
            leaving += row[later[at]]
        stays[state] = stay = 1 / leaving
        for at in range(reached):
            chance, row[later[at]] = row[later[at]] * stay, 0.0
            on.target[ons], on.chance[ons] = later[at], chance
            ons += np.uint64(chance > least)
            leak[state] += chance * (chance <= least)
        leak[state] += lost * stay
        back.first[state + 1], on.first[state + 1] = backs, ons
        kept = back.first[state + 1] - back.first[state] + on.first[state + 1] - on.first[state]
        given = rows.first_outcome[state + 1] - rows.first_outcome[state]
        debt = max(debt + kept - given - _ALLOWANCE, 0)


@kernel
def _gather(factors: Any, values: Floats) -> None:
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
def _spread(factors: Any, visits: Floats) -> None:
    back, on, stays = factors
    for state in range(len(stays)):
        going = visits[state]
        for at in span(on.first, state):
            visits[on.target[at]] += on.chance[at] * going
    for state in range(len(stays) - 1, -1, -1):
        visits[state] = going = visits[state] * stays[state]
        for at in span(back.first, state):
            visits[back.target[at]] += back.chance[at] * going
