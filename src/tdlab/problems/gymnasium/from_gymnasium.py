"""Gymnasium environments: a model where `step` is known to follow one, else the environment."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.classic_control import CartPoleEnv, MountainCarEnv
from gymnasium.envs.toy_text import BlackjackEnv, CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from tdlab.base.arrays import frozen
from tdlab.base.errors import Error
from tdlab.mdp.building import build_model
from tdlab.mdp.geometry import Grid
from tdlab.mdp.labels import Labels
from tdlab.mdp.model import Model
from tdlab.problems.builtin.blackjack import gymnasium_blackjack
from tdlab.problems.builtin.classic_control import cart_pole, mountain_car
from tdlab.problems.environment import HAS_OWN_TABLE, Environment
from tdlab.problems.grids import KINDS
from tdlab.problems.gymnasium.envs import ModelEnv
from tdlab.problems.gymnasium.layers import layers_of
from tdlab.problems.gymnasium.masks import mask_attribute
from tdlab.problems.gymnasium.originals import changed_code, changed_setting
from tdlab.problems.gymnasium.spaces import SpaceLabels
from tdlab.problems.simulator import Simulator

# Exact types: a subclass may change anything.
_HARMLESS_WRAPPERS = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
)
_FOLLOW_THEIR_TABLES = FrozenLakeEnv, TaxiEnv, CliffWalkingEnv
_SIMULATORS: dict[type, Callable[..., Simulator]] = {
    MountainCarEnv: mountain_car,
    CartPoleEnv: cart_pole,
}
_REWRITTEN = BlackjackEnv, *_SIMULATORS  # tdlab has its own version of their dynamics
# Where an episode stands, and the settings that tdlab's versions take into account.
_NOT_PHYSICS = {"state", "steps_beyond_terminated", "render_mode", "sab", "natural"}


def as_environment(env: gymnasium.Env[Any, Any], reason: str) -> Environment:
    """The environment as a problem that runs through its own `step`."""
    layers = layers_of(env)
    core = layers[-1]
    # The spec reports only the outermost limit, but the shortest is the one that cuts.
    limits = [layer._max_episode_steps for layer in layers if isinstance(layer, wrappers.TimeLimit)]
    name = core.spec.id if core.spec else type(core).__name__
    if isinstance(core, ModelEnv):
        name = core.model.name
        limits += [core.model.time_limit] if core.model.time_limit else []
    for space in "observation_space", "action_space":
        if not isinstance(getattr(env, space, None), gymnasium.Space):
            raise Error(f"{name} must set its {space} to one of gymnasium.spaces.")
    SpaceLabels(env.action_space, "action")  # refuses continuous actions now
    return Environment(name, env, reason, min(limits, default=None))


def from_environment(env: gymnasium.Env[Any, Any]) -> Model | Simulator | Environment:
    """The environment's exact model, or a simulator of it, if one can be trusted."""
    layers = layers_of(env)
    stepped = as_environment(env, _reason_for_no_model(layers))
    if stepped.reason:
        return stepped
    core, name, time_limit = layers[-1], stepped.name, stepped.time_limit
    if isinstance(core, ModelEnv):
        return replace(core.model, time_limit=time_limit)
    if type(core) in _SIMULATORS:
        return _SIMULATORS[type(core)](name=name, time_limit=time_limit)
    if isinstance(core, BlackjackEnv):
        model = gymnasium_blackjack(sab=core.sab, natural=core.natural)
        return replace(model, name=name, time_limit=time_limit)
    return _from_table(core, name, time_limit)


def _reason_for_no_model(layers: list[Any]) -> str:
    """Empty if there is none. Sampling cannot prove a model, so only known code is trusted."""
    *outer, core = layers
    if not isinstance(core, _FOLLOW_THEIR_TABLES) and type(core) not in (ModelEnv, *_REWRITTEN):
        if isinstance(core, (ModelEnv, *_REWRITTEN)):
            return "it is a subclass, which may change the dynamics"
        return HAS_OWN_TABLE if hasattr(core, "P") else "it has no transition table"
    for wrapper in outer:
        if type(wrapper) not in _HARMLESS_WRAPPERS:
            return f"the wrapper {type(wrapper).__name__} may change the dynamics"
        for space in "observation_space", "action_space":
            if getattr(wrapper, space) != getattr(core, space):
                return f"its {space} has been replaced"
    for layer in layers:
        for name in changed_code(layer):
            if layer is core and name in ("step", "reset") and _defines_own(core, name):
                return HAS_OWN_TABLE
            return f"{name} was replaced"
    if mask_attribute(layers):
        return "it has action masks of its own"
    if getattr(core, "fickle_passenger", False):
        return "its table leaves out the fickle passenger"
    if type(core) in _REWRITTEN and (setting := changed_setting(core, _NOT_PHYSICS)):
        return f"its {setting.lstrip('_')} is not the usual one"
    return ""


def _defines_own(env: Any, name: str) -> bool:
    """Whether a subclass overrides a method of an environment that follows its table."""
    base = next((each for each in _FOLLOW_THEIR_TABLES if isinstance(env, each)), type(env))
    return getattr(type(env), name) is not getattr(base, name)


def _from_table(env: Any, name: str, time_limit: int | None) -> Model:
    states, actions = int(env.observation_space.n), int(env.action_space.n)
    try:
        lists = [env.P[state][action] for state in range(states) for action in range(actions)]
        parts = zip(*chain.from_iterable(lists), strict=True)
        probability, next_state, reward, terminated = (np.fromiter(part, float) for part in parts)
    except (LookupError, TypeError, ValueError) as error:
        raise Error(f"The table P of {name} is incomplete or malformed: {error!r}.") from error
    if next_state.min() < 0 or next_state.max() >= states:
        raise Error(f"The table P of {name} leads to a state outside 0 to {states - 1}.")
    state, action = np.divmod(np.arange(len(lists)).repeat(list(map(len, lists))), actions)
    return build_model(
        Labels(range(states), "state"),
        Labels(range(actions), "action"),
        state=state,
        action=action,
        next_state=next_state,
        probability=probability,
        reward=reward,
        terminated=terminated,
        start=np.asarray(env.initial_state_distrib, float),
        place=lambda _: name,
        name=name,
        time_limit=time_limit,
        grid=_grid(env, states),
    )


def _grid(env: Any, states: int) -> Grid | None:
    if isinstance(env, FrozenLakeEnv):
        rows = [row.tobytes().decode("latin-1") for row in np.asarray(env.desc)]
        moves = (0, -1), (1, 0), (0, 1), (-1, 0)
    elif isinstance(env, CliffWalkingEnv):
        rows = ["." * 12] * 3 + ["S" + "C" * 10 + "G"]
        moves = (-1, 0), (0, 1), (1, 0), (0, -1)
    else:
        return None
    if len(rows) * len(rows[0]) != states:
        return None
    kinds = tuple(tuple(KINDS.get(letter, "open") for letter in row) for row in rows)
    cells = np.stack(np.divmod(np.arange(states, dtype=np.int32), len(rows[0])), axis=1)
    return Grid(kinds, frozen(cells), moves)
