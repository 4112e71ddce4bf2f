"""Finds which estimates have changed by comparing them, so that it need not trust the rule."""

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.mdp.pairs import Pairs
from tdlab.parts.values import ActionValues
from tdlab.views.explain.recording.updates import Change

MOST_COMPARED = 20_000  # estimates; a larger table is too slow to compare after every update


class ChangeFinder:
    """Compares all the estimates that a run reports with their values at the last comparison."""

    def __init__(self, values: ActionValues, pairs: Pairs, *, has_actions: bool) -> None:
        self.values, self.pairs, self.has_actions = values, pairs, has_actions
        self.cells = values.rows.cells_of(pairs) if has_actions else np.arange(len(pairs.states))
        self.known: Floats = values.read(self.cells)

    @property
    def is_quick(self) -> bool:
        return len(self.cells) <= MOST_COMPARED

    def changes(self) -> list[Change]:
        before, self.known = self.known, self.values.read(self.cells)
        differing = np.flatnonzero(before.view(np.int64) != self.known.view(np.int64)).tolist()
        return [
            Change(*self._estimate(at), float(before[at]), float(self.known[at]))
            for at in differing
            if before[at] != self.known[at]  # 0 and -0 differ in their bits
        ]

    def accept(self, changes: list[Change]) -> None:
        """Take note of changes that were found in another way."""
        for state, action, _, new in changes:
            self.known[state if action is None else self.pairs.first[state] + action] = new

    def _estimate(self, at: int) -> tuple[int, int | None]:
        if not self.has_actions:
            return at, None
        state = int(self.pairs.state[at])
        return state, at - int(self.pairs.first[state])
