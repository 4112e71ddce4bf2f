"""Builds the record of one rule's updates from what the spies in its parts report."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.errors import Error
from tdlab.mdp.pairs import Pairs
from tdlab.methods.setup import Setup
from tdlab.parts.centring import AverageReward
from tdlab.parts.values import ActionValues
from tdlab.training.learner import Learner
from tdlab.views.explain.recording.changes import ChangeFinder, reader_for, reported
from tdlab.views.explain.recording.eligibility import BookTraces
from tdlab.views.explain.recording.traced import (
    Source,
    Traced,
    Visit,
    error_in,
    final_terms,
    source_of,
)
from tdlab.views.explain.recording.updates import AverageMove, Change, Moment, Trace, Update

MOST_NUMBERS = 500_000  # that one rule may read, use and change before recording stops
_NUMBERS_OF_AN_UPDATE = 10  # its own, beside its terms

Write = Callable[[], None]  # makes the real change to the estimates


class TableInfo(NamedTuple):
    name: str
    has_actions: bool


class Recorder:
    """One learner's moments and updates, from now on."""

    def __init__(self, learner: Learner, setup: Setup) -> None:
        self.learner, self.rule, self.values = learner, learner.rule, learner.rule.Q
        self.setup, self.tabular, self.gamma = setup, setup.space.tabular, setup.gamma
        self.episode = learner.episodes
        self.moments: list[Moment] = []
        self.updates: list[Update] = []
        self.tables: dict[int, TableInfo] = {}  # by the table's id
        self.listening = False
        self.numbers = 0
        # What the spies last saw.
        self.scheduled_alpha: float | None = None
        self.reward, self.average = 0.0, dict[Source, float]()
        self._observations: dict[int | None, Any] = {}  # by S, or under None for a terminal one
        self._policies: dict[int, list[float]] = {}  # read since the last update
        self._latest_moment: dict[int, int] = {}  # for each value of S
        self._ended = learner.episodes
        self._finder = None
        if isinstance(pairs := setup.space, Pairs) and (
            read := reader_for(self.rule, setup, pairs)
        ):
            self._finder = ChangeFinder(read, pairs, setup.method.learns_q)

    @property
    def follows_all_estimates(self) -> bool:
        """If not, an update's `changes` have only its own estimate."""
        return self._finder is not None

    def observed(self, S: int, observation: Any, terminated: bool) -> None:
        if not self.tabular:
            numbers = (it.item() if isinstance(it, np.generic) else it for it in observation)
            self._observations[None if terminated else S] = tuple(numbers)

    @contextmanager
    def listen(self, listening: bool = True) -> Iterator[None]:
        """Only what a rule itself does is recorded, not the work of its tables and policies."""
        before, self.listening = self.listening, listening
        try:
            yield
        finally:
            self.listening = before

    @contextmanager
    def step(
        self, S: int, A: int, R: float, S2: int, ending: str
    ) -> Iterator[tuple[Visit, Traced, Visit]]:
        """Record one step of the rule. Gives S, R and S2 as numbers that can be followed."""
        is_first = not self.moments or self.moments[-1].ending
        if is_first:
            self.episode += 1
            self._arrive(S, 0, "")
        self.moments[-1].action = int(A)
        # Under the average objective a rule sees no ending, but only the next episode's start.
        has_restarted = self.learner.episodes > self._ended
        arrival = self._arrive(S2, self.moments[-1].time + 1, ending)
        arrival.reward, arrival.restarted = self.reward, not is_first and has_restarted
        self._ended = self.learner.episodes
        now = len(self.moments) - 1
        self.scheduled_alpha, self._policies = None, {}
        if self.setup.masked:
            self._compare()  # a new mask rearranges its state's row, which is no update
        terms = {Source("reward", self.reward): 1.0} | self.average
        reward = Traced.of(R, {it._replace(moment=now): weight for it, weight in terms.items()})
        with self.listen():
            yield Visit.at(S, now - 1), reward, Visit.at(S2, now)
        self._record_direct_writes()

    def finish(self) -> None:
        """A table that was too large to compare at each step must at least agree at the end."""
        if self._finder and not self.setup.masked and self._finder.changes():
            raise Error(
                f"{self.setup.method.name} changes estimates without updating them one by one, "
                "and this problem has too many to follow that. Explain it on a smaller problem."
            )

    def source(self, kind: str, value: float, table: ActionValues, S: int, A: int | None) -> Source:
        self._count(1)
        name, has_actions = self.tables[id(table)]
        moment, state = self._located(S)
        action = int(A) if has_actions and A is not None else None
        return Source(kind, float(value), moment, name, state, action)

    def averaged(self, S: int, probabilities: list[float]) -> None:
        """The rule has taken an expectation over the actions of S."""
        if (moment := self._located(S)[0]) is not None:
            self._policies[moment] = probabilities
            self._count(len(probabilities))

    def move(
        self, table: ActionValues, S: int, A: int, G: float, alpha: float, write: Write
    ) -> Update:
        """Record the move of one estimate towards G."""
        self._record_direct_writes()
        centring = self.rule.centring
        average = centring.average if isinstance(centring, AverageReward) else 0.0
        with self.listen(False):
            old, was_reported = table[S, A], self._reported(S, A)
            write()
            new, now_reported = table[S, A], self._reported(S, A)
        estimate, terms = self.source("value", old, table, S, A), final_terms(G)
        state = self._located(S)[1]
        update = Update(
            max(len(self.moments) - 1, 0),
            *(estimate.moment, estimate.table, state, estimate.action, terms),
            *(float(G), float(alpha), float(old), float(new), self.scheduled_alpha),
            policies=self._policies,
        )
        self._policies = {}
        if isinstance(centring, AverageReward):
            update.average = AverageMove(average, centring.average, centring.eta)
        own = Change(state, self._reported_action(A), was_reported, now_reported)
        self._set_changes(update, [own] if now_reported != was_reported else [])
        self.updates.append(update)
        self._count(_NUMBERS_OF_AN_UPDATE + len(terms))
        return update

    def assign(self, table: ActionValues, S: int, A: int, new: float, write: Write) -> Update:
        """Record an assignment. If it spells out old + α(G − estimate), show that G and α."""
        with self.listen(False):
            old = table[S, A]
        if (error := error_in(new)) is not None:
            critic = self._critic(table, error.estimate)
            spelled = old + error.factor * (float(error.target) - (critic.value if critic else old))
            if math.isclose(spelled, new, abs_tol=1e-12):
                update = self.move(table, S, A, error.target, error.factor, write)
                update.critic = critic
                return update
        return self.move(table, S, A, new, 1.0, write)

    def add(self, table: ActionValues, S: int, A: int, change: float, write: Write) -> None:
        """Record an addition. Straight after an update by traces, it is a correction to that."""
        update = self.assign(table, S, A, table[S, A] + change, write)
        if len(self.updates) > 1 and _corrects(update, earlier := self.updates[-2]):
            self.updates.pop()
            earlier.new = update.new
            changes = {change[:2]: change for change in earlier.changes}
            for later in update.changes:
                changes[later[:2]] = changes.get(later[:2], later)._replace(new=later.new)
            earlier.changes = [change for change in changes.values() if change.old != change.new]

    def spread(
        self,
        table: ActionValues,
        delta: float,
        book: BookTraces,
        step_of: Callable[[int, int], float],
        write: Write,
    ) -> None:
        """Record an error passed along the traces, as an update of the pair that was last visited.

        `step_of(S, A)` is α·z: how far an error of 1 would move that estimate.
        """
        S, A = book.latest
        error, own = error_in(delta), table[S, A]
        critic = self._critic(table, error.estimate) if error and error.factor == 1 else None
        G = error.target if error and error.factor == 1 else delta + own
        with self.listen(False):
            live = self._live_traces(book, step_of)
            before = [table[pair] for pair in live]
        alpha = live[int(S), int(A)][1]
        update = self.move(table, S, A, G, self.scheduled_alpha or alpha, write)
        update.critic, update.trace_error = critic, float(delta)
        update.visit = book.visit if self._has_trace_for_each_pair else None
        has_actions = self.tables[id(table)].has_actions
        with self.listen(False):
            update.traces = [
                Trace(self._located(s)[1], a if has_actions else None, *trace, old, table[s, a])
                for ((s, a), trace), old in zip(live.items(), before, strict=True)
            ][::-1]
        if self._finder and not self._finder.is_quick and table is self.values:
            moved = (it for it in update.traces if it.old != it.new)
            self._set_changes(update, [Change(*it[:2], it.old, it.new) for it in moved])
        self._count(max(len(live) - len(update.changes), 0))

    def _live_traces(
        self, book: BookTraces, step_of: Callable[[int, int], float]
    ) -> dict[tuple[int, int], tuple[float, float]]:
        """Each pair's z and α. With features that is z·x, and only the latest is kept."""
        latest = int(book.latest[0]), int(book.latest[1])
        alpha = self.scheduled_alpha or 1.0
        if not self._has_trace_for_each_pair:
            book.clear()
            return {latest: (step_of(*latest) / alpha, alpha)}
        steps = {pair: step_of(*pair) for pair in book.z}
        book.z = {pair: z for pair, z in book.z.items() if steps[pair] or pair == latest}
        return {pair: (z, steps[pair] / z if z else alpha) for pair, z in book.z.items()}

    @property
    def _has_trace_for_each_pair(self) -> bool:
        return self.tabular and self.setup.storage == "table" and not self.setup.uses_afterstates

    def _critic(self, table: ActionValues, estimate: float) -> Source | None:
        source = source_of(estimate)
        return source if source and source.table != self.tables[id(table)].name else None

    def _compare(self) -> list[Change] | None:
        """All that has changed since the last comparison, if that is quick to find."""
        if self._finder is None or not self._finder.is_quick:
            return None
        with self.listen(False):
            return self._finder.changes()

    def _set_changes(self, update: Update, expected: list[Change]) -> None:
        found = self._compare()
        update.changes = expected if found is None else found
        if found is None and self._finder:
            self._finder.accept(expected)
        self._count(len(update.changes))

    def _record_direct_writes(self) -> None:
        """Whatever changed outside an update, as when a rule solves for all its weights at once."""
        if changes := self._compare():
            state, action, old, new = max(changes, key=lambda it: abs(it.new - it.old))
            moment, name = max(len(self.moments) - 1, 0), self.tables[id(self.values)].name
            unknown = math.nan, math.nan
            self.updates.append(Update(moment, None, name, state, action, {}, *unknown, old, new))
            self.updates[-1].changes, self.updates[-1].direct = changes, True
            self._count(_NUMBERS_OF_AN_UPDATE + len(changes))

    def _arrive(self, S: int, time: int, ending: str) -> Moment:
        index, is_terminal = len(self.moments), ending == "terminated"
        moment = Moment(self.episode, time, int(S) if self.tabular else index, None, ending=ending)
        if not self.tabular:
            moment.observation = self._observations[None if is_terminal else S]
            count = 0 if is_terminal else self.rule.offered.count(S)
            moment.offered = tuple(self.rule.encoder.place(S, A) for A in range(count))
        if not is_terminal:  # which shares its S with the state before it
            self._latest_moment[S] = index
        self.moments.append(moment)
        return moment

    def _located(self, S: int) -> tuple[int | None, int]:
        """A state's moment, if that is known, and its number in the record."""
        if self.tabular:
            return getattr(S, "moment", None), int(S)
        moment = getattr(S, "moment", self._latest_moment.get(S, 0))
        return moment, moment

    def _reported(self, S: int, A: int) -> float:
        return reported(self.rule, self.setup.method.learns_q, S, A)

    def _reported_action(self, A: int) -> int | None:
        return int(A) if self.tables[id(self.values)].has_actions else None

    def _count(self, numbers: int) -> None:
        self.numbers += numbers
        if self.numbers > 2 * MOST_NUMBERS:
            raise Error(
                f"One step's updates involve over {MOST_NUMBERS:,} numbers, too many to record. "
                "Use a smaller n or planning, or shorter episodes."
            )


def _corrects(later: Update, earlier: Update) -> bool:
    same = "moment", "table", "state", "action"
    by_traces = earlier.traces is not None
    return by_traces and all(getattr(earlier, it) == getattr(later, it) for it in same)
