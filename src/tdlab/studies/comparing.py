"""`compare`: methods, by parameter grids, by seeds."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence, ValuesView
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Offsets
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.mdp.model import Model
from tdlab.problems.loading import load
from tdlab.studies.blocks import runs_alone
from tdlab.studies.folder import TABLES, Folder
from tdlab.studies.measures import MEASURES, Measure
from tdlab.studies.plan import Plan, tasks_for
from tdlab.studies.settings import expand, names_a_setting
from tdlab.studies.study import Study
from tdlab.training.task import Task, as_method, space_of

DEFAULT_STEPS = 100_000
MOST_RUNS, MOST_POINTS = 20_000_000, 20_000_000


def compare(
    problem: Any,
    methods: Any = None,
    *,
    gamma: float | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int | Sequence[int] = 30,
    measure: str | None = None,
    points: int | None = None,
    workers: int | None = None,
    executor: Any = None,
    out: str | os.PathLike[str] | None = None,
    progress: Callable[[float], object] | None = None,
    **grid: Any,
) -> Study:
    """Run each method with each combination of `grid`, such as alpha=[0.1, 0.5], on each seed.

    seeds:    how many, from 0, or a list. Seed k is the run that `train(seed=k)` makes.
    measure:  "return", "length", "episodes", "rms", "start-error" or "value". The default is the
              RMS error in prediction, and otherwise the return.
    points:   on each learning curve; for "value", the number of checkpoints.
    workers:  the cores to use, all by default. Or give an `executor`: a standard one or Dask's.
    out:      a folder for the tables, from which an unfinished study resumes.
    progress: called now and then with the fraction that is done.

    A keyword that is no method's setting goes to `load`, as it does in `train`.
    """
    checks.progress(progress)
    if "seed" in grid:
        raise Error("A study has many seeds: give seeds=100, or a list of them.")
    options = {name: grid.pop(name) for name in list(grid) if not names_a_setting(name)}
    problem, budget = load(problem, **options), Budget(steps, episodes) or Budget(DEFAULT_STEPS)
    given = (
        list(methods) if isinstance(methods, list | tuple | Iterator | ValuesView) else [methods]
    )
    space = space_of(problem)
    settings = expand([as_method(method, space) for method in given or [None]], grid)
    chosen_seeds = _seeds(seeds, len(settings))
    swept = [setting.method for setting in settings]
    tasks = tasks_for(problem, swept, gamma, budget, alone=runs_alone(problem, measure))
    judged = _measure(measure, tasks)
    points = _points(points, judged, budget, len(settings))
    workers = _cores() if workers is None else checks.whole_number("workers", workers, 1, 4096)
    plan = Plan(swept, tasks, chosen_seeds, judged, points)
    with nullcontext() if out is None else Folder(out, plan.identity()) as folder:
        tally = plan.run(workers, executor, folder, progress)
    gamma = tasks[0].setup.gamma
    numbers = tally.runs, tally.moments
    study = Study(problem, gamma, budget, judged, settings, chosen_seeds, *numbers, _caveats(tasks))
    if folder:
        from tdlab.files.writing import write_csv

        for table in TABLES:
            write_csv(getattr(study, table), folder.path / f"{table}.csv")
    return study


def _caveats(tasks: list[Task]) -> tuple[str, ...]:
    """An episode's return and length mean little without knowing where it was cut."""
    problem = tasks[0].problem
    if isinstance(problem, Model) and problem.can_strand and tasks[0].restart_note:
        return (tasks[0].restart_note,)
    return ()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _seeds(seeds: int | Sequence[int], settings: int) -> Offsets:
    counted = isinstance(seeds, str) or not isinstance(seeds, Collection)
    listed: Any = range(checks.whole_number("seeds", seeds)) if counted else seeds
    if not 0 < len(listed) * settings <= MOST_RUNS:
        raise Error(f"A study holds from 1 to {MOST_RUNS:,} runs, not {len(listed) * settings:,}.")
    if counted:
        return np.arange(len(listed))
    if len(set(listed)) < len(listed):
        raise Error("A seed is listed twice, which would count one run as two.")
    return np.array([checks.seed(seed) for seed in listed])


def _measure(name: str | None, tasks: list[Task]) -> Measure:
    problem, budget = tasks[0].problem, tasks[0].setup.budget
    if name is None:
        exact = isinstance(problem, Model) and all(task.setup.predicts for task in tasks)
        name = "rms" if exact else "return"
    measure = MEASURES[checks.one_of("measure", name, MEASURES)]
    if measure.exact and not isinstance(problem, Model):
        raise Error(f"The measure {name!r} needs exact values, and {problem.name} has no model.")
    if name == "episodes" and budget.in_episodes:
        raise Error("To count episodes, give the budget in steps.")
    if getattr(problem, "costs", False):
        words = {key: getattr(measure, key) for key in ("title", "axis")}
        costs = {k: v.replace("return", "cost").replace("value", "cost") for k, v in words.items()}
        return Measure(**asdict(measure) | costs)
    return measure


def _points(points: int | None, measure: Measure, budget: Budget, settings: int) -> int:
    most = MOST_POINTS // settings
    if points is None:
        points = min(10 if measure.name == "value" else 500 if budget.in_episodes else 100, most)
    return min(checks.whole_number("points", points, 1, min(most, 100_000)), budget.length)
