"""Fixed policies over vectors, which no table can hold."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.jit.copying import readable_copy
from tdlab.jit.part import Part
from tdlab.mdp.box import Box
from tdlab.mdp.policy import Policy
from tdlab.parts.exploration import Chooser
from tdlab.parts.offers import Offers
from tdlab.parts.own_features import example_state
from tdlab.parts.randomness import Random
from tdlab.parts.state_forms import StateForm, form_of
from tdlab.parts.values import ActionValues


class Controller(Part):
    """A policy as a part: `weigh` writes the probability of every action to `chances`."""

    def __init__(self, actions: int) -> None:
        self.chances = np.zeros(actions)

    def weigh(self, observation: Any, offers: Offers, S: int) -> None:
        """The observation's actions are those of S in `offers`."""
        raise NotImplementedError


class _FunctionController(Controller):
    def __init__(self, box: Box, function: Callable[[Any], Any], form: StateForm) -> None:
        super().__init__(len(box.actions))
        self.function, self.form, self.first = function, form, int(box.actions[0])

    def weigh(self, observation: Any, offers: Offers, S: int) -> None:
        action = self.function(self.form.native(observation)) - self.first
        if not 0 <= action < len(self.chances) or int(action) != action:
            raise Error("The given policy returned something that is not one of the actions.")
        self.chances[:] = 0.0
        self.chances[int(action)] = 1.0


@dataclass(frozen=True, eq=False)
class VectorPolicy:
    """A given policy over vectors, in the form that a rule can follow."""

    controller: Controller = field(repr=False)

    @classmethod
    def of(cls, given: Any, box: Box) -> "VectorPolicy":
        """From a function of the state, or from the policy that a run has learned."""
        if hasattr(given, "controller_for"):
            return cls(given.controller_for(box))
        if isinstance(given, Policy):
            raise Error(
                "This policy is a table, and these states are vectors. If it was learned or solved "
                "over bins, give this run the same state_bins."
            )
        if not (callable(given) and isinstance(box.actions[0], Integral)):
            raise Error(
                'With continuous observations, a fixed policy is "uniform", a run\'s .policy, or '
                "a plain function from a state to an action of a Discrete space."
            )
        function, form = given, form_of(box)
        try:
            action = function(example_state(box))
        except TypeError:
            if len(box.low) > 1:
                raise
            form = StateForm(box.encoded_type)  # it takes a lone number as a tuple of one
            action = function(box.encode(example_state(box)))
        if not isinstance(action, Integral | np.bool_):
            raise Error(f"The policy must return an action, an integer, not {action!r:.80}.")
        return cls(_FunctionController(box, function, form))


class Controlled(Chooser, trusted=True):
    """Asks a controller when it sees an observation, and keeps the answer in the state's slot."""

    saved = not_rewound = ("chances",)

    def __init__(self, random: Random, offers: Offers, policy: VectorPolicy) -> None:
        self.random, self.offers = random, offers
        self.controller = readable_copy(policy.controller)
        self.chances = np.zeros(offers.rows.size)

    def see(self, S: int, observation: Any) -> None:
        offers, total = self.offers, 0.0
        self.controller.weigh(observation, offers, S)
        for A in range(offers.rows.count(S)):
            chance = self.controller.chances[offers.action(S, A)]
            self.chances[offers.rows.cell(S, A)] = chance
            total += chance
        if total < 1 - 1e-9:
            raise Error("The given policy chose an action that its state does not allow.")

    def choose(self, Q: ActionValues, S: int) -> int:
        for A in range(self.offers.rows.count(S)):
            if self.probability(Q, S, A) == 1:  # so a certain choice uses up no random number
                return A
        return self.draw(Q, S, self.offers.rows.count(S))

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        if not (0 <= S < self.offers.rows.states and 0 <= A < self.offers.rows.count(S)):
            raise IndexError("a state or an action is out of range")
        return float(self.chances[self.offers.rows.cell(S, A)])
