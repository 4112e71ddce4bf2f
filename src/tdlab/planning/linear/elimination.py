"""Gaussian elimination that never subtracts (Grassmann, Taksar and Heyman, 1985).

A pivot is found as the sum of the chances of leaving, not as 1 less the chance of staying. So the
values keep their digits even if an episode lasts 1e100 steps, where a library's solver keeps none.
Only the band of each row around the diagonal is stored.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tdlab.base.arrays import Floats, Offsets, offsets_of
from tdlab.jit.compilation import kernel
from tdlab.planning.backups import VISITS_PER_CALL
from tdlab.planning.equations import EPSILON, Equations, TransitionRows, span


@dataclass(frozen=True, eq=False)
class Elimination:
    """Solves a chain's equations, in the order of its states, for any rewards."""

    chain: Equations
    low: Offsets  # row s holds the columns low[s]:high[s]
    high: Offsets

    @classmethod
    def of(cls, chain: Equations) -> "Elimination":
        states, target = np.arange(chain.end), chain.rows.target
        low = np.minimum(chain.per_pair(np.minimum, target), states)
        high = np.maximum(chain.per_pair(np.maximum, target * (target < chain.end)), states)
        return cls(chain, low, np.maximum.accumulate(high) + 1)

    @cached_property
    def cells(self) -> int:
        return int((self.high - self.low).sum())

    @cached_property
    def operations(self) -> Offsets:
        """At most how many multiplications and additions come before each row."""
        above = offsets_of(self.high - np.arange(self.chain.end) + 3)
        return offsets_of(above[1:] - above[self.low])

    @property
    def relative_error(self) -> float:
        """A bound for rewards of one sign, barring underflow.

        By the matrix-tree theorem, a value is a ratio of sums of products that take one entry from
        each row. Rounding a row by a share δ thus moves no value by more than a share 2δ, and the
        shares add up over the steps of the elimination (O'Cinneide, 1993).
        """
        return 4 * EPSILON * float(self.operations[-1] + 3 * len(self.chain.rows.target))

    def __call__(self, reward: Floats) -> Floats:
        self.chain.meter.spend(self.cells)
        values = reward.copy()
        _substitute(*self._factors, values)
        return values

    @cached_property
    def _factors(self) -> tuple[Offsets, Offsets, Offsets, Floats]:
        size, work = self.chain.end, self.operations // 8  # they run eight at a time
        self.chain.meter.spend(self.cells + int(work[-1]))
        base = offsets_of(self.high - self.low)[:-1] - self.low
        factors = base, self.low, np.empty(size, np.int64), np.zeros(self.cells)
        leak, begin = np.zeros(size), 0
        while begin < size:
            end = min(size, int(work.searchsorted(work[begin] + VISITS_PER_CALL)))
            _eliminate(self.chain.rows, *factors, leak, begin, end)
            begin = end
        return factors


@kernel
def _eliminate(
    rows: TransitionRows,
    base: Offsets,
    low: Offsets,
    high: Offsets,
    cells: Floats,
    leak: Floats,
    begin: int,
    end: int,
) -> None:
    """Reroute each state's moves to earlier states. Row s, column t is cells[base[s] + t]."""
    for state in range(begin, end):
        own, lost, reach = base[state], 1 - rows.gamma, state + 1
        for outcome in span(rows.first_outcome, state):
            there, chance = rows.target[outcome], rows.gamma * rows.probability[outcome]
            if there == len(base):
                lost += chance
            else:
                cells[own + there] += chance
                reach = max(reach, there + 1)
        for via in range(low[state], state):
            if cells[own + via] != 0:
                share = cells[own + via] = cells[own + via] / cells[base[via] + via]
                to, source = np.uint64(own + via), np.uint64(base[via] + via)
                for step in range(np.uint64(1), np.uint64(high[via] - via)):
                    cells[to + step] += share * cells[source + step]
                lost += share * leak[via]
                reach = max(reach, high[via])
        leak[state], high[state] = lost, reach
        for later in range(state + 1, reach):
            lost += cells[own + later]
        cells[own + state] = lost


@kernel
def _substitute(base: Offsets, low: Offsets, high: Offsets, cells: Floats, values: Floats) -> None:
    for state in range(len(base)):
        total = values[state]
        for via in range(low[state], state):
            total += cells[np.uint64(base[state] + via)] * values[np.uint64(via)]
        values[state] = total
    for state in range(len(base) - 1, -1, -1):
        total = values[state]
        for later in range(state + 1, high[state]):
            total += cells[np.uint64(base[state] + later)] * values[np.uint64(later)]
        values[state] = total / cells[base[state] + state]
