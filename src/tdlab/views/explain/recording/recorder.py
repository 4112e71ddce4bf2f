"""Builds a record from what the spies in a rule report."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.methods.rule import Rule
from tdlab.parts.values import ActionValues
from tdlab.views.explain.recording.traced import Source, Traced, Visit, settled
from tdlab.views.explain.recording.updates import Change, Moment, Update

MOST_NUMBERS = 500_000  # that one rule may read, use and change before recording stops
_NUMBERS_OF_AN_UPDATE = 10  # its own, beside its terms


class Recorder:
    """One rule's moments and updates, after `episode` episodes that are not recorded."""

    def __init__(self, rule: Rule, episode: int, *, tiled: bool) -> None:
        self.values, self.gamma, self.episode, self.tiled = rule.Q, rule.gamma, episode, tiled
        self.moments: list[Moment] = []
        self.updates: list[Update] = []
        self.tables: dict[int, tuple[str, bool]] = {}  # by id: its name, and whether it has actions
        self.observations: dict[int, Any] = {}  # the latest one in each of the tiles' slots
        self.listening = False
        self.numbers = 0
        self._latest_moment: dict[int, int] = {}
        self._marked: dict[int, tuple[int, int]] = {}  # every cell that has had a trace
        self._last_mark = 0, 0, 0.0

    @contextmanager
    def listen(self, listening: bool = True) -> Iterator[None]:
        """Only what a rule itself does is recorded, not the work of its tables and policies."""
        before, self.listening = self.listening, listening
        try:
            yield
        finally:
            self.listening = before

    def step(self, S: int, A: int, R: float, S2: int, ending: str) -> tuple[Visit, Traced, Visit]:
        """Note a transition, and return its states and reward in the form that can be followed."""
        if not self.moments or self.moments[-1].ending:
            self.episode += 1
            self._arrive(S, 0)
        self.moments[-1].action = int(A)
        arrival = self._arrive(S2, self.moments[-1].time + 1)
        arrival.reward, arrival.ending = float(R), ending
        now = len(self.moments) - 1
        reward = Traced.source(Source("reward", float(R), now))
        return Visit.at(S, now - 1), reward, Visit.at(S2, now)

    def source(self, kind: str, value: float, table: ActionValues, S: int, A: int | None) -> Source:
        self._count(1)
        name, has_actions = self.tables[id(table)]
        moment, state = self._located(S)
        action = int(A) if has_actions and A is not None else None
        return Source(kind, float(value), moment, name, state, action)

    def mark(self, S: int, A: int, alpha: float) -> None:
        self._last_mark = S, A, alpha
        if not self.tiled:
            self._marked[self.values.rows.cell(S, A)] = int(S), int(A)

    def move(
        self, table: ActionValues, S: int, A: int, G: float, alpha: float, act: Callable[[], None]
    ) -> Update:
        """Record the update that `act` makes to one estimate."""
        with self.listen(False):
            old, reported = table[S, A], self._reported(S, A)
            act()
            new, now_reported = table[S, A], self._reported(S, A)
        estimate, terms = self.source("value", old, table, S, A), settled(G)
        update = Update(
            max(len(self.moments) - 1, 0),
            *(estimate.moment, estimate.table, self._located(S)[1], estimate.action, terms),
            *(float(G), float(alpha), float(old), float(new)),
        )
        if now_reported != reported:
            update.changes = [self._change(update.state, A, reported, now_reported)]
        self.updates.append(update)
        self._count(_NUMBERS_OF_AN_UPDATE + len(terms))
        return update

    def spread(self, table: ActionValues, delta: float, act: Callable[[], None]) -> None:
        """Record an error that `act` passes along the traces, as an update of the latest pair."""
        S, A, alpha = self._last_mark
        target, factor = getattr(delta, "towards", None) or (0.0, 0.0)
        cells = np.fromiter(self._marked, np.int64, len(self._marked))
        before = self.values.read(cells) if len(cells) else None
        update = self.move(table, S, A, target if factor == 1 else delta + table[S, A], alpha, act)
        update.by_trace = True
        if before is not None:
            after = self.values.read(cells)
            update.changes = [
                self._change(*self._marked[cells[at]], before[at], after[at])
                for at in np.flatnonzero(before != after)
            ]
            self._count(len(update.changes))

    def shift(
        self, table: ActionValues, S: int, A: int, change: float, act: Callable[[], None]
    ) -> None:
        """Record a bare addition. Straight after a trace's update it is part of that one."""
        old = table[S, A]
        update = self.move(table, S, A, *aim(old, old + change), act)
        if len(self.updates) > 1 and _continues(earlier := self.updates[-2], update):
            self.updates.pop()
            earlier.new = update.new
            changes = {change[:2]: change for change in earlier.changes}
            for later in update.changes:
                changes[later[:2]] = changes.get(later[:2], later)._replace(new=later.new)
            earlier.changes = [change for change in changes.values() if change.old != change.new]

    def _arrive(self, S: int, time: int) -> Moment:
        self._latest_moment[S] = number = len(self.moments)
        state = number if self.tiled else int(S)
        self.moments.append(Moment(self.episode, time, state, self.observations.get(S)))
        return self.moments[-1]

    def _located(self, S: int) -> tuple[int | None, int]:
        """A state's moment, if that is known, and its number in the record."""
        if self.tiled:
            moment = getattr(S, "moment", self._latest_moment.get(S, 0))
            return moment, moment
        return getattr(S, "moment", None), int(S)

    def _reported(self, S: int, A: int) -> float:
        """The estimate that the run reports, which a rule with several tables derives from them."""
        return float(self.values[S, min(A, self.values.actions(S) - 1)])

    def _change(self, state: int, A: int, old: float, new: float) -> Change:
        has_actions = self.tables[id(self.values)][1]
        return Change(state, int(A) if has_actions else None, float(old), float(new))

    def _count(self, numbers: int) -> None:
        self.numbers += numbers
        if self.numbers > 2 * MOST_NUMBERS:
            raise Error(
                f"One step's updates involve over {MOST_NUMBERS:,} numbers, too many to record. "
                "Use a smaller n or planning, or shorter episodes."
            )


def aim(old: float, new: float) -> tuple[float, float]:
    """The target and step size of an assignment: its own if it is old + α(G − old), or else new."""
    G, alpha = getattr(new, "towards", None) or (new, 1.0)
    agrees = math.isclose(float(old) + alpha * (float(G) - float(old)), new, abs_tol=1e-12)
    return (G, alpha) if agrees else (new, 1.0)


def _continues(earlier: Update, later: Update) -> bool:
    same = "moment", "table", "state", "action"
    return earlier.by_trace and all(getattr(earlier, it) == getattr(later, it) for it in same)
