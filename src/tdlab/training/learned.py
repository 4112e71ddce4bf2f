"""Reads what a rule has learned, in the user's labels and units."""

import threading
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import Error
from tdlab.jit.machine import Machine
from tdlab.jit.part import Part, walk
from tdlab.jit.user_code import snapshot
from tdlab.mdp.box import Box
from tdlab.mdp.estimates import Estimates
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.steering import Steering
from tdlab.parts.tiles import TileValues
from tdlab.parts.values import ActionValues

_READING = threading.RLock()  # a tiled policy answers through one buffer


class Learned(Estimates):
    """A rule's estimates. With tiles there is no table: `q` and `values` are None."""

    def __init__(
        self, rule: Rule, setup: Setup, space: Pairs | Box, looks_like: Any = None
    ) -> None:
        self._rule, self._setup, self._space = rule, setup, space
        self._looks_like = looks_like or {}

    @property
    def sign(self) -> float:
        return self._setup.sign

    @property
    def pairs(self) -> Pairs:
        if isinstance(self._space, Box):
            raise Error("Tiles make no table. Ask policy.action_values(observation) instead.")
        return self._space

    @cached_property
    def pair_q(self) -> Floats | None:
        if isinstance(self._space, Box) or not self._setup.method.learns_q:
            return None
        Q, pairs = self._rule.Q, self._space
        return self._reported(Q.read(Q.rows.cells_of(pairs)), pairs.state)

    @cached_property
    def values(self) -> Floats | None:  # type: ignore[override]
        """Each state's value under the policy."""
        if isinstance(self._space, Box):
            return None
        if self.pair_q is None:
            states = np.arange(len(self._space.states))
            return self._reported(self._rule.Q.read(states), states)
        if self._setup.predicts:
            return self._space.total(self.policy.weights * self.pair_q)
        return self.sign * self._space.highest(self.sign * self.pair_q) + 0.0

    @cached_property
    def policy(self) -> Any:
        """The greedy policy, or in prediction the policy whose values were learned."""
        setup, space = self._setup, self._space
        if isinstance(space, Box):
            return TiledPolicy(self._rule.Q, space, setup.target or setup.policy)
        if setup.predicts or self.pair_q is None:
            return setup.judged_policy(space)
        policy = Policy.greedy(space, self.sign * self.pair_q)
        for hidden, seen in self._looks_like.items():  # a policy cannot act on what it cannot see
            policy.weights[space.of(hidden)] = policy.weights[space.of(seen)]
        return policy

    def _endings(self) -> Flags | None:
        """The states that only end episodes. They are worth 0, whatever their initial value."""
        return None

    def _reported(self, estimates: Floats, states: Any) -> Floats:
        if (endings := self._endings()) is not None:
            estimates[endings[states]] = 0.0
        return self.sign * estimates + 0.0


class _Reader(Part):
    def __init__(self, Q: ActionValues, actions: int) -> None:
        self.Q, self.row = Q, np.zeros(actions)

    def read(self, observation: Any) -> None:
        S = self.Q.observe(observation)
        for A in range(self.Q.actions(S)):
            self.row[A] = self.Q[S, A]

    def __call__(self, observation: Any) -> int:
        """The first of the best actions."""
        return self.Q.scan(self.Q.observe(observation))[1]


class TiledPolicy:
    """A policy over continuous observations. Call it for the greedy action."""

    def __init__(self, Q: ActionValues, box: Box, judged: Any) -> None:
        self._box, self._uniform = box, judged == "uniform" or len(box.actions) == 1
        self._given = deepcopy(judged) if isinstance(judged, Steering) else None
        self._reader = _Reader(deepcopy(Q), Q.actions(0))

    def __call__(self, observation: Any) -> Any:
        return self._box.actions.observation(int(self._chosen(observation).argmax()))

    def probabilities(self, observation: Any) -> dict[Any, float]:
        """Each action with its probability; ties are split evenly."""
        chosen = self._chosen(observation)
        return dict(zip(self._box.actions, (chosen / chosen.sum()).tolist(), strict=True))

    def action_values(self, observation: Any) -> Floats:
        """The estimate for each action; for a method that learns state values, the one value."""
        point = self._box.encode(observation)
        with _READING:
            self._read((point,))
            return self._reader.row.copy()

    def steering(self, box: Box) -> Steering:
        """This policy, for another run to follow."""
        if (len(box.low), list(box.actions)) != (len(self._box.low), list(self._box.actions)):
            raise Error("The policy belongs to another problem: its dimensions or actions differ.")
        if self._uniform:
            raise Error('This policy takes every action alike. Give it as "uniform".')
        tiles = (it for it in walk(self._reader).values() if isinstance(it, TileValues))
        content = tuple((it.low, it.density, it.weights) for it in tiles)
        return self._given or Steering(self._reader, 0, repr(snapshot(content)))

    def _chosen(self, observation: Any) -> Flags:
        actions = np.arange(len(self._box.actions))
        if self._given is not None:
            with _READING:
                action = self._given.decide(self._box.encode(observation))
            return np.asarray(actions == action - self._given.first)
        values = np.zeros(len(actions)) if self._uniform else self.action_values(observation)
        return np.asarray(values == values.max())

    @cached_property
    def _read(self) -> Any:
        self._machine = Machine(self._reader)
        return self._machine.method("read", (float,) * len(self._box.low))

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_box", "_uniform", "_given", "_reader")}

    def __repr__(self) -> str:
        return f"<Policy over {len(self._box.low)} continuous dimensions>"
