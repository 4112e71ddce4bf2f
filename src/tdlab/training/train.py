"""`train`: learn from a problem."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from signal import SIGINT
from typing import Any

from tdlab.base import checks
from tdlab.base.atomic import check_outputs
from tdlab.base.budget import Budget
from tdlab.base.errors import DivergenceError, Error
from tdlab.base.progress_bar import with_progress_bar
from tdlab.base.stored import stored
from tdlab.problems.loading import Problem, ProblemLike, load
from tdlab.training.changed_problem import check_interface, reopened_on
from tdlab.training.defaults import without_later_defaults
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_driver
from tdlab.training.episode_log import episode_log_for
from tdlab.training.experience import TAPE_STEPS
from tdlab.training.run import Run
from tdlab.training.run_log import RunLog
from tdlab.training.storage import runs
from tdlab.training.storage.origin import Origin, interface_of
from tdlab.training.task import MethodLike, Task, as_method, method_for, space_of
from tdlab.training.watching import Callback, Checkpoints, Drive, Stability, Watcher

Path = str | os.PathLike[str]
DEFAULT_LOGGED_STEPS = 100_000
DEFAULT_CHECKPOINTS, MOST_CHECKPOINTS = 100, 10_000_000


@stored("Interrupted")
class Interrupted(KeyboardInterrupt):
    """Raised by Ctrl-C, SIGTERM or SIGHUP during training.

    Attributes
    ----------
    run : Run
        What was learned so far. It can be saved, and resumed.
    signal : int
        The signal's number.

    Examples
    --------
    >>> try:
    ...     run = tdlab.train("cliff", steps=1000, compiled=False)
    ... except tdlab.Interrupted as stopped:
    ...     run = stopped.run
    """

    def __init__(self, run: Run, signal: int = SIGINT.value) -> None:
        super().__init__(f"stopped after {run.steps:,} steps; the result so far is in .run")
        self.run, self.signal = run, signal


@stored("UnsavedError")
class UnsavedError(Error):
    """Raised when training is done but a file could not be written, as on a full disk.

    Attributes
    ----------
    run : Run
        The result, which can be saved elsewhere.
    reason : str

    Examples
    --------
    >>> try:
    ...     run = tdlab.train("cliff", steps=1000, save="cliff.tdlab", compiled=False)
    ... except tdlab.UnsavedError as unsaved:
    ...     unsaved.run.save("elsewhere.tdlab")
    """

    def __init__(self, run: Run, reason: str) -> None:
        super().__init__(f"{reason} The run is not lost: it is in this error's .run.")
        self.run, self.reason = run, reason


@with_progress_bar("Training")
def train(
    problem: ProblemLike,
    method: MethodLike | None = None,
    *,
    gamma: float | None = None,
    average: bool | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    until_stable: int | None = None,
    callback: Callback | None = None,
    checkpoints: int | None = None,
    resume: Run | Path | None = None,
    problem_changed: bool = False,
    save: Path | None = None,
    log: Path | bool = False,
    compiled: bool = True,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> Run:
    """Learn a policy, or the values of a given one.

    Parameters
    ----------
    problem : problem
        Anything that `load` takes: a name, an environment, a file, a Model or a Simulator.
    method : Method or str, default None
        By default, tdlab's strongest for this kind of problem. `run.method` says which it was.
    gamma : float, default None
        The discount. By default it is the problem's own, or else 0.99.
    average : bool, default None
        Optimise the long-run average per step, with no discount. By default, as the problem says.
    steps, episodes : int, default None
        The budget: whichever comes first. With neither, it is the method's own number of steps.
    seed : int, default None
        It fixes everything, and is 0 unless given.
    until_stable : int, default None
        Stop early, once the greedy policy has stood for so many steps. It is compared 20 times in
        that stretch.
    callback : callable, default None
        Called with the run at each checkpoint, the last being its end. If it returns a number, or
        a dict of them, they are collected in `run.measures`.
    checkpoints : int, default None
        How many there are, evenly spaced over the budget: 100 unless given.
    resume : Run or path, default None
        A run to go on with. `steps` and `episodes` then count from its start.
    problem_changed : bool, default False
        Let that run go on with a problem that has the same states and actions, but other dynamics
        or rewards. It keeps all that it has learned. Otherwise a changed problem is refused.
    save : path, default None
        A file to write the run to, at its end or when it is interrupted.
    log : path or bool, default False
        A CSV file to write the experience to, or True to keep it as `run.log`.
    compiled : bool, default True
        False runs the same code as plain Python, where a debugger can follow it.
    progress : callable, default None
        Called now and then with the fraction that is done.
    **options
        Passed to `load`.

    Returns
    -------
    Run

    Raises
    ------
    Interrupted
        On Ctrl-C, with the run so far.
    DivergenceError
        If the estimates grow without bound.
    Exception
        Whatever a callback or an environment raises, with the run so far in its `.run`. That is
        written to `save` first.

    Examples
    --------
    >>> run = tdlab.train("cliff", tdlab.QLearning(alpha=0.5, epsilon=0.1), episodes=500)
    >>> run.policy_value == run.optimal_value
    True
    """
    problem, budget = load(problem, **options), Budget(steps, episodes)
    checks.progress(progress)
    log_file = None if isinstance(log, bool) else log
    check_outputs(log_file, save)
    if checks.flag("problem_changed", problem_changed) and resume is None:
        raise Error("problem_changed is for a run that goes on. Give the run as resume.")
    if resume is None:
        if log and space_of(problem).tabular:  # the default method would restart, as no log can
            method = method_for(method, problem, average, ["alpha"])
        budget = budget or Budget(DEFAULT_LOGGED_STEPS if log else None)
        task = Task.of(problem, method, gamma, budget, average, compiled=compiled)
        seed = checks.seed(0 if seed is None else seed)
        driver = make_driver(task, seed, episode_log_for(task), taped=bool(log), count_visits=True)
        origin = runs.origin_of(task)
    elif log:
        raise Error("A log begins with its run, so it cannot be combined with resume.")
    else:
        given = {"gamma": gamma, "average": average, "seed": seed}
        driver, origin = _resumed(resume, problem, method, budget, given, problem_changed)
    if save is not None:
        runs.check_savable(driver)
    # A file is input like any other: compiled code may not trust the indices in it.
    how = {"compiled": checks.flag("compiled", compiled), "checked": resume is not None}
    drive = Drive(driver, how, _watchers(driver, callback, checkpoints, until_stable), progress)
    drive.origin = origin
    with _keeping_the_run(drive, save), RunLog(driver, log or False) as recorder:
        if log:
            drive.after_chunk, drive.most = recorder.drain, TAPE_STEPS
        drive.run()
    run = Run(driver, how, drive.seconds, origin)
    run.log = recorder.frame()
    for watcher in drive.watchers:
        if isinstance(watcher, Stability) and watcher.stopped:
            run.stable_since, run.finished = watcher.since, True
    if save is not None:
        try:
            run.save(save)
        except Error as failure:
            raise UnsavedError(run, str(failure)) from failure
    if drive.signal:
        raise Interrupted(run, drive.signal)
    return run


def load_run(
    path: Path, problem: ProblemLike, *, method: MethodLike | None = None, **options: Any
) -> Run:
    """Open a saved run.

    Parameters
    ----------
    path : path
    problem : problem
        The one that the run was made on. A changed one is refused.
    method : Method, default None
        A file holds no code, so give the method again if one of its settings is a function.
    **options
        Passed to `load`.

    Returns
    -------
    Run

    Examples
    --------
    >>> tdlab.train("cliff", steps=1000, compiled=False).save("cliff.tdlab")
    >>> tdlab.load_run("cliff.tdlab", "cliff").steps
    1000
    """
    problem = load(problem, **options)
    driver, origin = runs.reopened(*runs.read(path, problem, method), problem, to_resume=False)
    return Run(driver, {"checked": True}, origin=origin)


@contextmanager
def _keeping_the_run(drive: Drive, save: Path | None) -> Iterator[None]:
    """Keeps the work of a run whose callback or environment fails.

    A failure inside the compiled loop leaves no consistent state to keep.
    """
    driver, began = drive.driver, drive.driver.learner.steps()
    try:
        yield
    except Exception as failure:
        is_whole = drive.paused or (
            driver.path == "step" and not isinstance(failure, DivergenceError)
        )
        if is_whole and driver.learner.steps() > began:
            vars(failure)["run"] = run = Run(driver, drive.how, drive.seconds, drive.origin)
            place = "in this error's .run."
            if save is not None:
                try:
                    run.save(save)
                    place = f"saved in {os.fspath(save)}."
                except Error as unsaved:
                    place += f" {unsaved}"
            failure.add_note(f"The run after {run.steps:,} steps is {place}")
        raise


def _watchers(
    driver: Driver, callback: Callback | None, checkpoints: int | None, until_stable: int | None
) -> list[Watcher]:
    watchers: list[Watcher] = []
    if callback is not None:
        if not callable(callback):
            raise Error(f"callback must be a function of the run, not {callback!r:.80}.")
        count = DEFAULT_CHECKPOINTS if checkpoints is None else checkpoints
        count = checks.whole_number("checkpoints", count, 1, MOST_CHECKPOINTS)
        watchers.append(Checkpoints(driver, callback, count))
    elif checkpoints is not None:
        raise Error("checkpoints says how often to call a callback. Give one, or leave it out.")
    if until_stable is not None:
        watchers.append(Stability(driver, checks.whole_number("until_stable", until_stable)))
    return watchers


def _reopened(
    resume: Run | Path, problem: Problem, method: MethodLike | None, changed: bool
) -> tuple[Driver, Origin]:
    if isinstance(resume, Run):
        resume._current_rule()
        snapshot, origin = runs.snapshot_of(resume._driver), resume._origin
        if changed:
            origin = replace(origin, interface=interface_of(resume.problem))
    else:
        check = check_interface if changed else Origin.check_problem
        snapshot, origin = runs.read(resume, problem, method, check)
    if changed:
        return reopened_on(problem, snapshot, origin)
    return runs.reopened(snapshot, origin, problem, to_resume=True)


def _resumed(
    resume: Run | Path,
    problem: Problem,
    method: MethodLike | None,
    budget: Budget,
    given: dict[str, Any],
    changed: bool,
) -> tuple[Driver, Origin]:
    driver, origin = _reopened(resume, problem, method, changed)
    setup, learner = driver.setup, driver.learner
    if method is not None:
        gamma = None if setup.average else setup.gamma
        task = Task.of(problem, method, gamma, setup.budget, setup.average)
        asked = task.setup
        older = replace(asked, method=without_later_defaults(task.method, as_method(method)))
        if not (runs.same_method(setup, asked) or runs.same_method(setup, older)):
            other = " with other given values" * (repr(asked.method) == repr(setup.method))
            raise Error(
                f"The run's method is {setup.method}, and cannot change to {asked.method}{other}."
            )
    if setup.average and given["gamma"] is not None:
        raise Error("The run optimises the long-run average, and cannot change to a discount.")
    for name, own in ("gamma", setup.gamma), ("average", setup.average), ("seed", driver.seed):
        if given[name] not in (None, own):
            raise Error(f"The run's {name} is {own}, and cannot change to {given[name]}.")
    if budget:
        learner.allow(budget, driver.task.endless)
        if learner.last_step < learner.steps() or learner.last_episode < learner.episodes:
            raise Error(
                f"The run has already taken {learner.steps():,} steps in {learner.episodes:,} "
                "episodes. A budget counts from its start, so give a larger one."
            )
    return driver, origin
