"""Finds which estimates have changed by comparing them, so that it need not trust the rule."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.mdp.pairs import Pairs
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.values import LinearValues
from tdlab.views.explain.recording.updates import Change

MOST_COMPARED = 20_000  # estimates; more are too slow to compare after every update
MOST_ASKED = 400  # the same, where the rule must be asked for each, as with a network

Reader = Callable[[], Floats]


class ChangeFinder:
    """Compares all the estimates that a run reports with their values at the last comparison."""

    def __init__(self, read: Reader, pairs: Pairs, has_actions: bool) -> None:
        self.read, self.pairs, self.has_actions = read, pairs, has_actions
        self.known = read()

    @property
    def is_quick(self) -> bool:
        return len(self.known) <= MOST_COMPARED

    def changes(self) -> list[Change]:
        before, self.known = self.known, self.read()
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
    rows, features, activations = zip(*entries, strict=True)
    used, columns = np.unique(features, return_inverse=True)
    X = csr_array((activations, (rows, columns)), (len(every), len(used)), float)

    def product() -> Floats:
        return np.asarray(X @ np.array([Q.weight(index) for index in used.tolist()]))

    constant = np.array([Q[pair] for pair in every]) - product()
    return lambda: product() + constant


def _has_own_answer(rule: Rule, has_actions: bool) -> bool:
    return rule.overrides("action_value" if has_actions else "value")
