"""`train`: learn from a problem."""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.atomic import check_writable
from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.errors import Error
from tdlab.problems.loading import Problem, load
from tdlab.training import saving
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_driver
from tdlab.training.episode_log import EpisodeLog
from tdlab.training.experience import TAPE_STEPS
from tdlab.training.pacing import deferred_interrupt
from tdlab.training.run import Run
from tdlab.training.run_log import RunLog
from tdlab.training.task import Task

Path = str | os.PathLike[str]
DEFAULT_LOGGED_STEPS = 100_000


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. What was learned is in `run`, which can be saved and resumed."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"stopped after {run.steps:,} steps; the result so far is in .run")
        self.run = run


def train(
    problem: Any,
    method: Any = None,
    *,
    gamma: float | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    resume: Run | Path | None = None,
    save: Path | None = None,
    log: Path | bool = False,
    compiled: bool = True,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> Run:
    """Learn on anything that `load(problem, **options)` takes. The seed is 0 by default.

    resume:   a run, or its file, to go on with. `steps` and `episodes` then count from its start.
    save:     a file to write the run to, at its end or on Ctrl-C.
    log:      a CSV file to write the experience to, or True to keep it as `run.log`.
    compiled: False runs the same rule as plain Python, where a debugger can follow it.
    progress: called now and then with the fraction that is done.
    """
    problem, budget = load_for_training(problem, options), Budget(steps, episodes)
    checks.progress(progress)
    if resume is None:
        budget = budget or Budget(DEFAULT_LOGGED_STEPS if log else None)
        task = Task.of(problem, method, gamma, budget)
        driver = make_driver(task, checks.seed(seed or 0), EpisodeLog(), taped=bool(log))
    elif log:
        raise Error("A log begins with its run, so it cannot be combined with resume.")
    else:
        driver = _resumed(resume, problem, budget, method=method, gamma=gamma, seed=seed)
    if save is not None:
        check_writable(save)
        saving.check_savable(driver.setup)
    # A file is input like any other: compiled code may not trust the indices in it.
    how = {"compiled": compiled, "checked": resume is not None}
    with RunLog(driver, log or False) as recorder:
        seconds = drive(driver, how, progress, recorder.drain if log else None)
    run = Run(driver, how, seconds)
    run.log = recorder.frame()
    if save is not None:
        run.save(save)
    if not run.finished:
        raise Interrupted(run)
    return run


def load_run(path: Path, problem: Any, **options: Any) -> Run:
    """A saved run, on the problem that it was made on."""
    return Run(saving.restore(saving.read(path), load(problem, **options)), {"checked": True})


def drive(
    driver: Driver,
    how: dict[str, bool],
    progress: Callable[[float], object] | None = None,
    after_chunk: Callable[[], object] | None = None,
) -> float:
    """Run until the budget is spent or Ctrl-C is pressed, and return the seconds that it took."""
    advancing = driver.advancing(TAPE_STEPS if after_chunk else UNLIMITED, **how)
    began = time.perf_counter()
    with deferred_interrupt() as interrupted, np.errstate(all="ignore"):
        for _ in advancing:
            if after_chunk:
                after_chunk()
            if progress:
                progress(driver.learner.progress())
            if interrupted():
                break
    return time.perf_counter() - began


def load_for_training(problem: Any, options: dict[str, Any]) -> Problem:
    for name in options.keys() & {"alpha", "epsilon", "n", "lam", "temperature", "policy", "tiles"}:
        raise Error(f"{name} is a setting of the method: train(problem, tdlab.Sarsa({name}=...)).")
    return load(problem, **options)


def _resumed(resume: Run | Path, problem: Problem, budget: Budget, **given: Any) -> Driver:
    saved = saving.snapshot(resume._driver) if isinstance(resume, Run) else saving.read(resume)
    driver = saving.restore(saved, problem)
    setup, learner = driver.setup, driver.learner
    if given["method"] is not None:
        asked = Task.of(problem, given["method"], setup.gamma, setup.budget).setup
        if not saving.same_method(setup, asked):
            other = " with other given values" * (repr(asked.method) == repr(setup.method))
            raise Error(
                f"The run's method is {setup.method}, and cannot change to {asked.method}{other}."
            )
    for name, own in ("gamma", setup.gamma), ("seed", driver.seed):
        if given[name] not in (None, own):
            raise Error(f"The run's {name} is {own}, and cannot change to {given[name]}.")
    if budget:
        learner.allow(budget, driver.task.endless)
        if learner.last_step < learner.steps() or learner.last_episode < learner.episodes:
            raise Error(
                f"The run has already taken {learner.steps():,} steps in {learner.episodes:,} "
                "episodes. A budget counts from its start, so give a larger one."
            )
    return driver
