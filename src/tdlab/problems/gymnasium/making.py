"""Makes an environment from its id or class, and checks that every argument takes effect."""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator
from gymnasium.envs.toy_text import BlackjackEnv, FrozenLakeEnv, TaxiEnv

from tdlab.base import checks
from tdlab.base.errors import Error, did_you_mean
from tdlab.problems.arguments import check_arguments
from tdlab.problems.builtin.catalogue import BUILTINS
from tdlab.problems.gymnasium.identifying import identity_of
from tdlab.problems.options import parameters_of

Source = str | type[gymnasium.Env[Any, Any]]

_FOR_MAKE = {"max_episode_steps", "disable_env_checker"}  # `gymnasium.make` keeps these
# Arguments that Gymnasium reads only while another has a certain truth value, and the way out.
_DEPENDS_ON: dict[type, dict[str, tuple[str, bool, str]]] = {
    FrozenLakeEnv: {
        "success_rate": ("is_slippery", True, "Leave out is_slippery=False."),
        "map_name": ("desc", False, "Give either desc or map_name."),
    },
    TaxiEnv: {
        "rainy_probability": ("is_rainy", True, "Add is_rainy=True."),
        "fickle_probability": ("fickle_passenger", True, "Add fickle_passenger=True."),
    },
    BlackjackEnv: {"natural": ("sab", False, "Add sab=False.")},
}


def make(source: Source, time_limit: int | None, arguments: dict[str, Any]) -> Any:
    """A new environment, which the caller must close. An id gets `time_limit` for its own."""
    name = source if isinstance(source, str) else source.__name__
    if (maker := _maker(source)) is not None:
        check_arguments(maker, arguments)
    env = _construct(source, time_limit, arguments)
    with closed_on_failure(env):
        _refuse_overridden(name, maker, defaults_of(source), arguments)
        modes = env.metadata.get("render_modes")
        if modes and env.render_mode is not None and "render_mode" in arguments:
            checks.one_of(f"render_mode of {name}", env.render_mode, modes)
        for swallowed in _swallowed(source, env, time_limit, arguments):
            hint = did_you_mean(swallowed, defaults_of(source))
            raise Error(f"{name} accepts the option {swallowed!r}, but ignores it.{hint}")
    return env


def defaults_of(source: Source) -> dict[str, Any]:
    """The default of each named argument, or None where it has none."""
    maker = _maker(source)
    parameters = parameters_of(maker) if maker else {}
    own = {name: None if it.default is it.empty else it.default for name, it in parameters.items()}
    spec = _spec(source) if isinstance(source, str) else None
    return own | (spec.kwargs if spec else {})


@contextmanager
def closed_on_failure(env: gymnasium.Env[Any, Any]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        env.close()
        raise


def _construct(source: Source, time_limit: int | None, arguments: dict[str, Any]) -> Any:
    if isinstance(source, str):
        return _from_id(source, time_limit, arguments)
    try:
        return source(**arguments)
    except TypeError as error:
        raise Error(f"Cannot make {source.__name__}: {error}") from error


def _from_id(name: str, time_limit: int | None, arguments: dict[str, Any]) -> Any:
    """`gymnasium.make`, with errors that say what to do."""
    if time_limit is not None and arguments.get("max_episode_steps") not in (None, time_limit):
        raise Error("time_limit and max_episode_steps are the same limit. Give only one of them.")
    bare_name = name.rpartition(":")[2]
    own: dict[str, Any] = {"disable_env_checker": True, "max_episode_steps": time_limit}
    try:
        return gymnasium.make(name, **own | arguments)
    except (gymnasium.error.Error, ImportError, TypeError, ValueError, LookupError) as error:
        if _spec(name) or isinstance(error, ImportError | gymnasium.error.DeprecatedEnv):
            cause = str(error).partition(" was raised from the environment creator")[0]
            given = f" with {arguments}" if arguments else ""
            raise Error(f"Cannot make {name}{given}: {type(error).__name__}: {cause}") from error
    hint = did_you_mean(bare_name, [*BUILTINS, *gymnasium.registry])
    raise Error(
        f"Unknown problem {name!r}: it is no built-in, Gymnasium id or file."
        f"{hint or ' `tdlab list` shows the built-ins.'}"
    )


def _spec(name: str) -> gymnasium.envs.registration.EnvSpec | None:
    """The registry's entry for an id, or for its latest version if it names none."""
    module, _, bare_name = name.rpartition(":")
    if module:
        _allow_import_from_current_folder(module.partition(".")[0])
        with suppress(ImportError, TypeError, ValueError):  # `gymnasium.make` reports these
            importlib.import_module(module)
    specs = gymnasium.registry.values()
    versions = [spec for spec in specs if spec.id.rpartition("-v")[0] == bare_name]
    latest = max(versions, key=lambda spec: spec.version or 0, default=None)
    return gymnasium.registry.get(bare_name, latest)


def _maker(source: Source) -> Callable[..., Any] | None:
    """The class or function that makes the environment; None if it cannot be found."""
    if not isinstance(source, str):
        return source
    entry_point = getattr(_spec(source), "entry_point", None)
    with suppress(ImportError, gymnasium.error.Error):  # `gymnasium.make` reports these
        return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point
    return None


def _allow_import_from_current_folder(module: str) -> None:
    """Unlike `python`, an installed command does not look for modules in the current folder."""
    here = Path.cwd()
    local = module.isidentifier() and ((here / f"{module}.py").exists() or (here / module).is_dir())
    if local and module not in sys.modules and importlib.util.find_spec(module) is None:
        sys.path.append(str(here))


def _refuse_overridden(
    name: str, maker: Any, defaults: dict[str, Any], arguments: dict[str, Any]
) -> None:
    for option, (switch, needed, way_out) in _DEPENDS_ON.get(maker, {}).items():
        value = (defaults | arguments).get(switch)
        is_on = value is not None if switch == "desc" else bool(value)
        changed = arguments.get(option) not in (None, defaults.get(option))
        # Whoever gives both `sab` and `natural` asks for one of Gymnasium's documented games.
        if changed and is_on != needed and not (switch == "sab" and switch in arguments):
            raise Error(f"{name} ignores {option} when {switch} is {value!r:.40}. {way_out}")


def _swallowed(
    source: Source, env: Any, time_limit: int | None, arguments: dict[str, Any]
) -> Iterator[str]:
    """The arguments that went into a `**kwargs`, and without which the environment is the same."""
    core = type(env.unwrapped)
    known = {*defaults_of(source), *parameters_of(core)}
    known |= _FOR_MAKE if isinstance(source, str) else set()
    for maker in _maker(source), *(vars(base).get("__init__") for base in core.__mro__):
        # As in kwargs.get("pay", 1), where the value given may equal the default.
        known |= set(getattr(getattr(maker, "__code__", None), "co_consts", ()))
    for name in sorted(arguments.keys() - known):
        others = {key: value for key, value in arguments.items() if key != name}
        try:
            without = _construct(source, time_limit, others)
        except Exception:  # so it is needed
            continue
        with closing(without):
            if (found := identity_of(without)) is not None and found == identity_of(env):
                yield name
