"""A user's simulator as a world for the compiled loop."""

import ctypes
import math
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.mdp.box import Box
from tdlab.mdp.pairs import Pairs
from tdlab.parts.state_forms import IndexForm, form_of
from tdlab.problems.simulation.survey import Survey
from tdlab.problems.simulator import Simulator
from tdlab.training.restarts import EpisodeLimit
from tdlab.training.worlds import Outcome, World


class _SimulatedWorld(World):
    saved = ("rng_words",)

    def __init__(self, simulator: Simulator, limit: EpisodeLimit) -> None:
        super().__init__(limit.steps)
        self.limits, self.sign = limit, simulator.sign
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

    def note_ending(self, length: int, terminated: bool) -> None:
        self.limit = self.limits.after(length, terminated)

    def as_reward(self, given: Any) -> float:
        if not math.isfinite(given):
            raise Error("The simulator gave a reward that is not a finite number.")
        return float(self.sign * given)


class _TableWorld(_SimulatedWorld, trusted=True):
    """It keeps no state of its own, so a learner may go on from any state."""

    def __init__(
        self, simulator: Simulator, limit: EpisodeLimit, pairs: Pairs, form: IndexForm
    ) -> None:
        super().__init__(simulator, limit)
        self.form, self.first, self.actions = form, pairs.first, pairs.action

    def reset(self) -> int:
        return self.checked(self.form.index(self.user_reset(self.rng)))

    def step(self, S: int, A: int) -> Outcome:
        action = int(np.int64(self.actions[self.first[S] + A]))
        state, reward, terminated = self.user_step(self.form.native(S), action, self.rng)
        S2 = self.form.index(state)
        if terminated:  # an ending may lie off the table, since nothing is ever read from it
            return S2 if S2 >= 0 else S, self.as_reward(reward), True, False
        return self.checked(S2), self.as_reward(reward), False, False

    def checked(self, S: int) -> int:
        if S < 0:
            raise Error(
                "The simulator gave a state that is not made of integers from 0 to states - 1."
            )
        if self.first[S] == self.first[S + 1]:
            raise Error("The run reached a state with no allowed action, before its episode ended.")
        return S


class _VectorWorld(_SimulatedWorld, trusted=True):
    saved = ("state",)

    def __init__(self, simulator: Simulator, limit: EpisodeLimit, box: Box) -> None:
        super().__init__(simulator, limit)
        self.form = form_of(box)
        self.state = self.form.template

    def reset(self) -> Any:
        self.state = self.form.encode(self.user_reset(self.rng))
        return self.state

    def step(self, S: int, A: int) -> Outcome:
        state, reward, terminated = self.user_step(self.form.native(self.state), A, self.rng)
        self.state = self.form.encode(state)
        return self.state, self.as_reward(reward), bool(terminated), False


def simulated_world(simulator: Simulator, survey: Survey, limit: EpisodeLimit) -> World:
    if isinstance(survey.space, Pairs):
        return _TableWorld(simulator, limit, survey.space, survey.index_form())
    return _VectorWorld(simulator, limit, survey.space)
