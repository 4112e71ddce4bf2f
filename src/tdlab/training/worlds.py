"""What the compiled loop needs of an environment, and a model as one."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from tdlab.base.arrays import Floats, frozen
from tdlab.base.budget import UNLIMITED
from tdlab.base.errors import Error
from tdlab.jit.lanes import prefetch
from tdlab.jit.part import Constant, Part, address
from tdlab.jit.primitives import pinned
from tdlab.mdp.model import Model
from tdlab.parts.randomness import Random
from tdlab.parts.rows import NARROW, rows_of
from tdlab.parts.sampling import draws

Outcome = tuple[Any, float, bool, bool]  # observation, reward, terminated, truncated
_BEYOND_THE_CACHE = 500_000  # outcomes


class World(Part):
    saved = ("limit",)

    def __init__(self, limit: int | None) -> None:
        self.random = Random()
        self.limit = limit or UNLIMITED

    def seed(self, seed: int, stream: int) -> None:
        self.random.seed(seed, stream)

    def reset(self) -> Any:
        raise NotImplementedError

    def note_ending(self, length: int, terminated: bool) -> None:
        """An episode has ended, after so many steps."""

    def step(self, S: int, A: int) -> Outcome:
        """What follows from the action at place A. The time `limit` is for the loop to apply."""
        raise NotImplementedError


class _Dynamics(Part, trusted=True):
    """A model's outcomes, laid out for drawing. Runs on the same model share them."""

    def __init__(self, model: Model) -> None:
        self.rows = rows_of(model.pairs)
        cells = self.rows.cells_of(model.pairs)
        outcomes = model.first_outcome, model.probability, model.next_state
        width = getattr(self.rows, "width", 1)
        self.draws = draws(*outcomes, cells, self.rows.size, width if width <= NARROW else 1)
        entries = self.draws.entries
        self.rewards = frozen(model.reward[entries])
        self.endings = frozen(model.terminated[entries])
        self.is_large = Constant(len(entries) > _BEYOND_THE_CACHE)
        self.rewards_address, self.endings_address = address(self.rewards), address(self.endings)

    def fetch(self, S: int, ticket: int) -> None:
        """Start loading the outcome of each action, before it is known which will be taken."""
        for A in range(min(self.rows.count(S), NARROW)):
            slot = self.draws.fetch(self.rows.start(S), A, ticket)
            prefetch(self.rewards_address + 8 * slot)
            prefetch(self.endings_address + slot)


_DYNAMICS: WeakKeyDictionary[Model, _Dynamics] = WeakKeyDictionary()


class ModelWorld(World):
    """Each step's `ticket` is drawn a step early, so a mispredicted branch does not discard it."""

    derived = ("ticket",)

    def __init__(self, model: Model, start: Floats, limit: int | None) -> None:
        super().__init__(limit)
        if model not in _DYNAMICS:
            _DYNAMICS[model] = _Dynamics(model)
        self.dynamics = _DYNAMICS[model]
        states = np.flatnonzero(start * (model.pairs.counts > 0))
        if len(states) == 0:
            raise Error("Every episode is over before it begins: no start state has an action.")
        weights = start[states] / start[states].sum()
        self.starts = draws(np.array([0, len(states)]), weights, states, np.array([0]), 1)
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.look_ahead()

    def look_ahead(self) -> None:
        outcomes = self.dynamics.draws
        self.ticket = pinned(outcomes.ticket(self.random.peek())) if outcomes.by_chance() else 0

    def reset(self) -> int:
        S = self.starts.draw(0, self.random)[1]
        self.look_ahead()
        return S

    def step(self, S: int, A: int) -> Outcome:
        dynamics = self.dynamics
        outcome, S2 = dynamics.draws.redeem(dynamics.rows.start(S), A, self.ticket)
        if dynamics.draws.by_chance():
            self.random.skip()
            self.look_ahead()
        if dynamics.is_large:  # wait for the next outcome and for the next choice together
            dynamics.fetch(S2, self.ticket)
        R = float(dynamics.rewards[outcome])
        return S2, R, bool(dynamics.endings[outcome]), False
