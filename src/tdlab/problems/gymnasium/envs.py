"""Gymnasium environments that sample a model or call a simulator."""

from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.labels import Labels
from tdlab.mdp.model import Model
from tdlab.problems.gymnasium.spaces import SpaceLabels
from tdlab.problems.simulator import Simulator


class _ProblemEnv(gymnasium.Env[Any, int]):
    """What both environments share: where the episode stands, and how that is stored."""

    _state: Any = None
    _steps = 0

    def __identity__(self) -> dict[str, Any]:
        """The problem, and any attributes that the user has set."""
        derived = "observation_space", "action_space", "spec"
        return {k: v for k, v in vars(self).items() if k not in derived and not k.startswith("_")}

    def _stored_fields(self) -> dict[str, Any]:
        added = self.__identity__()
        problem = {name: added.pop(name) for name in ("model", "simulator") if name in added}
        episode = {"state": self._state, "steps": self._steps, "np_random": self._np_random}
        return problem | episode | {"added": added}

    def _restored(self, state: Any, steps: int, np_random: Any, added: Any) -> Self:
        self._state, self._steps, self._np_random = state, steps, np_random
        vars(self).update(added)
        return self


@stored("SimulatorEnv")
class SimulatorEnv(_ProblemEnv):
    """Calls a simulator's functions. Costs are negative rewards.

    An action that a state does not offer acts as the first one that it does, as in `ModelEnv`.
    """

    _offered: list[int] | None = None  # the actions of the last state that did not end its episode

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, declared = simulator, simulator.declaration
        self.action_space = _space(declared.actions)
        if declared.sizes is None:  # `low` and `high` are a usual range, which a state may leave
            largest = np.full(len(declared.low), np.finfo(np.float32).max, np.float64)
            self.observation_space = Box(-largest, largest, dtype=np.float64)
        elif isinstance(declared.sizes, tuple):
            self.observation_space = MultiDiscrete(list(declared.sizes))
        else:
            self.observation_space = Discrete(declared.sizes)
        entry_point = f"{__name__}:SimulatorEnv"
        self.spec = EnvSpec("tdlab/Simulator-v0", entry_point, kwargs={"simulator": simulator})

    @classmethod
    def _from_stored(
        cls, simulator: Simulator, state: Any, steps: int, np_random: Any, added: Any = ()
    ) -> Self:
        return cls(simulator)._restored(state, steps, np_random, added)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        functions = self.simulator.functions
        self._steps, self._state = 0, functions.first_state(self.np_random)
        self._offered = functions.actions(self._state)
        return self._observe()

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise Error("Call reset() before step().")
        functions = self.simulator.functions
        self._offered = self._offered or functions.actions(self._state)
        action = int(action) if action in self._offered else self._offered[0]
        state, reward, terminated = functions.outcome(self._state, action, self.np_random)
        if terminated:
            with suppress(Error):  # an episode may end outside the space, which cannot be observed
                functions.check_state("step", state)
                self._state = state
        else:
            self._state, self._offered = state, functions.actions(state)
        self._steps += 1
        observation, info = self._observe()
        truncated = self._steps == self.simulator.time_limit
        return observation, self.simulator.sign * reward + 0.0, terminated, truncated, info

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        space, simulator = self.observation_space, self.simulator
        is_index = isinstance(space, Discrete)
        observation = int(self._state) if is_index else np.array(self._state, space.dtype, ndmin=1)
        if isinstance(space, Box) and simulator.allowed is None:
            return observation, {}
        mask = np.zeros(len(simulator.declaration.actions), np.int8)
        mask[self._offered] = 1
        return observation, {"action_mask": mask}


@stored("ModelEnv")
class ModelEnv(_ProblemEnv):
    """Samples a model. Consecutive integer labels are used as they are, and others by position.

    `info["state"]` is the state's label, and `info["action_mask"]` marks the actions it offers.
    Gymnasium requires every action to work everywhere, so an action that is not offered acts as the
    first one that is. That leaves the optimal values unchanged. Costs are negative rewards.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.observation_space = _space(model.states)
        self.action_space = _space(model.actions)
        self.spec = EnvSpec("tdlab/Model-v0", f"{__name__}:ModelEnv", kwargs={"model": model})

    @classmethod
    def _from_stored(
        cls, model: Model, state: int | None, steps: int, np_random: Any, added: Any = ()
    ) -> Self:
        return cls(model)._restored(state, steps, np_random, added)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        return self._enter(self._draw(self._start_sums))

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise Error("Call reset() before step(), and again after an episode has terminated.")
        model = self.model
        pair = self._pair(self._state, self._actions.index(action))
        first, last = model.first_outcome[pair : pair + 2].tolist()
        if pair not in self._running_sums:
            self._running_sums[pair] = model.probability[first:last].cumsum()
        outcome = first + self._draw(self._running_sums[pair])
        observation, info = self._enter(int(model.next_state[outcome]))
        if terminated := bool(model.terminated[outcome]):
            self._state = None
        self._steps += 1
        truncated = model.time_limit is not None and self._steps >= model.time_limit
        return observation, float(model.reward[outcome]), terminated, truncated, info

    @cached_property
    def _observations(self) -> SpaceLabels:
        return SpaceLabels(self.observation_space, "state")

    @cached_property
    def _actions(self) -> SpaceLabels:
        return SpaceLabels(self.action_space, "action")

    @cached_property
    def _running_sums(self) -> dict[int, Floats]:
        """The cumulative probabilities of each pair that has been tried."""
        return {}

    @cached_property
    def _start_sums(self) -> Floats:
        return self.model.start.cumsum()

    def _draw(self, sums: Floats) -> int:
        return int(sums.searchsorted(self.np_random.random() * sums[-1], side="right"))

    def _pair(self, state: int, action: int) -> int:
        own = self.model.pairs.of(state)
        offered = self.model.pairs.action[own]
        at = int(offered.searchsorted(np.int32(action)))
        return int(own.start) + (at if at < len(offered) and offered[at] == action else 0)

    def _enter(self, state: int) -> tuple[int, dict[str, Any]]:
        self._state, model = state, self.model
        mask = np.zeros(len(model.actions), np.int8)
        mask[model.pairs.action[model.pairs.of(state)]] = 1
        seen = model.looks_like.get(state, state)
        return self._observations[seen], {"state": model.states[seen], "action_mask": mask}


def _space(labels: Labels) -> Any:
    return Discrete(len(labels), start=labels[0] if isinstance(labels.names, range) else 0)
