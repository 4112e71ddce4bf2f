"""The policies that rules follow and learn about, as compiled parts."""

import math

import numpy as np

from tdlab.core.arrays import frozen, offsets_of
from tdlab.core.errors import Error
from tdlab.core.parts import Part
from tdlab.core.policy import Policy
from tdlab.core.primitives import select, wide_multiply
from tdlab.core.randomness import Random
from tdlab.core.rows import Rows
from tdlab.core.sampling import draws
from tdlab.core.schedules import Rate
from tdlab.core.tables import ActionValues

_LOW_HALF = 2**32 - 1


class UncoveredStateError(Error):
    """A given policy has no action for the state whose index is the argument."""


class Chooser(Part):
    """π(A | S), which may depend on the action values Q."""

    def choose(self, Q: ActionValues, S: int) -> int:
        raise NotImplementedError

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        raise NotImplementedError

    def expectation(self, Q: ActionValues, S: int) -> float:
        """Σ π(a | S) Q(S, a)"""
        total = 0.0
        for A in range(Q.actions(S)):
            total += self.probability(Q, S, A) * Q[S, A]
        return total

    def tick(self, S: int, episode_over: bool) -> None:
        """Called after each step, with the state that it was taken in."""


class Greedy(Chooser):
    """A best action, with ties split evenly."""

    def __init__(self, random: Random) -> None:
        self.random = random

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

    def tick(self, S: int, episode_over: bool) -> None:
        self.epsilon.visit(S, 0)
        self.epsilon.tick(episode_over)


class Softmax(Chooser):
    """π(A | S) ∝ exp(Q(S, A) / temperature)"""

    scratch = ("weights",)

    def __init__(self, random: Random, temperature: Rate, most_actions: int) -> None:
        self.random = random
        self.temperature = temperature
        self.weights = np.zeros(most_actions)

    def weigh(self, Q: ActionValues, S: int) -> float:
        """Fill `weights` for this state, and return their sum."""
        best, sharpness, total = Q.max(S), 1 / self.temperature.now(S, 0), 0.0
        for A in range(Q.actions(S)):
            self.weights[A] = math.exp((Q[S, A] - best) * sharpness)
            total += self.weights[A]
        return total

    def choose(self, Q: ActionValues, S: int) -> int:
        left, chosen = self.random.uniform() * self.weigh(Q, S), 0
        for A in range(Q.actions(S) - 1):
            left -= self.weights[A]
            chosen += left >= 0
        return int(chosen)

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        total = self.weigh(Q, S)
        Q.rows.check(S, A)
        return float(self.weights[A] / total)

    def expectation(self, Q: ActionValues, S: int) -> float:
        total, weighted = self.weigh(Q, S), 0.0
        for A in range(Q.actions(S)):
            weighted += self.weights[A] * Q[S, A]
        return weighted / total

    def tick(self, S: int, episode_over: bool) -> None:
        self.temperature.visit(S, 0)
        self.temperature.tick(episode_over)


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


class Given(Chooser):
    """A fixed table of probabilities."""

    def __init__(self, random: Random, rows: Rows, policy: Policy) -> None:
        pairs, weights = policy.pairs, policy.weights
        taken = np.flatnonzero(weights)
        counts = np.bincount(pairs.state[taken], minlength=rows.states)
        covered = np.flatnonzero(counts)
        table = np.zeros(rows._size)
        table[rows.cells_of(pairs)] = weights
        self.random = random
        self.rows = rows
        self.weights = frozen(table)
        self.covered = frozen(counts > 0)
        self.draws = draws(offsets_of(counts[covered]), weights[taken], covered, rows.states)
        self.actions = frozen((taken - pairs.first[pairs.state[taken]])[self.draws._entries])

    def choose(self, Q: ActionValues, S: int) -> int:
        self.rows.check(S, 0)
        return select(self.covered[S], self.actions[self.draws.draw(S, self.random)], 0)

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        return float(self.weights[self.rows.cell(S, A)])

    def tick(self, S: int, episode_over: bool) -> None:
        if not self.covered[S]:
            raise UncoveredStateError(S)


class Scripted(Chooser):
    """Takes the action that a recording took. Whoever plays the recording sets `action` and `b`.

    Expectations are taken under `habit`, the policy that the recording is thought to follow.
    """

    def __init__(self, habit: Chooser) -> None:
        self.habit = habit
        self.action = 0
        self.b = 0.0  # the probability with which it was taken, if that was recorded

    def choose(self, Q: ActionValues, S: int) -> int:
        return self.action

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        """Of the action that was just chosen."""
        return self.b if self.b > 0 else self.habit.probability(Q, S, A)

    def expectation(self, Q: ActionValues, S: int) -> float:
        return self.habit.expectation(Q, S)

    def tick(self, S: int, episode_over: bool) -> None:
        self.habit.tick(S, episode_over)
