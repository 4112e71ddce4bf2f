"""`load`: from whatever a user has to a problem."""

import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.mdp.building import restated
from tdlab.mdp.model import Model
from tdlab.problems.builtin.catalogue import build_builtin, names_a_builtin
from tdlab.problems.environment import Environment
from tdlab.problems.simulator import Simulator

if TYPE_CHECKING:  # both are slow to import, and many runs need neither
    from gymnasium import Env
    from pandas import DataFrame

Problem: TypeAlias = Model | Simulator | Environment
"""What `load` returns."""

ProblemLike: TypeAlias = Union[
    str, os.PathLike[str], Problem, "Env[Any, Any]", "type[Env[Any, Any]]", "DataFrame"
]
"""All that `load` takes: a name, an id, a path, a problem, an environment or a DataFrame."""

_TABLE_OPTIONS = (  # left as None, these are no options at all
    *("state", "action", "next_state", "probability", "reward", "cost", "terminated"),
    *("sheet", "decimal"),
)
_FILE_SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".map", ".grid"


def load(
    problem: ProblemLike,
    *,
    start: Any = None,
    terminal: Any = None,
    time_limit: int | None = None,
    **options: Any,
) -> Problem:
    """A problem from a built-in's name, a Gymnasium id or environment, a path or a DataFrame.

    `start` is a state, a list of states or {state: probability}; `terminal` names states that end
    an episode; `time_limit` replaces the problem's own. Other options go to the built-in, to
    `gymnasium.make` or to the grid map, or name a table's columns (`state=`, `cost=`, ...).
    """
    if time_limit is not None:
        time_limit = checks.whole_number("time_limit", time_limit)
    options = {k: v for k, v in options.items() if v is not None or k not in _TABLE_OPTIONS}
    if isinstance(terminal, list | tuple) and not terminal:
        terminal = None
    loaded: Problem
    if isinstance(problem, str) and names_a_builtin(problem):
        loaded = build_builtin(problem, options)
    elif _is_path(problem) or is_frame(problem):
        loaded = _from_file(problem, start, terminal, options)
        start = terminal = None
    elif isinstance(problem, str):
        from tdlab.problems.gymnasium.from_gymnasium import from_environment, make

        loaded = from_environment(make(problem, time_limit, options))
    elif isinstance(problem, type):
        loaded = _from_object(_made(problem, options))
    else:
        loaded = _from_object(problem)
        if options:
            raise Error(f"{loaded.name} is already made, so it takes no {min(options)}= option.")
    if start is not None or terminal is not None:
        if not isinstance(loaded, Model):
            raise Error(
                f"start and terminal need a model; {loaded.name} starts and ends by itself."
            )
        loaded = restated(loaded, start, terminal)
    return _with_time_limit(loaded, time_limit)


def load_model(problem: ProblemLike, **options: Any) -> Model:
    """As `load`, for work that needs the dynamics."""
    loaded = load(problem, **options)
    if not isinstance(loaded, Model):
        raise Error(
            f"{loaded.name} has no exact model, since {loaded.reason}. Learn from its steps with "
            "`train`, or from a log of them with `fit`."
        )
    return loaded


def is_frame(given: Any) -> bool:
    """Whether this is a DataFrame, found without importing pandas."""
    return "pandas" in sys.modules and isinstance(given, sys.modules["pandas"].DataFrame)


def _is_path(problem: Any) -> bool:
    if isinstance(problem, str):
        path = checks.path("A problem", problem)
        is_file = os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112
        return is_file or path.suffix.lower() in _FILE_SUFFIXES
    return isinstance(problem, os.PathLike)


def _from_file(source: Any, start: Any, terminal: Any, options: dict[str, Any]) -> Model:
    from tdlab.problems.map_files import is_map, read_map

    if not is_frame(source) and is_map(source):
        return load_model(read_map(source, options), start=start, terminal=terminal)
    from tdlab.problems.model_files import read_model

    return read_model(source, start, terminal, options)


def _made(cls: type, options: dict[str, Any]) -> Any:
    """An environment from its class."""
    import gymnasium

    try:
        return cls(**options) if issubclass(cls, gymnasium.Env) else cls
    except TypeError as error:
        raise Error(f"Cannot make {cls.__name__}: {error}") from error


def _from_object(problem: Any) -> Problem:
    if isinstance(problem, Problem):
        return problem
    import gymnasium

    from tdlab.problems.gymnasium.from_gymnasium import from_environment

    if not isinstance(problem, gymnasium.Env):
        raise Error(
            "A problem is a built-in's name, a Gymnasium id or single environment, a path, "
            f"a DataFrame or a Model, not {problem!r:.80}."
        )
    return from_environment(problem)


def _with_time_limit(problem: Problem, time_limit: int | None) -> Problem:
    if time_limit is None or time_limit == problem.time_limit:
        return problem
    if not isinstance(problem, Environment):
        return replace(problem, time_limit=time_limit)
    from gymnasium.wrappers import TimeLimit

    if problem.time_limit is not None and time_limit > problem.time_limit:
        raise Error(
            f"{problem.name} cuts its episodes at {problem.time_limit:,} steps. "
            f"Make it with max_episode_steps={time_limit}, or load it by its id."
        )
    return replace(problem, env=TimeLimit(problem.env, time_limit), time_limit=time_limit)
