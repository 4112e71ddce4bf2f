"""A policy with parameters of its own (Section 13.1)."""

import math

import numpy as np

from tdlab.parts.exploration import Chooser
from tdlab.parts.randomness import Random
from tdlab.parts.values import ActionValues


class SoftmaxActor(Chooser, trusted=True):
    """π(A | S) ∝ exp H(S, A), whatever values Q it is shown."""

    derived = ("chances",)

    def __init__(self, random: Random, H: ActionValues, most_actions: int) -> None:
        self.random, self.H, self.most_actions = random, H, most_actions
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.chances = np.zeros(self.most_actions)

    def weigh(self, S: int) -> None:
        """Work out π(· | S), which `log_gradient` then reads."""
        chances, actions, best, total = self.chances, self.H.actions(S), -np.inf, 0.0
        for A in range(actions):
            chances[A] = self.H[S, A]
            best = max(best, chances[A])
        for A in range(actions):
            chances[A] = math.exp(chances[A] - best)
            total += chances[A]
        for A in range(actions):
            chances[A] /= total

    def log_gradient(self, taken: int, A: int) -> float:
        """∂ ln π(taken | S) / ∂H(S, A), for the state that was weighed last (13.9)."""
        return (1.0 if taken == A else 0.0) - float(self.chances[A])

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        self.weigh(S)
        return float(self.chances[A])

    def choose(self, Q: ActionValues, S: int) -> int:
        self.weigh(S)
        ticket, chosen = self.random.uniform(), 0
        for A in range(self.H.actions(S) - 1):
            ticket -= self.chances[A]
            chosen += ticket >= 0
        return int(chosen)
