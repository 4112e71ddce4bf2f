"""The policy that a run has learned over states that cannot be listed."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.jit.copying import readable_copy
from tdlab.jit.machine import Machine
from tdlab.jit.part import Constant
from tdlab.mdp.box import Box
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.network.perceptron import learned_parts
from tdlab.parts.offers import Offers
from tdlab.parts.vector_policies import Controller
from tdlab.training.acting import acting_for
from tdlab.training.masks import VectorMasks
from tdlab.training.preparation import make_setup
from tdlab.training.storage.snapshot import Snapshot
from tdlab.training.storage.state import state_of

_READING = threading.RLock()  # a policy answers through one buffer
_CALLS_BEFORE_COMPILING = 100
_FACTS = "sign", "average", "own_features", "afterstates", "masked"


class _Reader(Controller):
    """Asks a rule about one observation."""

    def __init__(self, rule: Rule, actions: int, has_q: bool) -> None:
        super().__init__(actions)
        self.rule, self.has_q = rule, Constant(has_q)
        self.values = np.zeros(actions if has_q else 1)

    def weigh(self, observation: Any, offers: Offers, S: int) -> None:
        self.rule.encoder.offers.copy_mask(offers, S)
        self.choose(observation)

    def choose(self, observation: Any) -> int:
        """Fill in `chances`, and return the first of the likeliest actions."""
        rule, S, best = self.rule, self.rule.observe(observation, False), 0
        for action in range(len(self.chances)):
            self.chances[action] = 0.0
        for A in range(rule.offered.count(S)):
            action = rule.encoder.place(S, A)
            self.chances[action] = rule.policy_probability(S, A)
            best = action if self.chances[action] > self.chances[best] else best
        return best

    def evaluate(self, observation: Any) -> int:
        """Fill in `values`."""
        rule, S = self.rule, self.rule.observe(observation, False)
        for action in range(len(self.values)):
            self.values[action] = -np.inf if self.has_q else rule.value(S)
        for A in range(rule.offered.count(S) if self.has_q else 0):
            self.values[rule.encoder.place(S, A)] = rule.action_value(S, A)
        return 0


@stored("TiledPolicy")
class LearnedPolicy:
    """A policy over vectors. Call it with an observation for the likeliest action.

    If the environment has action masks, pass the observation's as `mask`.

    Examples
    --------
    >>> policy = tdlab.train("MountainCar-v0", steps=100, compiled=False).policy
    >>> policy([0.4, 0.06]), policy.probabilities([0.4, 0.06])[0]
    (0, 0.3333333333333333)
    """

    def __init__(self, rule: Rule, setup: Setup, *, compiled: bool = True) -> None:
        assert isinstance(setup.space, Box)
        self._rule, self._setup, self._box = readable_copy(rule), setup, setup.space
        acting, actions = acting_for(self._rule), len(self._box.actions)
        has_q = setup.method.learns_q or rule.overrides("action_value")
        self._reader = _Reader(acting, actions, has_q)
        self._masks = VectorMasks(setup, acting) if setup.masked else None
        self._actions = [self._box.actions.observation(index) for index in range(actions)]
        self._calls_left = _CALLS_BEFORE_COMPILING if compiled else -1
        self._entries: dict[str, Any] = {}

    def __call__(self, observation: ArrayLike, mask: ArrayLike | None = None) -> Any:
        with _READING:
            return self._actions[self._ask("choose", observation, mask)]

    def probabilities(
        self, observation: ArrayLike, mask: ArrayLike | None = None
    ) -> dict[Any, float]:
        """Each action with its probability. A greedy policy splits ties evenly."""
        with _READING:
            self._ask("choose", observation, mask)
            return dict(zip(self._box.actions, self._reader.chances.tolist(), strict=True))

    def action_values(self, observation: ArrayLike, mask: ArrayLike | None = None) -> Floats:
        """The estimate for each action, infinitely bad if it is not allowed; or else V alone."""
        with _READING:
            self._ask("evaluate", observation, mask)
            return self._setup.sign * self._reader.values + 0.0

    def controller_for(self, box: Box) -> Controller:
        """This policy, for another run to follow."""
        if (box.encoded_type, list(box.actions)) != (
            self._box.encoded_type,
            list(self._box.actions),
        ):
            raise Error("The policy belongs to another problem: its dimensions or actions differ.")
        return self._reader

    def _ask(self, method: str, observation: Any, mask: Any) -> int:
        state = self._box.encode(observation)
        if self._masks is not None:
            self._masks.see(state, mask)
        elif mask is not None:
            raise Error("This policy was learned without action masks, so it cannot take one.")
        if self._calls_left:  # a few questions are not worth the wait for compiling
            self._calls_left -= 1
            return int(getattr(self._reader, method)(state))
        if method not in self._entries:
            self._entries[method] = self._machine.method(method, self._box.encoded_type)
        return int(self._entries[method]((state,)))

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self._reader, checked=True)  # its state may come from a file

    def __identity__(self) -> object:
        rule = self._rule
        learned = list(map(state_of, learned_parts(rule))) or rule.Q.learned_weights()
        weights = learned if self._setup.method.trusted else rule
        return self._setup.method, self._box.low, self._box.high, weights

    def _stored_fields(self) -> dict[str, Any]:
        known = {name: getattr(self._setup, name) for name in _FACTS}
        return {
            "space": self._box,
            "snapshot": Snapshot.of(self._rule, self._setup),
            "known": known,
        }

    @classmethod
    def _from_stored(cls, space: Box, snapshot: Snapshot, known: Any = None) -> "LearnedPolicy":
        method, facts = snapshot.method, known or {}
        setup = make_setup(method, space, snapshot.gamma, snapshot.budget, {}, **facts)
        setup = snapshot.exact(setup)
        snapshot.fill(rule := method.rule(setup.for_one_rule()))
        return cls(rule, setup)

    def __repr__(self) -> str:
        return f"<Policy over {len(self._box.low)} continuous dimensions>"
