"""`compare`: methods, by parameter grids, by seeds."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence, ValuesView
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np

from tdlab.core import checks
from tdlab.core.arrays import Offsets
from tdlab.core.budget import Budget
from tdlab.core.errors import Error
from tdlab.core.model import Model
from tdlab.core.policy import Policy
from tdlab.problems.environment import Environment
from tdlab.problems.loading import load
from tdlab.studies.blocks import Block, Result
from tdlab.studies.executors import run_blocks
from tdlab.studies.folder import TABLES, Folder
from tdlab.studies.measures import FACTS, MEASURES, Measure
from tdlab.studies.settings import expand, names_a_setting
from tdlab.studies.study import Study
from tdlab.training import saving
from tdlab.training.scores import Scores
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
    tasks = [Task.of(problem, setting.method, gamma, budget) for setting in settings]
    judged = _measure(measure, tasks)
    points = _points(points, judged, budget, len(settings))
    workers = _cores() if workers is None else checks.whole_number("workers", workers, 1, 4096)
    truths = _truths(tasks, judged)
    folder = None if out is None else Folder(out, _identity(tasks, chosen_seeds, judged, points))

    tally = _Tally(
        len(tasks), len(chosen_seeds), points, _block_size(tasks, chosen_seeds, points, judged)
    )
    for key, result in folder.finished() if folder else ():
        tally.add(key, result)

    def finished(key: tuple[int, int], result: Result) -> None:
        if folder:
            folder.record(key, result)
        tally.add(key, result)
        if progress:
            progress(1 - len(tally.waiting) / tally.blocks)

    blocks = (
        (
            (at, first),
            Block(tasks[at], chosen_seeds[first:][: tally.size], judged.name, points, truths[at]),
        )
        for at, first in list(tally.waiting)
    )
    workers = max(min(workers, len(tally.waiting)), 1)
    run_blocks(blocks, finished, executor, workers, compiled=not isinstance(problem, Environment))
    gamma = tasks[0].setup.gamma
    numbers = tally.runs, tally.moments
    study = Study(problem, gamma, budget, judged, settings, chosen_seeds, *numbers, _caveats(tasks))
    if folder:
        from tdlab.problems.writing import write_csv

        for table in TABLES:
            write_csv(getattr(study, table), folder.path / f"{table}.csv")
    return study


class _Tally:
    """Gathers blocks. Curves are added in the seeds' order, so no sum depends on who was first."""

    def __init__(self, settings: int, seeds: int, points: int, size: int) -> None:
        self.size = size
        self.runs = np.zeros((settings, seeds, 1 + len(FACTS)))
        self.moments = np.zeros((settings, 3, points))
        self.waiting = dict.fromkeys(
            (at, first) for at in range(settings) for first in range(0, seeds, size)
        )
        self.blocks = len(self.waiting)
        self._next, self._early = [0] * settings, dict[tuple[int, int], Any]()

    def add(self, key: tuple[int, int], result: Result) -> None:
        if key not in self.waiting:
            return
        at, first = key
        rows = self.runs[at, first : first + self.size]
        if (rows.shape, self.moments[at].shape) != (result.runs.shape, result.moments.shape):
            return  # a damaged record: the block is done again
        del self.waiting[key]
        rows[:], self._early[key] = result
        while (at, self._next[at]) in self._early:
            with np.errstate(invalid="ignore"):
                self.moments[at] += self._early.pop((at, self._next[at]))
            self._next[at] += self.size


def _block_size(tasks: list[Task], seeds: Offsets, points: int, measure: Measure) -> int:
    """Seeds in a block: worth a trip to Python, yet little to lose. It ignores the workers."""
    budget, stepped = tasks[0].setup.budget, isinstance(tasks[0].problem, Environment)
    steps = budget.steps or 50 * budget.length
    work = steps * (1000 if stepped else 1) + (100_000 * points if measure.name == "value" else 0)
    size = min(max(len(tasks) * len(seeds) // 64, 4_000_000 // work, 2), 200_000_000 // work)
    size = min(size, 1_000_000 // points)
    return max(size - size % 2, 1)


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


def _truths(tasks: list[Task], measure: Measure) -> list[Any]:
    """For each task, the states that its error is measured on, their values, and their weights."""
    if measure.name not in ("rms", "start-error"):
        return [None] * len(tasks)
    found: dict[Any, Any] = {}
    keys = [tuple(_digest(it) for it in (task.setup.policy, task.setup.target)) for task in tasks]
    for key, task in zip(keys, tasks, strict=True):
        if key not in found:
            found[key] = _truth(task, at_start=measure.name == "start-error")
    return [found[key] for key in keys]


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


def _digest(value: Any) -> Any:
    if isinstance(value, Policy) or np.ndim(value) > 0:
        return hashlib.sha256(np.asarray(getattr(value, "weights", value)).tobytes()).hexdigest()
    return value if isinstance(value, Real | str | None) else repr(value)


def _identity(tasks: list[Task], seeds: Offsets, measure: Measure, points: int) -> dict[str, Any]:
    """Whatever decides a study's numbers."""
    setup = tasks[0].setup
    return {
        "problem": saving.identity(tasks[0].problem) | {"name": None},
        "gamma": setup.gamma,
        "budget": asdict(setup.budget),
        "seeds": {"count": len(seeds), "digest": _digest(seeds)},
        "measure": measure.name,
        "points": points,
        "settings": [_described(task) for task in tasks],
    }


def _described(task: Task) -> dict[str, Any]:
    setup, method = task.setup, task.setup.method
    settings = method.settings() | {"policy": setup.policy, "target": setup.target}
    return {
        "method": method.name,
        "code": method.code_digest(),
        **{k: _digest(v) for k, v in settings.items()},
    }
