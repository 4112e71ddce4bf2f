"""Builds the record of one rule's updates from what the spies in its parts report."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tdlab.base.errors import Error
from tdlab.methods.setup import Setup
from tdlab.parts.centring import AverageReward
from tdlab.parts.values import ActionValues
from tdlab.training.learner import Learner
from tdlab.views.explain.recording.changes import finder_for
from tdlab.views.explain.recording.eligibility import BookTraces
from tdlab.views.explain.recording.moments import MomentLog
from tdlab.views.explain.recording.step_sizes import StepSizes
from tdlab.views.explain.recording.traced import (
    Source,
    Terms,
    Traced,
    Visit,
    error_in,
    final_terms,
    source_of,
)
from tdlab.views.explain.recording.updates import AverageMove, Change, Trace, Update

MOST_NUMBERS = 500_000  # that one rule may read, use and change before recording stops
_NUMBERS_OF_AN_UPDATE = 10  # its own, beside its terms

Write = Callable[[], None]  # makes the real change to the estimates


class TableInfo(NamedTuple):
    name: str
    has_actions: bool


class Recorder:
    """One learner's moments and updates, from now on."""

    def __init__(self, learner: Learner, setup: Setup) -> None:
        self.rule, self.setup, self.values = learner.rule, setup, learner.rule.Q
        self.log = MomentLog(learner, setup.space.tabular)
        self.finder = finder_for(learner.rule, setup)
        self.updates: list[Update] = []
        self.tables: dict[int, TableInfo] = {}  # by the table's id
        self.listening = False
        self.numbers = 0
        # What the spies last saw.
        self.step_sizes = StepSizes(setup.method)
        self.reward_terms: Terms = {}  # the reward, and any average that is taken from it
        self._policies: dict[int, list[float]] = {}  # read since the last update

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
        self.log.step(S, A, next(iter(self.reward_terms)).value, S2, ending)
        now = self.log.now
        self.step_sizes.clear()
        self._policies = {}
        self.finder.begin_step(S, A, self.log.moments[now - 1].state)
        terms = {it._replace(moment=now): weight for it, weight in self.reward_terms.items()}
        with self.listen(not self.setup.method.plans_in_sweeps):
            yield Visit.at(S, now - 1), Traced.of(R, terms), Visit.at(S2, now)
        self._record_direct_writes()
        if self.rule.overrides("policy_probability"):
            self._record_policy(S, now)

    def source(self, kind: str, value: float, table: ActionValues, S: int, A: int | None) -> Source:
        self._count(1)
        name, has_actions = self.tables[id(table)]
        moment, state = self.log.locate(S)
        action = int(A) if has_actions and A is not None else None
        return Source(kind, float(value), moment, name, state, action)

    def step_size(self, table: ActionValues) -> float | None:
        return self.step_sizes.of(self.tables[id(table)].name)

    def averaged(self, S: int, probabilities: list[float]) -> None:
        """The rule has taken an expectation over the actions of S."""
        if (moment := self.log.locate(S)[0]) is not None:
            self._policies[moment] = probabilities
            self._count(len(probabilities))

    def move(
        self, table: ActionValues, S: int, A: int, G: float, alpha: float, write: Write
    ) -> Update:
        """Record the move of one estimate towards G."""
        self._record_direct_writes()
        centring, state = self.rule.centring, self.log.locate(S)[1]
        average = centring.average if isinstance(centring, AverageReward) else 0.0
        with self.listen(False):
            old = table[S, A]
            changes = self.finder.during(write, S, A, state)
            new = table[S, A]
        estimate, terms = self.source("value", old, table, S, A), final_terms(G)
        update = Update(
            *(self.log.now, estimate.moment, estimate.table, state, estimate.action, terms),
            *(float(G), float(alpha), float(old), float(new), self.step_size(table)),
            policies=self._policies,
            changes=changes,
        )
        if isinstance(centring, AverageReward) and table.centring is centring:
            update.average = AverageMove(average, centring.average, centring.eta)
        self._policies = {}
        self.updates.append(update)
        self._count(_NUMBERS_OF_AN_UPDATE + len(terms) + len(changes))
        return update

    def assign(self, table: ActionValues, S: int, A: int, new: float, write: Write) -> None:
        """Record an assignment. Unless it spells out a step, `new` is its target."""
        if self._spelled_step(table, S, A, new, write) is None:
            self.move(table, S, A, new, 1.0, write)

    def add(self, table: ActionValues, S: int, A: int, change: float, write: Write) -> None:
        """Record an addition. Straight after an update by traces, it is a correction to that."""
        update = self._spelled_step(table, S, A, table[S, A] + change, write)
        if update is None:
            update = self.move(table, S, A, change, math.nan, write)
            update.target, update.addition = math.nan, float(change)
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
        S, A = book.end_step()
        error, has_actions = error_in(delta), self.tables[id(table)].has_actions
        error = error if error and error.factor == 1 else None
        G = error.target if error else delta + table[S, A]
        setup, alpha = self.setup, self.step_size(table) or 1.0
        is_table = setup.space.tabular and setup.storage == "table" and not setup.uses_afterstates
        with self.listen(False):
            live = book.live(step_of, alpha, for_each_pair=is_table)
            before = [table[pair] for pair in live]
        update = self.move(table, S, A, G, alpha, write)
        update.critic = self._critic(table, error.estimate) if error else None
        update.trace_error, update.visit = float(delta), book.visit if is_table else None
        with self.listen(False):
            update.traces = [
                Trace(self.log.locate(s)[1], a if has_actions else None, *trace, old, table[s, a])
                for ((s, a), trace), old in zip(live.items(), before, strict=True)
            ][::-1]
        if table is self.values and is_table:
            moved = [Change(*it[:2], it.old, it.new) for it in update.traces if it.old != it.new]
            update.changes = self.finder.completed(update.changes, moved)
        self._count(max(len(live) - len(update.changes), 0))

    def _spelled_step(
        self, table: ActionValues, S: int, A: int, new: float, write: Write
    ) -> Update | None:
        """Record `new` as old + α(G − estimate), if that is how it was worked out."""
        if (error := error_in(new)) is None:
            return None
        with self.listen(False):
            old = table[S, A]
        for critic in self._critic(table, error.estimate), source_of(error.estimate):
            spelled = old + error.factor * (float(error.target) - (critic.value if critic else old))
            if math.isclose(spelled, new, abs_tol=1e-12):
                update = self.move(table, S, A, error.target, error.factor, write)
                update.critic = critic
                return update
        return None

    def _critic(self, table: ActionValues, estimate: float) -> Source | None:
        source = source_of(estimate)
        return source if source and source.table != self.tables[id(table)].name else None

    def _record_direct_writes(self) -> None:
        """Whatever changed outside an update, as when a rule solves for all its weights at once."""
        with self.listen(False):
            changes = self.finder.unannounced()
        if changes:
            state, action, old, new = max(changes, key=lambda it: abs(it.new - it.old))
            place = self.log.now, None, self.tables[id(self.values)].name, state, action
            self.updates.append(Update(*place, {}, math.nan, math.nan, old, new))
            self.updates[-1].changes, self.updates[-1].direct = changes, True
            self._count(_NUMBERS_OF_AN_UPDATE + len(changes))

    def _record_policy(self, S: int, now: int) -> None:
        """For a rule whose policy is its own, such as an actor's: what that now is in S."""
        actions = range(self.rule.offered.count(S))
        self.log.moments[now - 1].policy = [
            float(self.rule.policy_probability(S, A)) for A in actions
        ]
        self._count(len(actions))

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
