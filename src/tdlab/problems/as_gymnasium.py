"""Any problem as a `gymnasium.Env`."""

from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete

from tdlab.core.arrays import Floats
from tdlab.core.errors import Error
from tdlab.core.labels import Labels
from tdlab.core.model import Model
from tdlab.problems.loading import load
from tdlab.problems.spaces import labels_of


def to_gymnasium(problem: Any, **options: Any) -> gymnasium.Env[Any, Any]:
    """An environment for whatever `load` takes. See `ModelEnv` for one made from a model."""
    loaded = load(problem, **options)
    return ModelEnv(loaded) if isinstance(loaded, Model) else loaded.env


class ModelEnv(gymnasium.Env[int, int]):
    """Samples a model. Consecutive integer labels are used as they are, and others by position.

    `info["state"]` is the state's label, and `info["action_mask"]` marks the actions it offers.
    Gymnasium requires every action to work everywhere, so the first action offered stands in for
    one that is not, which leaves the optimal values as they are. Costs are negative rewards.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.observation_space = _space(model.states)
        self.action_space = _space(model.actions)
        self.spec = EnvSpec("tdlab/Model-v0", f"{__name__}:ModelEnv", kwargs={"model": model})
        self._observations = labels_of(self.observation_space, "state")
        self._actions = labels_of(self.action_space, "action")
        self._running_sums: dict[int, Floats] = {}  # of each pair that has been tried
        self._state: int | None = None
        self._steps = 0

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
