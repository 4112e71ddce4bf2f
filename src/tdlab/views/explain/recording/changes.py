"""Finds which estimates have changed by comparing them, so that it need not trust the rule."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.mdp.pairs import Pairs
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.values import LinearValues
from tdlab.views.explain.recording.updates import Change

MOST_COMPARED = 20_000  # estimates; more are too slow to compare after every update
MOST_ASKED = 400  # the same, where the rule must be asked for each, as with a network

Reader = Callable[[], Floats]


class ChangeFinder:
    """Watches only the estimate that is updated, and that of the step's own state and action."""

    follows_all = False

    def __init__(self, rule: Rule, setup: Setup) -> None:
        self.rule, self.setup, self.has_actions = rule, setup, setup.method.learns_q
        self._watched: tuple[int, int, int] | None = None
        self._value = 0.0

    def begin_step(self, S: int, A: int, state: int) -> None:
        """`state` is the number that S has in the record."""
        self._watched, self._value = (S, A, state), self._read(S, A)

    def during(self, write: Callable[[], None], S: int, A: int, state: int) -> list[Change]:
        """Make an update of (S, A), and give what it changed."""
        old = self._read(S, A)
        write()
        self.unannounced()
        return self._change(state, A, old, self._read(S, A))

    def unannounced(self) -> list[Change]:
        """What has changed since the last call of any of these methods."""
        if self._watched is None:
            return []
        S, A, state = self._watched
        old, self._value = self._value, self._read(S, A)
        return self._change(state, A, old, self._value)

    def completed(self, found: list[Change], by_traces: list[Change]) -> list[Change]:
        """An update's changes, given those that `during` found and those that its traces show."""
        return by_traces

    def finish(self) -> None:
        """Refuse the recording if it has missed something."""

    def _read(self, S: int, A: int) -> float:
        return reported(self.rule, self.has_actions, S, A)

    def _change(self, state: int, A: int, old: float, new: float) -> list[Change]:
        is_same = old == new or (old != old and new != new)
        return [] if is_same else [Change(state, int(A) if self.has_actions else None, old, new)]


class _AllCompared(ChangeFinder):
    """Compares every estimate with its value at the last comparison."""

    follows_all = True

    def __init__(self, rule: Rule, setup: Setup, pairs: Pairs, read_all: Reader) -> None:
        super().__init__(rule, setup)
        self.pairs, self.read_all, self.known = pairs, read_all, read_all()

    def begin_step(self, S: int, A: int, state: int) -> None:
        if self.setup.masked:  # a new mask rearranges its state's row, which is no update
            self.known = self.read_all()

    def during(self, write: Callable[[], None], S: int, A: int, state: int) -> list[Change]:
        write()
        return self.unannounced()

    def unannounced(self) -> list[Change]:
        before, self.known = self.known, self.read_all()
        changes = []
        for at in np.flatnonzero(before.view(np.int64) != self.known.view(np.int64)).tolist():
            state = int(self.pairs.state[at]) if self.has_actions else at
            A = at - int(self.pairs.first[state])
            changes += self._change(state, A, float(before[at]), float(self.known[at]))
        return changes

    def completed(self, found: list[Change], by_traces: list[Change]) -> list[Change]:
        return found


class _ComparedAtTheEnd(ChangeFinder):
    """For a table that is too large to compare after each update."""

    follows_all = True

    def __init__(self, rule: Rule, setup: Setup, whole: _AllCompared) -> None:
        super().__init__(rule, setup)
        self.whole = whole

    def during(self, write: Callable[[], None], S: int, A: int, state: int) -> list[Change]:
        return self._expect(super().during(write, S, A, state))

    def completed(self, found: list[Change], by_traces: list[Change]) -> list[Change]:
        return self._expect(by_traces)

    def finish(self) -> None:
        if not self.setup.masked and self.whole.unannounced():
            raise Error(
                f"{self.setup.method.name} changes estimates without updating them one by one, "
                "and this problem has too many to follow that. Explain it on a smaller problem."
            )

    def _expect(self, changes: list[Change]) -> list[Change]:
        known, first = self.whole.known, self.whole.pairs.first
        for state, action, _, new in changes:
            known[state if action is None else first[state] + action] = new
        return changes


def finder_for(rule: Rule, setup: Setup) -> ChangeFinder:
    """The most thorough one that is quick enough."""
    pairs = setup.space
    if not isinstance(pairs, Pairs) or (read_all := reader_for(rule, setup, pairs)) is None:
        return ChangeFinder(rule, setup)
    whole = _AllCompared(rule, setup, pairs, read_all)
    return whole if len(whole.known) <= MOST_COMPARED else _ComparedAtTheEnd(rule, setup, whole)


def reported(rule: Rule, has_actions: bool, S: int, A: int) -> float:
    """The estimate that the run reports, without the offset that reward centring adds to all."""
    if not _has_own_answer(rule, has_actions):
        return float(rule.Q[S, min(A, rule.Q.actions(S) - 1)])
    answer = rule.action_value(S, A) if has_actions else rule.value(S)
    return float(answer - rule.centring.offset())


def reader_for(rule: Rule, setup: Setup, pairs: Pairs) -> Reader | None:
    """A function that gives `reported` for each pair, or each state; None if that is too slow."""
    Q, has_actions = rule.Q, setup.method.learns_q
    cells = Q.rows.cells_of(pairs) if has_actions else np.arange(len(pairs.states))
    is_plain = not _has_own_answer(rule, has_actions)
    if is_plain and Q.read(cells[:1]) is not None:
        return lambda: np.asarray(Q.read(cells))
    linear = Q if is_plain and isinstance(Q, LinearValues) and not setup.masked else None
    if len(cells) > (MOST_COMPARED if linear else MOST_ASKED):
        return None
    counts = pairs.counts if has_actions else np.ones(len(cells), int)
    every = [(S, A) for S, count in enumerate(counts.tolist()) for A in range(count)]
    if linear:
        return _by_matrix(linear, every)
    ask = partial(reported, rule, has_actions)
    return lambda: np.array([ask(S, A) if Q.actions(S) > A else 0.0 for S, A in every])


def _by_matrix(Q: LinearValues, every: list[tuple[int, int]]) -> Reader:
    """Xw + c, where c is the part that has no weights, such as the reward of an afterstate."""
    from scipy.sparse import csr_array

    entries = [
        (row, Q.feature(S, A, k), Q.activation(S, A, k))
        for row, (S, A) in enumerate(every)
        for k in range(Q.active(S, A))
    ]
    rows, features, activations = map(np.array, zip(*entries, strict=True))
    used, columns = np.unique(features, return_inverse=True)
    X = csr_array((activations.astype(float), (rows, columns)), shape=(len(every), len(used)))

    def product() -> Floats:
        return np.asarray(X @ np.array([Q.weight(index) for index in used.tolist()]))

    constant = np.array([Q[pair] for pair in every]) - product()
    return lambda: product() + constant


def _has_own_answer(rule: Rule, has_actions: bool) -> bool:
    return rule.overrides("action_value" if has_actions else "value")
