"""How often each action has been taken in each state."""

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.jit.part import Part
from tdlab.parts.rows import Rows


class NoVisits(Part):
    def add(self, S: int, A: int) -> None:
        pass


class VisitCounts(NoVisits, trusted=True):
    saved = ("counts",)
    python_only = ("halfway",)
    halfway: Floats | None = None  # the estimates half way through the budget, if this saw them

    def __init__(self, rows: Rows) -> None:
        self.rows, self.counts = rows, np.zeros(rows.size, np.int64)

    def add(self, S: int, A: int) -> None:
        self.counts[self.rows.cell(S, A)] += 1
