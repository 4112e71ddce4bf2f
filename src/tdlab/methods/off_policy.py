"""What the linear prediction rules of Chapter 11 share: the importance ratio of one step."""

from functools import partial

from tdlab.methods.method import target_setting
from tdlab.methods.rule import StateRule
from tdlab.methods.setup import Setup
from tdlab.parts.values import LinearValues

fixed_target_setting = partial(
    target_setting,
    doc="policy: Learn about this policy while following another. The one followed must sometimes "
    "take every action that the target might.",
)


class StepRatioRule(StateRule):
    """A rule that keeps b(A | S) for the action under way. With no target, every ratio is 1."""

    saved = ("b",)

    Q: LinearValues  # the weights behind V, as the values of the one action 0

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.b = 1.0
        self.needs_behaviour_probabilities = bool(self.has_own_target)  # type: ignore[misc]

    def begin(self, S: int) -> int:
        return self.choose(S)

    def choose(self, S: int) -> int:
        A = self.policy.choose(self.Q, S)
        if self.has_own_target:
            self.b = self.policy.probability(self.Q, S, A)
        return A

    def ratio(self, S: int, A: int) -> float:
        """ρ = π(A | S) / b(A | S)"""
        return self.target.probability(self.Q, S, A) / self.b if self.has_own_target else 1.0
