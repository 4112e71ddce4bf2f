"""Gymnasium environments: a model where `step` is known to follow one, else the environment."""

import importlib.util
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.classic_control import CartPoleEnv, MountainCarEnv
from gymnasium.envs.toy_text import BlackjackEnv, CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from tdlab.base.arrays import frozen
from tdlab.base.errors import Error, did_you_mean
from tdlab.mdp.building import build_model
from tdlab.mdp.geometry import Grid
from tdlab.mdp.labels import Labels
from tdlab.mdp.model import Model
from tdlab.problems.builtin.blackjack import gymnasium_blackjack
from tdlab.problems.builtin.catalogue import BUILTINS
from tdlab.problems.builtin.classic_control import cart_pole, mountain_car
from tdlab.problems.environment import Environment
from tdlab.problems.grids import KINDS
from tdlab.problems.gymnasium.envs import ModelEnv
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


def make(name: str, time_limit: int | None, arguments: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    """`gymnasium.make`, with errors that say what to do."""
    module, _, bare_name = name.rpartition(":")
    if module:
        _find_here(module.partition(".")[0])
    own: dict[str, Any] = {"disable_env_checker": True, "max_episode_steps": time_limit}
    try:
        return gymnasium.make(name, **own | arguments)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, LookupError) as error:
        versions = [spec.id for spec in gymnasium.registry.values() if spec.name == bare_name]
        known = bare_name in gymnasium.registry or versions
        if known or isinstance(error, ImportError | gymnasium.error.DeprecatedEnv):
            cause = str(error).partition(" was raised from the environment creator")[0]
            given = f" with {arguments}" if arguments else ""
            raise Error(f"Cannot make {name}{given}: {type(error).__name__}: {cause}") from error
    hint = did_you_mean(bare_name, [*BUILTINS, *gymnasium.registry])
    raise Error(
        f"Unknown problem {name!r}: it is no built-in, Gymnasium id or file."
        f"{hint or ' `tdlab list` shows the built-ins.'}"
    )


def _find_here(module: str) -> None:
    """Unlike `python`, an installed command does not look for modules in the current folder."""
    here = Path.cwd()
    local = module.isidentifier() and ((here / f"{module}.py").exists() or (here / module).is_dir())
    if local and module not in sys.modules and importlib.util.find_spec(module) is None:
        sys.path.append(str(here))


def from_environment(env: gymnasium.Env[Any, Any]) -> Model | Simulator | Environment:
    """The environment's exact model, or a simulator of it, if one can be trusted."""
    layers: list[Any] = [env]
    while isinstance(layers[-1], gymnasium.Wrapper):
        layers.append(layers[-1].env)
    core = layers[-1]
    # The spec reports only the outermost limit, but the shortest is the one that cuts.
    limits = [layer._max_episode_steps for layer in layers if isinstance(layer, wrappers.TimeLimit)]
    name = core.spec.id if core.spec else type(core).__name__
    if isinstance(core, ModelEnv):
        name = core.model.name
        limits += [core.model.time_limit] if core.model.time_limit else []
    time_limit = min(limits, default=None)

    if reason := _reason_for_no_model(layers):
        for space in "observation_space", "action_space":
            if not isinstance(getattr(env, space, None), gymnasium.Space):
                raise Error(f"{name} must set its {space} to one of gymnasium.spaces.")
        SpaceLabels(env.action_space, "action")  # refuses continuous actions now
        return Environment(name, env, reason, time_limit)
    if isinstance(core, ModelEnv):
        return replace(core.model, time_limit=time_limit)
    if type(core) in _SIMULATORS:
        return _SIMULATORS[type(core)](name=name, time_limit=time_limit)
    if isinstance(core, BlackjackEnv):
        model = gymnasium_blackjack(sab=core.sab, natural=core.natural)
        return replace(model, name=name, time_limit=time_limit)
    return _from_table(core, name, time_limit)


def _reason_for_no_model(layers: list[Any]) -> str | None:
    """Sampling cannot prove that `step` follows a table, so only known code is trusted."""
    *outer, core = layers
    follows_table = any(
        type(core).step is known.step and type(core).reset is known.reset
        for known in _FOLLOW_THEIR_TABLES
    )
    if not follows_table and type(core) not in (BlackjackEnv, ModelEnv, *_SIMULATORS):
        if hasattr(core, "P") or isinstance(core, BlackjackEnv | ModelEnv):
            return "its own step may not follow its table"
        return "it has no transition table"
    for wrapper in outer:
        if type(wrapper) not in _HARMLESS_WRAPPERS:
            return f"the wrapper {type(wrapper).__name__} may change what its table says"
    if any(vars(layer).keys() & {"step", "reset"} for layer in layers):
        return "its step or reset has been replaced"
    if getattr(core, "fickle_passenger", False):
        return "its table leaves out the fickle passenger"
    if type(core) in _SIMULATORS and _physics(core) != _physics(type(core)()):
        return "its physics or rewards have been changed"
    return None


def _physics(env: Any) -> dict[str, Any]:
    passing = "render_mode", "isopen", "steps_beyond_terminated", "_np_random_seed"
    settings = vars(env).items()
    return {k: v for k, v in settings if isinstance(v, int | float | str) and k not in passing}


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
