"""Reads what a rule has learned, in the user's labels and units."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import Error
from tdlab.jit.machine import Machine
from tdlab.jit.part import Constant, Part
from tdlab.mdp.box import Box
from tdlab.mdp.estimates import Estimates
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.mdp.space import Space
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Audited
from tdlab.training.acting import acting_for, has_own_answers
from tdlab.training.learned_policy import LearnedPolicy

_WORTH_COMPILING = 5000  # pairs


class _Reading(NamedTuple):
    """As the rule keeps them: to be maximised. What is None follows from the rest."""

    q: Floats | None
    values: Floats | None
    probabilities: Floats | None


class Learned(Estimates):
    """A rule's estimates. Where states cannot be listed, `q` and `values` are None."""

    def __init__(
        self,
        rule: Rule,
        setup: Setup,
        space: Space,
        looks_like: Mapping[int, int] | None = None,
        *,
        compiled: bool = True,
    ) -> None:
        self._rule, self._setup, self._space = rule, setup, space
        self._looks_like, self._compiled = looks_like or {}, compiled

    @property
    def sign(self) -> float:
        return self._setup.sign

    @property
    def pairs(self) -> Pairs:
        if not isinstance(self._space, Pairs):
            raise Error(
                "These states cannot be listed, so there is no table. "
                "Ask policy.action_values(observation) instead."
            )
        return self._space

    @cached_property
    def pair_q(self) -> Floats | None:
        if not self._space.tabular or (q := self._reading.q) is None:
            return None
        return self._reported(q, self.pairs.state)

    @cached_property
    def values(self) -> Floats | None:  # type: ignore[override]
        """Each state's value; under the average objective, relative to the others."""
        if not self._space.tabular:
            return None
        if (values := self._reading.values) is not None:
            return self._reported(values, np.arange(len(values)))
        assert self.pair_q is not None
        if self._setup.predicts:
            return self.pairs.total(self.policy.weights * self.pair_q)
        return self.sign * self.pairs.highest(self.sign * self.pair_q) + 0.0

    @cached_property
    def policy(self) -> Any:
        """The rule's own policy: as a rule the greedy one, or in prediction the given one."""
        setup, space, rule = self._setup, self._space, self._current_rule()
        if isinstance(rule.policy, Audited) and rule.policy.overruled:
            raise Error(
                f"{type(rule).__name__} picks its own actions, so the given policy is not the one "
                "that it follows. Say what is: define policy_probability(self, S, A) in the rule."
            )
        if isinstance(space, Box):
            return LearnedPolicy(rule, setup, compiled=self._compiled)
        if setup.predicts:
            return setup.judged_policy(self.pairs)
        if (probabilities := self._reading.probabilities) is not None:
            policy = self._checked_policy(probabilities)
        else:
            assert self.pair_q is not None
            policy = Policy.greedy(self.pairs, self.sign * self.pair_q)
        for hidden, seen in self._looks_like.items():  # a policy cannot act on what it cannot see
            policy.weights[self.pairs.of(hidden)] = policy.weights[self.pairs.of(seen)]
        return policy

    @cached_property
    def weights(self) -> Floats | None:
        """With linear features: [feature] for V or afterstates, and [feature, action] for Q."""
        weights = self._current_rule().Q.learned_weights()
        return None if weights is None else self.sign * weights + 0.0

    def _current_rule(self) -> Rule:
        return self._rule

    @cached_property
    def _reading(self) -> _Reading:
        rule, pairs, has_q = self._current_rule(), self.pairs, self._setup.method.learns_q
        cells = rule.Q.rows.cells_of(pairs) if has_q else np.arange(len(pairs.states))
        if not has_own_answers(rule) and (table := rule.Q.read(cells)) is not None:
            table += rule.centring.offset()
            return _Reading(table, None, None) if has_q else _Reading(None, table, None)
        reader = _TableReader(acting_for(rule), pairs, has_q or rule.overrides("action_value"))
        compiled = self._compiled and len(pairs) > _WORTH_COMPILING
        Machine(reader, compiled=compiled).method("read")(())
        own_value = rule.overrides("value") or not reader.has_q
        return _Reading(
            reader.q if reader.has_q else None,
            reader.values if own_value else None,
            reader.probabilities if rule.overrides("policy_probability") else None,
        )

    def _checked_policy(self, probabilities: Floats) -> Policy:
        pairs = self.pairs
        sums, lowest = pairs.total(probabilities), -pairs.highest(-probabilities)
        for state in np.flatnonzero(
            (pairs.counts > 0) & ~((abs(sums - 1) < 1e-6) & (lowest >= 0))
        ).tolist():
            raise Error(
                f"In state {pairs.states[state]!r}, policy_probability gives "
                f"{probabilities[pairs.of(state)].tolist()}, which are not a distribution."
            )
        return Policy(pairs, probabilities / sums[pairs.state])

    def _endings(self) -> Flags | None:
        """The states that only end episodes. They are worth 0, whatever is stored for them."""
        return None

    def _reported(self, estimates: Floats, states: Any) -> Floats:
        reported = self.sign * estimates + 0.0
        if (endings := self._endings()) is not None:
            reported[endings[states]] = 0.0
        return reported


class _TableReader(Part):
    """Asks a rule about every state and action."""

    def __init__(self, rule: Rule, pairs: Pairs, has_q: bool) -> None:
        self.rule, self.first, self.has_q = rule, pairs.first, Constant(has_q)
        self.q, self.probabilities = np.zeros(len(pairs)), np.zeros(len(pairs))
        self.values = np.zeros(len(pairs.states))

    def read(self) -> None:
        for S in range(len(self.values)):
            first, actions = self.first[S], self.first[S + 1] - self.first[S]
            self.values[S] = self.rule.value(S) if actions else 0.0
            for A in range(actions):
                self.probabilities[first + A] = self.rule.policy_probability(S, A)
                self.q[first + A] = self.rule.action_value(S, A) if self.has_q else 0.0
