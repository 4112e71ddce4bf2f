"""`load`: from whatever a user has to a problem."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.mdp.bins import Bins, BinsLike, as_bins
from tdlab.mdp.building import restated
from tdlab.mdp.model import Model
from tdlab.mdp.starts import StartLike, StatesLike
from tdlab.problems.builtin.catalogue import BUILTINS, build_builtin, names_a_builtin
from tdlab.problems.environment import HAS_OWN_TABLE, Closer, Environment
from tdlab.problems.options import advice_on, parameters_of, spelling_hint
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

_TABLE_OPTIONS = (  # these count as left out if they are None
    *("state", "action", "next_state", "probability", "reward", "cost", "terminated"),
    *("sheet", "decimal"),
)
_FILE_SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".map", ".grid"


def load(
    problem: ProblemLike,
    *,
    start: StartLike | None = None,
    terminal: StatesLike | None = None,
    time_limit: int | None = None,
    state_bins: BinsLike | None = None,
    **options: Any,
) -> Problem:
    """Load a problem. Every function that takes a problem calls this, and passes options to it.

    Parameters
    ----------
    problem : str, path, DataFrame, gymnasium.Env, Model or Simulator
        A built-in's name, a Gymnasium id, environment or class, a table of transitions, a grid
        map, or a problem that is already loaded.
    start : state, list or dict, optional
        A state, a list of equally likely states, or ``{state: probability}``. By default the
        problem's own, or else uniform over the states that are not terminal. It needs a model.
    terminal : state or list, optional
        The states where episodes end, or a flag for each state. It needs a model.
    time_limit : int, optional
        The step at which an episode is truncated. By default the problem's own limit.
    state_bins : Bins, int, list or dict, optional
        Make a simulator or an environment a table, by cutting its states into `Bins`.
    **options
        Arguments for the built-in, the environment or the grid map, or the names of a table's
        columns (``state=``, ``cost=`` and so on). One that cannot take effect is refused.

    Returns
    -------
    Model, Simulator or Environment
        A `Model` if the dynamics are known exactly, and a `Simulator` if they can be compiled.
        Otherwise an `Environment`, which runs through its own ``step``, and whose ``reason`` says
        why. An environment that `load` made is closed by its ``close`` method, or else once
        nothing refers to the problem. One that you made is never closed.

    Examples
    --------
    >>> lake = tdlab.load("FrozenLake-v1", map_name="8x8", time_limit=200)
    >>> len(lake.states), lake.time_limit
    (64, 200)
    >>> tdlab.load("Taxi-v4", fickle_passenger=True).reason
    'its table leaves out the fickle passenger'
    """
    if time_limit is not None:
        time_limit = checks.whole_number("time_limit", time_limit)
    bins = None if state_bins is None else as_bins(state_bins)
    for name in (name for name, value in options.items() if isinstance(value, Bins)):
        raise Error(f"Give Bins as state_bins=, not as {name}=.")
    options = {k: v for k, v in options.items() if v is not None or k not in _TABLE_OPTIONS}
    if isinstance(terminal, list | tuple) and not terminal:
        terminal = None
    with _advising(options):
        if is_gymnasiums(problem):
            return with_bins(_from_gymnasium(problem, start, terminal, time_limit, options), bins)
        loaded: Problem
        if isinstance(problem, str) and names_a_builtin(problem):
            loaded = build_builtin(problem, options)
            loaded = replace(loaded, name=options["name"]) if "name" in options else loaded
        elif _is_path(problem) or is_frame(problem):
            loaded = _from_file(problem, start, terminal, options)
            start = terminal = None
        elif isinstance(problem, Problem):
            _refuse_options(problem.name, options)
            loaded = problem
        else:
            raise Error(
                "A problem is a built-in's name, a Gymnasium id or single environment, a path, "
                f"a DataFrame, a Model or a Simulator, not {problem!r:.80}."
            )
    return with_bins(_adjusted(loaded, start, terminal, time_limit), bins)


def with_bins(problem: Problem, bins: Bins | None) -> Problem:
    """The problem as a table over these bins, in place of any that it has."""
    if bins is None:
        return problem
    if isinstance(problem, Model):
        raise Error(f"{problem.name} is a model, whose states are listed. Leave out state_bins.")
    if isinstance(problem, Simulator):  # its own ways to store values give way to the table
        own = problem.method_settings if problem.features is None else None
        return replace(
            problem, state_bins=bins, features=None, afterstate=None, method_settings=own
        )
    from tdlab.problems.gymnasium.spaces import learning_space

    learning_space(problem.observation_space, problem.action_space, bins)  # to check them now
    return replace(problem, state_bins=bins)


@contextmanager
def opened(problem: ProblemLike, **options: Any) -> Iterator[Problem]:
    """As `load`, but an environment that it makes is closed at the end of the `with` block."""
    loaded = load(problem, **options)
    try:
        yield loaded
    finally:
        if isinstance(loaded, Environment) and not isinstance(problem, Environment):
            loaded.close()


def load_model(problem: ProblemLike, **options: Any) -> Model:
    """As `load`, for work that needs the exact dynamics."""
    with opened(problem, **options) as loaded:
        if isinstance(loaded, Model):
            return loaded
        vouch = (
            " If you know that it does follow P, make the model with "
            "tdlab.Model.from_function(env.unwrapped.P.__getitem__, start)."
        )
        estimate = (
            " To solve an approximation over bins, use estimate_model (solve --state-bins)."
            if isinstance(loaded, Simulator) and loaded.allowed is None
            else ""
        )
        raise Error(
            f"{loaded.name} has no exact model, since {loaded.reason}."
            f"{vouch if loaded.reason == HAS_OWN_TABLE else ''} Learn from its steps with `train`, "
            f"or from a log of them with `fit`.{estimate}"
        )


def load_environment(
    problem: ProblemLike,
    *,
    start: Any = None,
    terminal: Any = None,
    time_limit: int | None = None,
    **options: Any,
) -> Environment:
    """As `load`, for a Gymnasium id, class or environment that must run its own code to render."""
    if time_limit is not None:
        time_limit = checks.whole_number("time_limit", time_limit)
    loaded = _from_gymnasium(problem, start, terminal, time_limit, options, renders=True)
    assert isinstance(loaded, Environment)
    return loaded


def option_defaults(problem: ProblemLike) -> dict[str, Any]:
    """The options of a built-in, a Gymnasium id or an environment's class, with their defaults."""
    if isinstance(problem, str) and names_a_builtin(problem):
        parameters = parameters_of(BUILTINS.get(problem, BUILTINS["walk19"]).build)
        return {name: parameter.default for name, parameter in parameters.items()}
    if isinstance(problem, str | type) and is_gymnasiums(problem):
        from tdlab.problems.gymnasium.making import defaults_of

        return defaults_of(problem)
    return {}


def is_gymnasiums(problem: object) -> bool:
    """Whether this is an environment, its class, or text that can only be a Gymnasium id."""
    if isinstance(problem, str):
        return not (names_a_builtin(problem) or _is_path(problem))
    cls = problem if isinstance(problem, type) else type(problem)
    return "gymnasium" in sys.modules and issubclass(cls, sys.modules["gymnasium"].Env)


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
        return read_map(source, options, start, terminal)
    from tdlab.problems.model_files import read_model

    return read_model(source, start, terminal, options)


def _from_gymnasium(
    source: Any,
    start: Any,
    terminal: Any,
    time_limit: int | None,
    options: dict[str, Any],
    *,
    renders: bool = False,
) -> Problem:
    from tdlab.problems.gymnasium.from_gymnasium import as_environment, from_environment
    from tdlab.problems.gymnasium.making import closed_on_failure, make

    made_here = isinstance(source, str | type)
    env = make(source, time_limit, options) if made_here else source
    with closed_on_failure(env) if made_here else nullcontext():
        loaded = as_environment(env, "it renders") if renders else from_environment(env)
        if not made_here:
            _refuse_options(loaded.name, options)
        if options.get("render_mode") is not None and not isinstance(loaded, Environment):
            raise Error(
                f"tdlab does not run the code of {loaded.name}, so nothing would be rendered. "
                "To watch a policy, follow it in tdlab.to_gymnasium(id, render_mode=...)."
            )
        loaded = _adjusted(loaded, start, terminal, time_limit)
    if made_here and isinstance(loaded, Environment):
        return replace(loaded, closer=Closer(env))
    if made_here:
        env.close()
    return loaded


def _refuse_options(name: str, options: dict[str, Any]) -> None:
    """A problem that exists already takes no options, so any that are left were misplaced."""
    if options:
        option = next(iter(options))
        way_out = advice_on([option]) or spelling_hint(option).strip()
        otherwise = f"If it is an option of the problem, give it where {name} is made."
        raise Error(f"There is no option {option}= here. {way_out or otherwise}")


@contextmanager
def _advising(options: dict[str, Any]) -> Iterator[None]:
    """If an option is refused as unknown, add where it belongs."""
    try:
        yield
    except Error as error:
        # The name stands in quotes, but not as the key of a dict that lists all of the options.
        refused = [name for name in options if re.search(rf"'{re.escape(name)}'(?!:)", str(error))]
        if refused and (advice := advice_on(refused)):
            cause = re.sub(r" Did you mean '[^']*'\?$", "", str(error)).removesuffix(".")
            raise Error(f"{cause}. {advice}") from None
        raise


def _adjusted(problem: Problem, start: Any, terminal: Any, time_limit: int | None) -> Problem:
    if start is not None or terminal is not None:
        if not isinstance(problem, Model):
            raise Error(
                f"start and terminal need a model, and {problem.name} has none, "
                f"since {problem.reason}."
            )
        problem = restated(problem, start, terminal)
    return _with_time_limit(problem, time_limit)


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
