"""A priority queue of cells, for compiled code."""

import numpy as np

from tdlab.jit.part import Part


class PriorityQueue(Part, trusted=True):
    """A binary heap that holds each cell at most once, with the highest priority it was given."""

    saved = "size", "cells", "priorities", "place"
    not_rewound = "cells", "priorities"

    def __init__(self, cells: int) -> None:
        self.size = 0
        self.cells = np.zeros(cells, np.int32)
        self.priorities = np.zeros(cells)
        self.place = np.full(cells, -1, np.int32)

    def insert(self, cell: int, priority: float) -> None:
        at = int(self.place[cell])
        if at < 0:
            at = self.size
            self.size += 1
        elif self.priorities[at] >= priority:
            return
        while at > 0 and self.priorities[(at - 1) >> 1] < priority:
            parent = (at - 1) >> 1
            self.put(at, self.cells[parent], self.priorities[parent])
            at = parent
        self.put(at, cell, priority)

    def pop(self) -> int:
        first = int(self.cells[0])
        self.size -= 1
        cell, priority, at, child = self.cells[self.size], self.priorities[self.size], 0, 1
        while child < self.size:
            if child + 1 < self.size and self.priorities[child + 1] > self.priorities[child]:
                child += 1
            if self.priorities[child] <= priority:
                break
            self.put(at, self.cells[child], self.priorities[child])
            at, child = child, 2 * child + 1
        self.put(at, cell, priority)
        self.place[first] = -1
        return first

    def put(self, at: int, cell: int, priority: float) -> None:
        self.cells[at], self.priorities[at], self.place[cell] = cell, priority, at
