"""`compare`: methods, by grids of settings, by problems, by seeds."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any, Literal

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Offsets
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.base.progress_bar import with_progress_bar
from tdlab.methods.method import REGISTRY
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem, ProblemLike, opened, option_defaults
from tdlab.studies import folder as folders
from tdlab.studies import format_1
from tdlab.studies.cases import Case, as_list, cases_of, split_options
from tdlab.studies.curves import FINISHED_WITH_CUTS, STATUS
from tdlab.studies.execution import execute
from tdlab.studies.executors import DaskClient, as_executor
from tdlab.studies.grids import check_count, grid_points, names_a_setting
from tdlab.studies.measures import Measure, chosen_measure
from tdlab.studies.plan import Plan, Row, rows_of
from tdlab.studies.readers import MeasureFunction
from tdlab.studies.study import Study
from tdlab.training.task import MethodLike, method_for, space_of

DEFAULT_STEPS = 100_000
MOST_RUNS, MOST_POINTS, MOST_POINTS_IN_ALL = 20_000_000, 100_000, 20_000_000

# For one case: the methods, where None is the default one, and the grid of their settings.
MethodsFor = Callable[[Case], tuple[Sequence[MethodLike | None], Mapping[str, Any]]]


@with_progress_bar("Comparing")
def compare(
    problem: ProblemLike | Sequence[ProblemLike] | Mapping[str, ProblemLike],
    methods: MethodLike | Iterable[MethodLike] | None = None,
    *,
    gamma: float | Sequence[float] | None = None,
    average: bool | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int | Sequence[int] = 30,
    measure: str | MeasureFunction | None = None,
    score: Literal["mean", "final"] | None = None,
    better: Literal["higher", "lower"] | None = None,
    points: int | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    workers: int | None = None,
    executor: Executor | DaskClient | None = None,
    out: str | os.PathLike[str] | None = None,
    compiled: bool = True,
    progress: Callable[[float], object] | None = None,
    **grid: Any,
) -> Study:
    """Run each method, with each combination of settings, on each problem and each seed.

    Parameters
    ----------
    problem : anything that `load` takes, or a list of them, or a dict of them by name
    methods : Method, its class or its name, or a list of them, default None
        By default, the method that `train` uses.
    gamma : float or list of float, default None
        The discount. By default, the problem's own.
    average : bool, default None
        True makes the long-run average per step the objective. By default, as the problem says.
    steps, episodes : int, default None
        The budget of each run. With neither, 100,000 steps.
    seeds : int or list of int, default 30
        How many, from 0, or which. Seed k is the run that `train(seed=k)` makes.
    measure : str or function, default None
        "return", "reward" (per step), "length", "episodes", "test", "seconds" or "change"; and
        with a model, "value", "gain", "rms", "q-rms", "weighted-rms" or "start-error". A function
        is given the `Run` at each checkpoint, the last of which is its end. It returns a number, or
        a dict of numbers whose first is the score. The default is "return" in control, "reward"
        with `average`, and "rms" in prediction. If a method restarts, as the default one does, it
        is "value" on a model and "test" on a simulator.
    score : {"mean", "final"}, default None
        Whether a run's score is the mean of its curve, or its last point. By default, the mean
        for returns, rewards, lengths and errors, and otherwise the last point.
    better : {"higher", "lower"}, default None
        Which way a function's score is better. Without it, the rows are not ranked.
    points : int, default None
        The points on each curve. By default 10 checkpoints; or, for a measure that is read in
        compiled code, 500 with a budget in episodes and 100 with one in steps.
    sweep : dict, default None
        A list of values for each of some options of the problem. It is needed only for an option
        that is not known to take a single number, flag or word.
    workers : int, default None
        The cores to use. By default, all.
    executor : concurrent.futures.Executor or Dask client, default None
        Where to run, in place of this machine's cores.
    out : path, default None
        A folder for the tables. The same call resumes an unfinished study from it.
    compiled : bool, default True
        False runs the rules as plain Python.
    progress : function, default None
        Called now and then with the fraction that is done.
    **grid
        Settings of the methods, such as `alpha=[0.1, 0.5]`, and options of the problem, such as
        `p=[0.3, 0.4]`. Each is a value or a list. A setting applies to the methods that have it.

    Returns
    -------
    Study

    Examples
    --------
    >>> methods = [tdlab.Sarsa(), tdlab.QLearning()]
    >>> study = tdlab.compare("cliff", methods, alpha=0.5, epsilon=0.1, episodes=500, seeds=10)
    >>> study.winner.setting.label
    'sarsa alpha=0.5 epsilon=0.1'

    A measure of your own, read at four checkpoints:

    >>> def steps(run):
    ...     return run.steps
    >>> study = tdlab.compare("cliff", "sarsa", steps=200, seeds=2, measure=steps, points=4)
    >>> study.curves["mean"].tolist()
    [50.0, 100.0, 150.0, 200.0]
    """
    if "seed" in grid:
        raise Error("A study has many seeds: give seeds=100, or a list of them.")
    problem = problem if isinstance(problem, Mapping) else as_list(problem)
    given = as_list(methods) or [None]
    options = {name: grid.pop(name) for name in list(grid) if _is_option(name, problem, given)}
    fixed, swept = split_options(problem, options, {} if sweep is None else sweep)
    with ExitStack() as closing:

        def load(source: ProblemLike, **own: Any) -> Problem:
            return closing.enter_context(opened(source, **fixed, **own))

        return compare_cases(
            cases_of(problem, gamma, swept, load),
            lambda case: (given, grid),
            Budget(steps, episodes),
            average=average,
            seeds=seeds,
            measure=measure,
            score=score,
            better=better,
            points=points,
            workers=workers,
            executor=executor,
            out=out,
            compiled=compiled,
            progress=progress,
        )


def compare_cases(
    cases: Sequence[Case],
    methods_for: MethodsFor,
    budget: Budget,
    *,
    average: bool | None,
    seeds: int | Sequence[int],
    measure: str | MeasureFunction | None,
    score: str | None,
    better: str | None,
    points: int | None,
    workers: int | None,
    executor: Executor | DaskClient | None,
    out: str | os.PathLike[str] | None,
    compiled: bool = True,
    progress: Callable[[float], object] | None,
) -> Study:
    """As `compare`, for problems that are loaded, and methods that may depend on the problem."""
    checks.progress(progress)
    cores, pool = _cores(workers, executor), None if executor is None else as_executor(executor)
    budget = budget or Budget(DEFAULT_STEPS)
    old_settings, compiled = folders.settings_in_format_1(out), checks.flag("compiled", compiled)
    rows = _rows(cases, methods_for, budget, average, old_settings, compiled=compiled)
    if old_settings and measure is None:
        measure = format_1.default_measure(rows)
    measured = chosen_measure(measure, score, better, list({row.task: 0 for row in rows}))
    plan = Plan(
        rows,
        _seeds(seeds, len(rows)),
        measured,
        measure if callable(measure) else None,
        _points(points, measured, budget, len(rows)),
        compiled,
    )
    with ExitStack() as stack:
        for problem in {id(case.problem): case.problem for case in cases}.values():
            if isinstance(problem, Environment):
                stack.enter_context(problem.in_use())
        folder = None if out is None else stack.enter_context(folders.opened(out, plan))
        results = execute(plan, cores, pool, folder, progress)
        was_cut = (results.facts[..., STATUS] == FINISHED_WITH_CUTS).any(axis=1)
        caveats = plan.caveats(was_cut)
        if folder and folder.doubt:
            caveats += (f"The runs in the folder were made again, since {folder.doubt}.",)
        study = Study(plan.grouped(was_cut), plan.seeds, budget, measured, results, caveats)
        if folder:
            from tdlab.files.writing import write_csv

            for table in folders.TABLES:
                write_csv(getattr(study, table), folder.path / f"{table}.csv")
    return study


def _is_option(name: str, problems: Any, methods: list[Any]) -> bool:
    """Whether a keyword is for the problem, and not for the methods."""
    if not names_a_setting(name):
        return True
    classes: Any = (REGISTRY.get(it) if isinstance(it, str) else it for it in methods)
    if any(name in it.setting_names() for it in classes if hasattr(it, "setting_names")):
        return False
    return all(name in option_defaults(problem) for problem in as_list(problems))


def _rows(
    cases: Sequence[Case],
    methods_for: MethodsFor,
    budget: Budget,
    average: bool | None,
    old_settings: list[dict[str, Any]] | None,
    *,
    compiled: bool,
) -> list[Row]:
    """`old_settings` are those in a folder of format 1, whose study keeps its defaults."""
    rows: list[Row] = []
    for case in cases:
        space, (methods, grid) = space_of(case.problem), methods_for(case)
        if old_settings:
            methods = [method or format_1.default_method(space) for method in methods]
        points = grid_points([method_for(it, case.problem, average, grid) for it in methods], grid)
        check_count(len(points) * len(cases))
        if old_settings:
            points = format_1.with_its_defaults(points, old_settings)
        rows += rows_of(case, points, budget, average, compiled=compiled)
    return rows


def _cores(workers: int | None, executor: object) -> int:
    if workers is None:
        own = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return len(own) or os.cpu_count() or 1
    if executor is not None:
        raise Error("A cluster or an executor has its own workers, so leave out workers.")
    return checks.whole_number("workers", workers, 1, 4096)


def _seeds(seeds: int | Sequence[int], settings: int) -> Offsets:
    counted = isinstance(seeds, str) or not isinstance(seeds, Collection)
    listed: Any = range(checks.whole_number("seeds", seeds)) if counted else seeds
    if not 0 < len(listed) * settings <= MOST_RUNS:
        raise Error(f"A study holds from 1 to {MOST_RUNS:,} runs, not {len(listed) * settings:,}.")
    if counted:
        return np.arange(len(listed))
    checked = [checks.seed(seed) for seed in listed]
    if len(set(checked)) < len(checked):
        raise Error("A seed is listed twice, which would count one run as two.")
    return np.array(checked)


def _points(points: int | None, measure: Measure, budget: Budget, settings: int) -> int:
    most = min(MOST_POINTS, MOST_POINTS_IN_ALL // settings)
    if points is None:
        usual = 10 if measure.read_at == "checkpoints" else 500 if budget.in_episodes else 100
        return min(usual, most, budget.length)
    points = checks.whole_number("points", points, 1, most)
    if points > budget.length:
        unit = "episode" if budget.in_episodes else "step"
        raise Error(
            f"A curve has at most one point for each {unit}: give points={budget.length} or fewer."
        )
    return points
