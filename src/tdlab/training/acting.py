"""A rule that follows what another has learned, and learns nothing."""

from typing import Any

from tdlab.jit.part import Constant
from tdlab.methods.rule import Rule
from tdlab.parts.exploration import Chooser, Greedy
from tdlab.parts.values import ActionValues

_ANSWERS = "value", "action_value", "policy_probability"


class Acting(Rule):
    """It holds only the learned values, so one piece of machine code serves most methods."""

    def __init__(self, learned: Rule) -> None:
        self.encoder, self.centring, self.random = learned.encoder, learned.centring, learned.random
        self.Q, self.offered, self.predicts = learned.Q, learned.offered, learned.predicts
        self.policy = self.target = learned.target if learned.predicts else Greedy(self.random)
        self.has_own_target = Constant(False)
        self.has_q = Constant(learned.offered is learned.Q.rows)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        return self.policy.choose(self.Q, S2)

    def value(self, S: int) -> float:
        return super().value(S) if self.has_q else self.action_value(S, 0)

    def leave(self, S: int, A: int) -> None:
        if self.predicts:
            self.policy.leave(S)  # which complains if a given policy has no action there

    def tick(self, episode_over: bool) -> None:
        pass


class _OwnPolicy(Chooser):
    def __init__(self, rule: Rule) -> None:
        self.random, self.rule = rule.random, rule

    def see(self, S: int, observation: Any) -> None:
        self.rule.policy.see(S, observation)
        if self.rule.has_own_target:
            self.rule.target.see(S, observation)

    def choose(self, Q: ActionValues, S: int) -> int:
        return self.draw(Q, S, self.rule.offered.count(S))

    def probability(self, Q: ActionValues, S: int, A: int) -> float:
        return self.rule.policy_probability(S, A)


class _Asking(Acting):
    """For a rule that has its own answers, and so must be asked."""

    def __init__(self, learned: Rule) -> None:
        super().__init__(learned)
        self.learned = learned
        self.policy = self.target = _OwnPolicy(learned)

    def value(self, S: int) -> float:
        return self.learned.value(S)

    def action_value(self, S: int, A: int) -> float:
        return self.learned.action_value(S, A)

    def policy_probability(self, S: int, A: int) -> float:
        return self.learned.policy_probability(S, A)


def has_own_answers(rule: Rule) -> bool:
    return any(map(rule.overrides, _ANSWERS))


def acting_for(rule: Rule) -> Acting:
    """It shares the rule's parts: copy it before it observes anything."""
    return (_Asking if has_own_answers(rule) else Acting)(rule)
