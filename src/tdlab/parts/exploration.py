"""The policies that rules follow and learn about, as compiled parts."""

import math
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Offsets, frozen, offsets_of
from tdlab.base.errors import Error
from tdlab.jit.compilation import inline
from tdlab.jit.part import Part
from tdlab.jit.primitives import rarely, select, wide_multiply
from tdlab.mdp.policy import Policy
from tdlab.parts.randomness import Random
from tdlab.parts.rows import Rows
from tdlab.parts.sampling import draws
from tdlab.parts.schedules import Rate
from tdlab.parts.tables import Table
from tdlab.parts.values import ActionValues

_LOW_HALF = 2**32 - 1


class UncoveredStateError(Error):
    """A given policy has no action for the state whose index is the argument."""


class Chooser(Part):
    """π(A | S), which may depend on the action values Q."""

    def __init__(self, random: Random) -> None:
        self.random = random

    def choose(self, Q: ActionValues, S: int) -> int:
        raise NotImplementedError

    def choose_any(self, Q: ActionValues, S: int) -> int:
        """An exploring start."""
        return self.random.below(Q.actions(S))

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        raise NotImplementedError

    def draw(self, Q: ActionValues, S: int, actions: int) -> int:
        """One of the state's actions, by the policy's probabilities."""
        ticket, chosen = self.random.uniform(), 0
        for A in range(actions):
            chance = self.probability(Q, S, A)
            chosen = select((ticket >= 0) & (chance > 0), A, chosen)
            ticket -= chance
        return chosen

    def expectation(self, Q: ActionValues, S: int) -> float:
        """Σ π(a | S) Q(S, a)"""
        total = 0.0
        for A in range(Q.actions(S)):
            total += self.probability(Q, S, A) * Q[S, A]
        return total

    def see(self, S: int, observation: Any) -> None:
        """From now on, S stands for this observation."""

    def leave(self, S: int) -> None:
        """An action has been taken in S."""

    def note_taken(self, A: int) -> None:
        """That action was A."""

    def tick(self, episode_over: bool) -> None:
        """The step has been learned from."""


class Greedy(Chooser):
    """A best action, with ties split evenly."""

    def choose(self, Q: ActionValues, S: int) -> int:
        return Q.greedy(S, self.random.bits())

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        return Q.greedy_share(S, A)

    def expectation(self, Q: ActionValues, S: int) -> float:
        return Q.max(S)


class EpsilonGreedy(Chooser):
    """With probability ε any action, the greedy ones included; otherwise a greedy one."""

    def __init__(self, random: Random, epsilon: Rate) -> None:
        self.random = random
        self.epsilon = epsilon

    def choose(self, Q: ActionValues, S: int) -> int:
        bits = self.random.bits()  # the low half tosses the coin, the high half picks the action
        explores = (bits & _LOW_HALF) < int(self.epsilon.now(S, 0) * 2.0**32)
        return select(explores, wide_multiply(bits, Q.actions(S))[0], Q.greedy(S, bits))

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        epsilon = self.epsilon.now(S, 0)
        return epsilon / Q.actions(S) + (1 - epsilon) * Q.greedy_share(S, A)

    def expectation(self, Q: ActionValues, S: int) -> float:
        epsilon = self.epsilon.now(S, 0)
        return epsilon * Q.mean(S) + (1 - epsilon) * Q.max(S)

    def leave(self, S: int) -> None:
        self.epsilon.visit(S, 0)

    def tick(self, episode_over: bool) -> None:
        self.epsilon.tick(episode_over)


class Softmax(Chooser, trusted=True):
    """π(A | S) ∝ exp(Q(S, A) / temperature)

    Each weight is kept with the exponent that it was made from, so a step costs one `exp`, not one
    for each action. Exponents are measured from a `level` that follows the state's best value.
    """

    saved = ("levels",)
    derived = "exponents", "weights"

    def __init__(self, random: Random, temperature: Rate, rows: Rows) -> None:
        self.random = random
        self.temperature = temperature
        self.rows = rows
        self.levels = np.zeros(rows.states)
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.exponents, self.weights = np.full((2, self.rows.size), np.nan)  # not yet known

    def exponent(self, Q: ActionValues, S: int, A: int) -> float:
        return float((Q[S, A] - self.levels[S]) * (1 / self.temperature.now(S, 0)))

    def refresh(self, Q: ActionValues, S: int, A: int) -> None:
        cell, exponent = self.rows.cell(S, A), self.exponent(Q, S, A)
        self.weights[cell] = math.exp(min(exponent, 700.0))
        if not Q.refreshes_softmax:
            self.exponents[cell] = exponent

    def weigh(self, Q: ActionValues, S: int) -> float:
        """Bring the state's weights up to date, and return their sum."""
        if not Q.refreshes_softmax:
            for A in range(Q.actions(S)):
                if self.exponents[self.rows.cell(S, A)] != self.exponent(Q, S, A):
                    self.refresh(Q, S, A)
        total = self.sum_weights(Q, S)
        return self.weigh_afresh(Q, S) if rarely(not _is_usable(total)) else total

    def weigh_afresh(self, Q: ActionValues, S: int) -> float:
        """At the state's level, or if that overflows, at a new one."""
        for _ in range(2):
            for A in range(Q.actions(S)):
                self.refresh(Q, S, A)
            total = self.sum_weights(Q, S)
            if _is_usable(total):
                break
            self.levels[S] = Q.max(S)
        return total

    def sum_weights(self, Q: ActionValues, S: int) -> float:
        row = self.rows.start(S)
        total = self.weights[row]
        for A in range(1, Q.actions(S)):
            total += self.weights[row + A]
        return float(total)

    def choose(self, Q: ActionValues, S: int) -> int:
        ticket, row = self.random.uniform() * self.weigh(Q, S), self.rows.start(S)
        passed, chosen = self.weights[row], 0
        for A in range(1, Q.actions(S)):
            chosen += passed <= ticket
            passed += self.weights[row + A]
        return int(chosen)

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        total = self.weigh(Q, S)
        return float(self.weights[self.rows.cell(S, A)] / total)

    def expectation(self, Q: ActionValues, S: int) -> float:
        total, weighted = self.weigh(Q, S), 0.0
        for A in range(Q.actions(S)):
            weighted += self.weights[self.rows.start(S) + A] * Q[S, A]
        return weighted / total

    def leave(self, S: int) -> None:
        self.temperature.visit(S, 0)

    def tick(self, episode_over: bool) -> None:
        self.temperature.tick(episode_over)


@inline
def _is_usable(total: float) -> bool:
    return (total > 1e-50) & (total < 1e50)


class SoftmaxTable(Table, trusted=True):
    """At a constant temperature, refreshes a weight when its value is written, so none is stale."""

    refreshes_softmax = True

    def __init__(
        self, rows: Rows, cells: Offsets, initial: Floats | float, softmax: Softmax
    ) -> None:
        super().__init__(rows, cells, initial)
        self.softmax = softmax

    def add(self, S: int, A: int, change: float) -> None:
        self.weights[self.rows.cell(S, A)] += change
        self.softmax.refresh(self, S, A)

    def keep_only(self, S: int, actions: list[int]) -> None:
        super().keep_only(S, actions)
        self.softmax.weights[self.softmax.rows.start(S) :][: len(actions)] = np.nan


class Uniform(Chooser):
    """Every action alike."""

    def __init__(self, random: Random, rows: Rows) -> None:
        self.random = random
        self.rows = rows

    def choose(self, Q: ActionValues, S: int) -> int:
        actions = self.rows.count(S)
        return self.random.below(actions) if actions > 1 else 0

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        return 1.0 / self.rows.count(S)


class Given(Chooser, trusted=True):
    """A fixed table of probabilities."""

    def __init__(self, random: Random, rows: Rows, policy: Policy) -> None:
        pairs, weights = policy.pairs, policy.weights
        taken = np.flatnonzero(weights)
        counts = np.bincount(pairs.state[taken], minlength=rows.states)
        covered = np.flatnonzero(counts)
        table = np.zeros(rows.size)
        table[rows.cells_of(pairs)] = weights
        self.random = random
        self.rows = rows
        self.weights = frozen(table)
        self.covered = frozen(counts > 0)
        actions = taken - pairs.first[pairs.state[taken]]
        self.draws = draws(
            offsets_of(counts[covered]), weights[taken], actions, covered, rows.states
        )

    def choose(self, Q: ActionValues, S: int) -> int:
        self.rows.check(S, 0)
        return select(self.covered[S], self.draws.draw(S, self.random)[1], 0)

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        return float(self.weights[self.rows.cell(S, A)])

    def leave(self, S: int) -> None:
        if not self.covered[S]:
            raise UncoveredStateError(S)


class Watched(Chooser):
    """Another policy, with its latest `action` and that action's probability `b` kept on view."""

    def __init__(self, inner: Chooser) -> None:
        self.inner = inner
        self.action = 0
        self.b = 0.0

    def chance_of(self, A: int) -> float:
        """Of the action that was taken. A rule may pick its own, and then it is unknown: 0."""
        return self.b if self.action == A else 0.0

    def choose(self, Q: ActionValues, S: int) -> int:
        self.action = self.inner.choose(Q, S)
        self.b = self.inner.probability(Q, S, self.action)
        return self.action

    def choose_any(self, Q: ActionValues, S: int) -> int:
        self.action, self.b = self.inner.choose_any(Q, S), 1 / Q.actions(S)
        return self.action

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        return self.inner.probability(Q, S, A)

    def expectation(self, Q: ActionValues, S: int) -> float:
        return self.inner.expectation(Q, S)

    def see(self, S: int, observation: Any) -> None:
        self.inner.see(S, observation)

    def leave(self, S: int) -> None:
        self.b = 0.0  # in case the rule repeats the action without asking again
        self.inner.leave(S)

    def tick(self, episode_over: bool) -> None:
        self.inner.tick(episode_over)


class Audited(Watched):
    """Notices if a rule takes an action that this policy did not choose."""

    saved = "chosen", "overruled"

    def __init__(self, inner: Chooser) -> None:
        super().__init__(inner)
        self.chosen = -1  # a bit for each action that was chosen since the last step
        self.overruled = False

    def choose(self, Q: ActionValues, S: int) -> int:
        A = super().choose(Q, S)
        self.chosen |= 1 << A % 62
        return A

    def note_taken(self, A: int) -> None:
        self.overruled |= (self.chosen >> A % 62 & 1) == 0
        self.chosen = 0


class Scripted(Watched):
    """Takes the actions of a recording: whoever plays it sets `action` and `b`.

    Expectations are taken under `inner`, the policy that the recording is thought to follow.
    """

    def choose(self, Q: ActionValues, S: int) -> int:
        return self.action

    def choose_any(self, Q: ActionValues, S: int) -> int:
        return self.action

    def leave(self, S: int) -> None:
        self.inner.leave(S)

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        recorded = self.action == A and self.b > 0
        return self.b if recorded else self.inner.probability(Q, S, A)
