"""The states that a run has come to."""

import numpy as np

from tdlab.jit.part import Part
from tdlab.jit.primitives import rarely


class SeenStates(Part, trusted=True):
    """The first `count` of `states`, in the order in which they were first seen."""

    saved = "count", "states", "is_seen"
    not_rewound = ("states",)

    def __init__(self, states: int) -> None:
        self.count = 0
        self.states, self.is_seen = np.zeros(states, np.int64), np.zeros(states, bool)

    def add(self, S: int) -> None:
        if rarely(not self.is_seen[S]):
            self.is_seen[S], self.states[self.count] = True, S
            self.count += 1

    def at(self, place: int, backwards: bool) -> int:
        return int(self.states[self.count - 1 - place if backwards else place])
