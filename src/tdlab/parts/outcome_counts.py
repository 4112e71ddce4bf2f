"""A model that is learned by counting what follows each action (Section 8.1)."""

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.jit.part import Part
from tdlab.jit.primitives import rarely
from tdlab.parts.afterstates import Afterstates
from tdlab.parts.rows import Rows
from tdlab.parts.seen import SeenStates

_STATE_BITS = 28  # a slot holds a count above the next state, or is 0
MOST_STATES = _ONCE = 1 << _STATE_BITS
_STATE = _ONCE - 1
_SLOTS_PER_OUTCOME = 6  # at worst, with the tables that were outgrown
_MOST_SLOTS = 2**26  # 512 MB, which is only taken as it is used
_TRIES, _REWARDS, _SQUARES, _ENDINGS, _TALLIES = range(5)
_FIRST, _LENGTH, _FILLED, _FIELDS = range(4)


class Unshared(Afterstates):
    """For a problem with no afterstates: each pair has a cell of its own."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.size = rows, rows.size

    def cell(self, S: int, A: int) -> int:
        return self.rows.cell(S, A)

    def reward(self, S: int, A: int) -> float:
        return 0.0


class OutcomeCounts(Part, trusted=True):
    """Each pair's mean reward, and how often it has led to each state.

    Pairs with the same afterstate share their counts. Each has a hash table among the `slots`,
    which doubles as it fills, so a step costs the same however many states can follow. Rewards are
    only summed, so noisy ones take no room.
    """

    saved = "tallies", "tables", "slots", "used", "has_ended", "is_full"
    not_rewound = ("slots",)

    def __init__(self, cells: Afterstates, states: int, outcomes: int | None) -> None:
        """`outcomes` only limits the memory that is reserved."""
        self.cells, self.seen = cells, SeenStates(states)
        self.tallies = np.zeros(_TALLIES * cells.size)
        self.tables = np.zeros(_FIELDS * cells.size, np.int64)
        self.room = min(_SLOTS_PER_OUTCOME * (outcomes or cells.size * states), _MOST_SLOTS)
        self.slots = np.zeros(self.room + cells.size, np.int64)  # a first outcome always fits
        self.used = 0
        self.has_ended = self.is_full = False

    def count(self, S: int, A: int, R: float, S2: int, terminated: bool) -> None:
        """Once the slots are full, only first tries count, so that no outcome is favoured."""
        cell = self.cells.cell(S, A)
        at = _TALLIES * cell
        if rarely(self.is_full) and self.tallies[at + _TRIES] > 0:
            return
        if terminated:
            self.tallies[at + _ENDINGS] += 1
            self.has_ended = True
        elif not self.add_outcome(_FIELDS * cell, S2):
            return
        R -= self.cells.reward(S, A)
        self.tallies[at + _TRIES] += 1
        self.tallies[at + _REWARDS] += R
        self.tallies[at + _SQUARES] += R * R

    def tries(self, S: int, A: int) -> float:
        return float(self.tallies[_TALLIES * self.cells.cell(S, A) + _TRIES])

    # These four are for pairs that have been tried.

    def mean_reward(self, S: int, A: int) -> float:
        return self.cells.reward(S, A) + self.mean(S, A, _REWARDS)

    def ending_chance(self, S: int, A: int) -> float:
        return self.mean(S, A, _ENDINGS)

    def expectation(self, S: int, A: int, V: Floats) -> float:
        """Σ p(S' | S, A) V(S'), where an ending is worth 0."""
        table, total = _FIELDS * self.cells.cell(S, A), 0.0
        first = self.tables[table + _FIRST]
        for slot in range(first, first + self.tables[table + _LENGTH]):
            total += (self.slots[slot] >> _STATE_BITS) * V[self.slots[slot] & _STATE]
        return float(total / self.tries(S, A))

    def variance(self, S: int, A: int, V: Floats) -> float:
        """That of the reward, plus that of V(S')."""
        table, mean = _FIELDS * self.cells.cell(S, A), self.expectation(S, A, V)
        first, total = self.tables[table + _FIRST], 0.0
        for slot in range(first, first + self.tables[table + _LENGTH]):
            deviation = V[self.slots[slot] & _STATE] - mean
            total += (self.slots[slot] >> _STATE_BITS) * deviation * deviation
        reward = self.mean(S, A, _REWARDS)
        of_reward = max(self.mean(S, A, _SQUARES) - reward * reward, 0.0)
        return float(of_reward + total / self.tries(S, A) + self.ending_chance(S, A) * mean * mean)

    def work(self, S: int, A: int) -> int:
        """What an `expectation` costs, in slots."""
        return 3 + int(self.tables[_FIELDS * self.cells.cell(S, A) + _LENGTH])

    def mean(self, S: int, A: int, tally: int) -> float:
        return float(self.tallies[_TALLIES * self.cells.cell(S, A) + tally] / self.tries(S, A))

    def add_outcome(self, table: int, S2: int) -> bool:
        """Say whether there was room for it."""
        slot = self.find(table, S2)
        if rarely(slot < 0 or self.slots[slot] == 0):
            length = self.tables[table + _LENGTH]
            if self.tables[table + _FILLED] >= (length if length <= 4 else 3 * length // 4):
                self.is_full |= bool(length > 0 and self.used + 2 * length > self.room)
                if length > 0 and self.is_full:
                    return False
                self.grow(table)
                slot = self.find(table, S2)
            self.tables[table + _FILLED] += 1
            self.slots[slot] = S2
            self.seen.add(S2)
        self.slots[slot] += _ONCE
        return True

    def find(self, table: int, S2: int) -> int:
        """The slot that holds S2, or else the empty one where it belongs, or else -1."""
        first, length = self.tables[table + _FIRST], self.tables[table + _LENGTH]
        home = S2 * 0x9E3779B1 >> 16
        for tried in range(length):
            slot = first + (home + tried & length - 1)
            if (self.slots[slot] & _STATE == S2) | (self.slots[slot] == 0):
                return int(slot)
        return -1

    def grow(self, table: int) -> None:
        first, length = int(self.tables[table + _FIRST]), int(self.tables[table + _LENGTH])
        longer = max(2 * length, 1)
        self.tables[table + _FIRST], self.tables[table + _LENGTH] = self.used, longer
        for slot in range(self.used, self.used + longer):
            self.slots[slot] = 0
        self.used += longer
        for slot in range(first, first + length):
            if self.slots[slot] != 0:
                self.slots[self.find(table, int(self.slots[slot] & _STATE))] = self.slots[slot]
