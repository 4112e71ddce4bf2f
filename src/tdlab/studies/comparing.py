"""`compare`: methods, by parameter grids, by seeds."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence, ValuesView
from dataclasses import asdict
from typing import Any

import numpy as np

from tdlab.core import checks
from tdlab.core.arrays import Offsets
from tdlab.core.budget import Budget
from tdlab.core.errors import Error
from tdlab.core.model import Model
from tdlab.methods.method import Method
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem, load
from tdlab.studies.blocks import Block, Done, runs_alone, takes_any_alpha
from tdlab.studies.executors import run_blocks
from tdlab.studies.folder import TABLES, Folder, identity_of, setting_digest
from tdlab.studies.measures import MEASURES, Measure
from tdlab.studies.settings import expand, names_a_setting
from tdlab.studies.study import Study
from tdlab.studies.tally import Dealer, Share, Tally, share_size
from tdlab.training.scores import Scores
from tdlab.training.task import Task, as_method, space_of

DEFAULT_STEPS = 100_000
MOST_RUNS, MOST_POINTS = 20_000_000, 20_000_000
_WORKERS_ELSEWHERE = 16  # a guess, since an executor does not say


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
    tasks = _tasks(problem, swept, gamma, budget, alone=runs_alone(problem, measure))
    judged = _measure(measure, tasks)
    points = _points(points, judged, budget, len(settings))
    workers = _cores() if workers is None else checks.whole_number("workers", workers, 1, 4096)
    truths = _truths(tasks, judged)
    folder = None
    if out is not None:
        own = _tasks(problem, swept, gamma, budget, alone=True)
        folder = Folder(out, identity_of(own, chosen_seeds, judged, points))

    size = share_size(tasks[0], len(tasks) * len(chosen_seeds), points, judged)
    tally = Tally(len(tasks), len(chosen_seeds), points, size)
    for share, result in folder.finished() if folder else ():
        tally.add(share, result)

    workers = max(min(workers, len(tally.waiting)), 1)
    dealer = Dealer(tally, tasks, workers if executor is None else _WORKERS_ELSEWHERE)

    def block(shares: list[Share]) -> Block:
        task, alphas = tasks[shares[0][0]], [swept[at].alpha for at, _ in shares]
        own_seeds = np.array([chosen_seeds[first : first + size] for _, first in shares])
        return Block(task, own_seeds, judged.name, points, truths[task], alphas)

    def finished(shares: list[Share], done: Done) -> None:
        dealer.note(shares, done.seconds)
        for share, result in zip(shares, done.results, strict=True):
            if folder:
                folder.record(share, result)
            tally.add(share, result)
        if progress:
            progress(1 - len(tally.waiting) / tally.shares)

    blocks = ((shares, block(shares)) for shares in dealer)
    run_blocks(blocks, finished, executor, workers, compiled=not isinstance(problem, Environment))
    gamma = tasks[0].setup.gamma
    numbers = tally.runs, tally.moments
    study = Study(problem, gamma, budget, judged, settings, chosen_seeds, *numbers, _caveats(tasks))
    if folder:
        from tdlab.problems.writing import write_csv

        for table in TABLES:
            write_csv(getattr(study, table), folder.path / f"{table}.csv")
    return study


def _tasks(
    problem: Problem, methods: list[Method], gamma: float | None, budget: Budget, *, alone: bool
) -> list[Task]:
    """A task for each method. Those that differ only in a constant α get the same one."""
    made: dict[Any, Task] = {}
    kinds = [
        _all_but_alpha(method) if not alone and takes_any_alpha(method) else at
        for at, method in enumerate(methods)
    ]
    for kind, method in zip(kinds, methods, strict=True):
        if kind not in made:
            made[kind] = Task.of(problem, method, gamma, budget)
    return [made[kind] for kind in kinds]


def _all_but_alpha(method: Method) -> tuple[Any, ...]:
    """Numbers are compared by value. The settings of one grid share their other objects."""
    others = (vars(method) | {"alpha": None}).values()
    return type(method), *[(it,) if type(it) in (int, float) else id(it) for it in others]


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


def _truths(tasks: list[Task], measure: Measure) -> dict[Task, Any]:
    """For each task, the states that its error is measured on, their values, and their weights."""
    truths, found = dict.fromkeys(tasks), dict[Any, Any]()
    for task in truths if measure.name in ("rms", "start-error") else ():
        setup = task.setup
        key = setting_digest(setup.policy), setting_digest(setup.target), task.starts_anywhere
        if key not in found:
            found[key] = _truth(task, at_start=measure.name == "start-error")
        truths[task] = found[key]
    return truths


def _truth(task: Task, *, at_start: bool) -> Any:
    model, setup = task.problem, task.setup
    assert isinstance(model, Model) and task.reachable is not None
    scores = Scores(model, setup.judged_policy(model.pairs), setup.gamma)
    values = model.sign * (scores.evaluation if setup.predicts else scores.solution).values
    weights = task.reachable * (model.start if at_start else 1.0)
    states = np.flatnonzero(weights)
    for state in states[~np.isfinite(values[states])][:1]:
        raise Error(
            f"The exact value of state {model.states[state]!r} is not finite, so there is no error "
            "to measure. Use a gamma below 1."
        )
    return states, values[states], weights[states] / weights[states].sum()
