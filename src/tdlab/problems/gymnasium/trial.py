"""An environment as test episodes use it."""

from typing import Any

import gymnasium
import numpy as np


class TrialEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """With `reseed`, each episode has a seed of its own, so that two policies can share them.

    With `continuing`, an ending leads straight on to a new start, as the average objective has it.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], reseed: bool, continuing: bool) -> None:
        super().__init__(env)
        self._reseed, self._continuing, self._seeds = reseed, continuing, np.random.default_rng(0)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._seeds = np.random.default_rng([seed, 1])
        elif self._reseed:
            seed = int(self._seeds.integers(2**31))
        return self.env.reset(seed=seed)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self._continuing and (terminated or truncated):
            observation, info = self.env.reset()
            return observation, reward, False, False, info
        return observation, reward, terminated, truncated, info
