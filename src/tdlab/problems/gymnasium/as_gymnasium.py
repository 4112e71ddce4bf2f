"""Any problem as a `gymnasium.Env`."""

from typing import Any

import gymnasium

from tdlab.base.errors import Error
from tdlab.jit.bytecode import library
from tdlab.mdp.model import Model
from tdlab.problems.environment import Environment
from tdlab.problems.gymnasium.envs import ModelEnv, SimulatorEnv
from tdlab.problems.loading import ProblemLike, is_gymnasiums, load, load_environment
from tdlab.problems.simulator import Simulator


def to_gymnasium(
    problem: ProblemLike, *, render_mode: str | None = None, **options: Any
) -> gymnasium.Env[Any, Any]:
    """Turn a problem into a Gymnasium environment.

    Parameters
    ----------
    problem : str, path, DataFrame, gymnasium.Env, Model or Simulator
        Anything that `load` takes.
    render_mode : str, optional
        For a Gymnasium id or class. With it, or for an environment that already has a render
        mode, the result is Gymnasium's own environment rather than one that samples its model.
    **options
        Passed to `load`.

    Returns
    -------
    gymnasium.Env
        The caller closes it. For a model, labels that are consecutive integers are the
        observations and actions, and other labels are numbered from 0. ``info["state"]`` is the
        state's label, and ``info["action_mask"]`` marks the actions that it offers. Costs become
        negative rewards.

    Examples
    --------
    >>> env = tdlab.to_gymnasium("cliff")
    >>> observation, info = env.reset(seed=0)
    >>> info["state"]
    (3, 0)
    >>> observation, reward, terminated, truncated, info = env.step(0)
    >>> info["state"], reward
    ((2, 0), -1.0)
    """
    if options.get("state_bins") is not None:
        raise Error("Leave out state_bins: a policy over bins takes the raw observations.")
    if isinstance(problem, Environment):
        problem = problem.release()
    if isinstance(problem, gymnasium.Env):
        if render_mode not in (None, problem.render_mode):
            raise Error("An environment's render_mode is fixed when it is made. Give its id.")
        if problem.render_mode is not None:
            return load_environment(problem, **options).release()
    elif render_mode is not None and is_gymnasiums(problem):
        return load_environment(problem, render_mode=render_mode, **options).release()
    loaded = load(problem, **options)
    if isinstance(loaded, Environment):
        return loaded.release()
    if isinstance(loaded, Simulator) and _stands_in_for_gymnasium(loaded):
        limit = loaded.time_limit or -1
        return gymnasium.make(loaded.name, max_episode_steps=limit, render_mode=render_mode)
    if render_mode is not None:
        raise Error(
            f"{loaded.name} cannot render: render_mode needs a Gymnasium id or class. "
            "To see a result, use tdlab.plot."
        )
    return ModelEnv(loaded) if isinstance(loaded, Model) else SimulatorEnv(loaded)


def _stands_in_for_gymnasium(simulator: Simulator) -> bool:
    return library(simulator.step) == "tdlab" and simulator.name in gymnasium.registry
