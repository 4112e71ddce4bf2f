"""The identity of an environment: its code and settings, but not where its episode stands."""

import random
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FunctionType
from typing import Any

import numpy as np
from gymnasium import Env, Space, wrappers

from tdlab.jit.bytecode import library, values_read
from tdlab.jit.identity import attributes, contents, identity
from tdlab.jit.source import syntax
from tdlab.problems.gymnasium.episode_state import episode_state
from tdlab.problems.gymnasium.layers import layers_of
from tdlab.problems.gymnasium.originals import changed_code
from tdlab.problems.gymnasium.spaces import MASK_NAMES

_ONLY_WATCH = wrappers.PassiveEnvChecker, wrappers.OrderEnforcing, wrappers.RecordEpisodeStatistics
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random
_CONSTANTS = int, float, str, tuple, list, dict, np.ndarray
_BOOKKEEPING = {
    *("spec", "_cached_spec", "metadata", "_metadata", "render_mode"),
    *("_np_random", "_np_random_seed", "_ezpickle_args", "_ezpickle_kwargs"),
}
# For each environment that tdlab has stepped, by id: what its identity was, by what it became.
_BEFORE_USE: dict[int, dict[str, str]] = {}


def identity_of(env: Env[Any, Any]) -> str | None:
    """A digest of all that decides what `reset` and `step` return; None if that cannot be told."""
    layers = layers_of(env)
    state = episode_state(layers, MASK_NAMES)

    def settings(thing: Any) -> Any:
        if isinstance(thing, _GENERATORS):
            return None
        if isinstance(thing, Env | Space):
            found = {k: v for k, v in attributes(thing).items() if k not in _BOOKKEEPING}
            while type(found.get("env")) in _ONLY_WATCH:
                found["env"] = found["env"].env
        elif not isinstance(found := contents(thing), dict):
            return found
        return {
            name: _size(value) if (id(thing), name) in state.refilled else value
            for name, value in found.items()
            if (id(thing), name) not in state.ignored
        }

    counted = [layer for layer in layers if type(layer) not in _ONLY_WATCH]
    now = identity(counted[0], list(map(_library_code, counted)), narrow=settings)
    return now and _BEFORE_USE.get(id(layers[-1]), {}).get(now, now)


def _size(container: Any) -> Any:
    """What remains of a container when it is emptied or filled."""
    return type(container), [getattr(container, it, None) for it in ("shape", "dtype", "maxlen")]


def _library_code(layer: Any) -> list[Any]:
    """What `identity` would miss, since it knows installed code only by its name.

    That is what was patched in Gymnasium, and the methods and constants of another package's class.
    """
    changes = changed_code(layer).items()
    found: list[Any] = [{name: value for name, value in changes if "." in name}]
    for base in type(layer).__mro__:
        if library(base) in (None, "python", "gymnasium", "tdlab"):
            continue
        for name, member in sorted(vars(base).items()):
            if isinstance(member, FunctionType):
                read = {k: v for k, v in values_read(member).items() if isinstance(v, _CONSTANTS)}
                found.append((name, syntax(member.__code__, member.__globals__), read))
            elif isinstance(member, _CONSTANTS) and not name.startswith("__"):
                found.append((name, member))
    return found


def _identity_if_any(env: Env[Any, Any]) -> str | None:
    """Training needs no identity, so an object that fails when it is read must not stop it."""
    with suppress(Exception):
        return identity_of(env)
    return None


@contextmanager
def keeping_identity(env: Env[Any, Any]) -> Iterator[None]:
    """Whatever changes in the environment meanwhile, such as a tally, leaves its identity alone."""
    core, before = env.unwrapped, _identity_if_any(env)
    try:
        yield
    finally:
        if before and (after := _identity_if_any(env)) not in (before, None):
            with suppress(TypeError):  # a class with slots cannot be watched for its end
                if id(core) not in _BEFORE_USE:
                    weakref.finalize(core, _BEFORE_USE.pop, id(core))
                _BEFORE_USE.setdefault(id(core), {})[str(after)] = before
