"""Fixed policies over continuous observations, which no table can hold."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Integral
from types import FunctionType
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.jit.user_code import digest
from tdlab.mdp.box import Box
from tdlab.parts.exploration import Chooser
from tdlab.parts.randomness import Random
from tdlab.parts.rows import Rows
from tdlab.parts.values import ActionValues


@dataclass(frozen=True, eq=False)
class Steering:
    """`decide(observation)` is the action, counted from `first`. It is a function or a part."""

    decide: Callable[[Any], Any] = field(repr=False)
    first: int
    fingerprint: str  # by which a study knows its folder

    @classmethod
    def of(cls, given: Any, box: Box) -> "Steering":
        """From a plain function, or from the policy of a run with tiles."""
        if hasattr(given, "steering"):
            steering: Steering = given.steering(box)
            return steering
        function, first = getattr(given, "py_func", given), box.actions[0]  # undo @njit
        if not (isinstance(function, FunctionType) and isinstance(first, Integral)):
            raise Error(
                'With continuous observations, a fixed policy is "uniform", a run\'s .policy, or '
                "a plain function from a tuple of numbers to an action of a Discrete space."
            )
        action = function(tuple(np.clip(0.0, box.low, box.high).tolist()))
        if not isinstance(action, Integral | np.bool_):
            raise Error(f"The policy must return an action, an integer, not {action!r:.80}.")
        return cls(function, int(first), digest(function))


class Steered(Chooser, trusted=True):
    """Decides when it sees an observation, and keeps the action for as long as the state's slot."""

    saved = ("chosen",)
    not_rewound = ("chosen",)

    def __init__(self, random: Random, rows: Rows, steering: Steering) -> None:
        self.random, self.rows = random, rows
        self.decide, self.first = deepcopy(steering.decide), steering.first
        self.chosen = np.zeros(rows.states, np.int64)

    def see(self, S: int, observation: Any) -> None:
        A = self.decide(observation) - self.first
        if not 0 <= A < self.rows.count(S) or int(A) != A:
            raise Error("The given policy returned something that is not one of the actions.")
        self.chosen[S] = A

    def choose(self, Q: ActionValues, S: int) -> int:
        self.rows.check(S, 0)
        return int(self.chosen[S])

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        return 1.0 if self.choose(Q, S) == A else 0.0
