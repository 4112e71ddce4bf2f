"""Any problem as a `gymnasium.Env`."""

from typing import Any

import gymnasium

from tdlab.jit.part import is_builtin
from tdlab.mdp.model import Model
from tdlab.problems.gymnasium.envs import ModelEnv, SimulatorEnv
from tdlab.problems.loading import ProblemLike, load
from tdlab.problems.simulator import Simulator


def to_gymnasium(problem: ProblemLike, **options: Any) -> gymnasium.Env[Any, Any]:
    """An environment for whatever `load` takes. See `ModelEnv` for one made from a model."""
    loaded = load(problem, **options)
    if isinstance(loaded, Simulator):
        if is_builtin(loaded.step) and loaded.name in gymnasium.registry:
            return gymnasium.make(loaded.name, max_episode_steps=loaded.time_limit or -1)
        return SimulatorEnv(loaded)
    return ModelEnv(loaded) if isinstance(loaded, Model) else loaded.env
