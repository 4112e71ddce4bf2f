"""The environments that run inside the compiled loop."""

import ctypes
import math
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from tdlab.base.arrays import Floats, frozen
from tdlab.base.budget import UNLIMITED
from tdlab.base.errors import Error
from tdlab.jit.part import Part
from tdlab.jit.primitives import pinned
from tdlab.mdp.model import Model
from tdlab.parts.randomness import Random
from tdlab.parts.rows import NARROW, rows_of
from tdlab.parts.sampling import draws
from tdlab.problems.simulator import Simulator

Outcome = tuple[Any, float, bool, bool]  # observation, reward, terminated, truncated


class World(Part):
    saved = ("limit",)

    def __init__(self, limit: int | None) -> None:
        self.random = Random()
        self.limit = limit or UNLIMITED

    def seed(self, seed: int, stream: int) -> None:
        self.random.seed(seed, stream)

    def reset(self) -> Any:
        raise NotImplementedError

    def step(self, S: int, A: int) -> Outcome:
        """What follows. The time `limit` is for the loop to apply."""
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
        R = float(dynamics.rewards[outcome])
        return S2, R, bool(dynamics.endings[outcome]), False


class _SimulatedWorld(World):
    saved = "state", "rng_words"

    def __init__(self, simulator: Simulator, limit: int | None) -> None:
        super().__init__(limit)
        self.user_reset, self.user_step = simulator.reset, simulator.step
        self.rng = np.random.Generator(np.random.SFC64(0))
        # The generator's own memory, so that it is seeded, saved and rewound like any array:
        # four words of state, then a spare half-word and its flag.
        memory = (ctypes.c_int64 * 5).from_address(self.rng.bit_generator.ctypes.state_address)
        self.rng_words = np.ctypeslib.as_array(memory)

    def seed(self, seed: int, stream: int) -> None:
        self.random.seed(seed, stream)
        for word in range(5):
            self.rng_words[word] = self.random.bits() if word < 4 else 0

    def reset(self) -> Any:
        return self.arrive(self.user_reset(self.rng))

    def step(self, S: int, A: int) -> Outcome:
        state, reward, terminated = self.user_step(self.here(), A, self.rng)
        if not math.isfinite(reward):
            raise Error("The simulator gave a reward that is not a finite number.")
        observation = self.finish(state) if terminated else self.arrive(state)
        return observation, float(reward), bool(terminated), False

    def here(self) -> Any:
        return self.state  # type: ignore[attr-defined]

    def arrive(self, state: Any) -> Any:
        """Move to a state, and return its observation."""
        raise NotImplementedError

    def finish(self, state: Any) -> Any:
        return self.arrive(state)


class _DiscreteWorld(_SimulatedWorld, trusted=True):
    def __init__(self, simulator: Simulator, limit: int | None) -> None:
        super().__init__(simulator, limit)
        self.state, self.states = 0, int(simulator.states or 0)

    def arrive(self, state: Any) -> int:
        if not 0 <= state < self.states or state != int(state):
            raise Error("The simulator gave a state that is not an integer from 0 to states - 1.")
        self.state = int(state)
        return self.state

    def finish(self, state: Any) -> int:
        """An ending may lie off the table, since nothing is ever read from it."""
        return self.arrive(state) if 0 <= state < self.states else self.state


class _VectorWorld(_SimulatedWorld, trusted=True):
    def __init__(self, simulator: Simulator, limit: int | None) -> None:
        super().__init__(simulator, limit)
        self.state = (0.0,) * np.size(simulator.example_state)

    def arrive(self, state: Any) -> Any:
        self.state = self.as_vector(state)
        for coordinate in self.state:
            if not math.isfinite(coordinate):
                raise Error("The simulator gave a state that is not finite.")
        return self.state

    def as_vector(self, state: Any) -> Any:
        return state


class _ScalarWorld(_VectorWorld, trusted=True):
    def here(self) -> float:
        return self.state[0]

    def as_vector(self, state: Any) -> Any:
        return (state,)


def simulated_world(simulator: Simulator, limit: int | None) -> World:
    if simulator.states is not None:
        return _DiscreteWorld(simulator, limit)
    vector = isinstance(simulator.example_state, tuple)
    return (_VectorWorld if vector else _ScalarWorld)(simulator, limit)
