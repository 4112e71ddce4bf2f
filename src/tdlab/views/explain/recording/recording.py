"""Runs one or two methods as `train` would, and records a stretch of each run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.errors import Error
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.space import Space
from tdlab.methods.method import Method
from tdlab.problems.loading import Problem
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_driver
from tdlab.training.episode_log import EpisodeLog
from tdlab.training.failures import FAILURES, divergence, explained
from tdlab.training.learner import Learner
from tdlab.training.loop import Loop
from tdlab.training.task import Task
from tdlab.training.watching import Drive
from tdlab.views.explain.recording.changes import reader_for
from tdlab.views.explain.recording.recorder import MOST_NUMBERS, Recorder
from tdlab.views.explain.recording.shared_experience import (
    act_alike,
    add_follower,
    check_can_follow,
)
from tdlab.views.explain.recording.spies import install_spies
from tdlab.views.explain.recording.updates import MethodRecord, Moment, Recording

MOST_STEPS = 20_000
# With no length given: whole episodes until there are enough of them and of steps, within a limit.
ENOUGH_EPISODES, ENOUGH_STEPS, DEFAULT_MOST_STEPS = 3, 100, 5_000
ENOUGH_AVERAGE_STEPS = 500  # under the average objective, where episodes need not end
_DIVERGED = 1e100

Progress = Callable[[float], object]


def record(
    problem: Problem,
    methods: Sequence[Any],
    gamma: float | None,
    average: bool | None,
    length: Budget,
    skip: int,
    seed: int,
    shared: bool | None,
    progress: Progress | None,
) -> Recording:
    """After `skip` episodes, which run compiled, record for `length`.

    If `shared` is None, two methods share their experience only if they would act alike anyway.
    """
    checks.whole_number("steps", length.steps or 1, 1, MOST_STEPS)
    budget = Budget(episodes=length.episodes and skip + length.episodes) if skip else length
    tasks = [
        Task.of(problem, method, gamma, budget, average, compiled=skip > 0) for method in methods
    ]
    if shared is None:
        shared = len(tasks) > 1 and act_alike(*(task.setup for task in tasks))
    elif shared:
        check_can_follow(*(task.setup for task in tasks))
    groups = [tasks] if shared else [[task] for task in tasks]
    records = []
    for done, group in enumerate(groups):
        report = progress and _part_of(progress, done, len(groups))
        records += _record_run(group, length, skip, seed, report)
    setup = tasks[0].setup
    return Recording(problem, setup.gamma, setup.sign < 0, seed, records, shared, setup.average)


def _part_of(progress: Progress, done: int, parts: int) -> Progress:
    return lambda fraction: progress((done + fraction) / parts)


def _record_run(
    tasks: list[Task], length: Budget, skip: int, seed: int, progress: Progress | None
) -> list[MethodRecord]:
    """One run, in which the first task's method acts, and any other learns from its steps."""
    driver = make_driver(tasks[0], seed, EpisodeLog(), taped=len(tasks) > 1)
    learners = [driver.learner, *(add_follower(driver, task.setup) for task in tasks[1:])]
    if skip:
        _skip(driver, skip, progress)
    for task, learner in zip(tasks[1:], learners[1:], strict=True):
        if learner.rule.Q.exceeds(_DIVERGED):
            raise divergence(task.setup, learner.rule)
    recorders = [_recorder(driver, *pair) for pair in zip(tasks, learners, strict=True)]
    try:
        with driver.in_use(), np.errstate(all="ignore"):
            note = _take_steps(driver, recorders, length)
    except FAILURES as failure:
        # A follower that fails is left a step behind, just after its leader has taken that step.
        culprit = -1 if learners[0].length != learners[-1].length else 0
        raise explained(failure, tasks[culprit].setup, learners[culprit].rule) from None
    for recorder in recorders:
        recorder.finder.finish()
    moments = recorders[0].log.moments
    if not moments[-1].ending:
        moments[-1].action = int(driver.learner.A)
    return [
        _method_record(recorder, task.method, driver.space, moments, note)
        for task, recorder in zip(tasks, recorders, strict=True)
    ]


def _method_record(
    recorder: Recorder, method: Method, space: Space, moments: list[Moment], note: str
) -> MethodRecord:
    read = reader_for(recorder.rule, recorder.setup, space) if isinstance(space, Pairs) else None
    estimates = read() if read and recorder.finder.follows_all else None
    return MethodRecord(method, space, moments, recorder.updates, estimates, note)


def _skip(driver: Driver, episodes: int, progress: Progress | None) -> None:
    learner = driver.learner
    learner.allow(Budget(episodes=episodes), driver.task.endless)
    Drive(driver, {}, [], progress).run()
    if learner.episodes < episodes:
        if learner.length < learner.endless:
            raise KeyboardInterrupt  # which `Drive` held back
        raise Error(
            f"Episode {learner.episodes + 1:,} had not ended after {learner.length:,} steps, so "
            "it cannot be skipped. Give a time limit."
        )


def _recorder(driver: Driver, task: Task, learner: Learner) -> Recorder:
    setup = replace(task.setup, masked=driver.setup.masked)
    recorder = Recorder(learner, setup)
    if not setup.space.tabular and isinstance(driver.root, Loop):  # the next episode may have begun
        recorder.log.observed(learner.S, vars(driver.root.world)["state"], False)
    install_spies(learner.rule, recorder)
    return recorder


def _take_steps(driver: Driver, recorders: list[Recorder], length: Budget) -> str:
    """Run as plain Python. If that ends sooner than was asked for, return a note that says why."""
    learner, moments = driver.learner, recorders[0].log.moments
    learner.allow(Budget(UNLIMITED), UNLIMITED)
    advance, skipped = driver.engage(compiled=False), learner.episodes
    for steps in range(1, 1 + (MOST_STEPS if length else DEFAULT_MOST_STEPS)):
        advance(1, False)
        episodes = learner.episodes - skipped
        if not moments:
            continue  # the first step ended an episode, and is held until the next one begins
        enough = episodes >= ENOUGH_EPISODES and steps >= ENOUGH_STEPS and bool(moments[-1].ending)
        enough |= driver.setup.average and steps == ENOUGH_AVERAGE_STEPS
        is_over = steps >= (length.steps or UNLIMITED) or episodes >= (length.episodes or UNLIMITED)
        if is_over or (enough and not length):
            return ""
        if any(it.updates and not abs(it.updates[-1].new) < _DIVERGED for it in recorders):
            return f"Recording stopped after {steps:,} steps, because the estimates diverged."
        if any(recorder.numbers > MOST_NUMBERS for recorder in recorders):
            break
    longer = "" if length or steps < DEFAULT_MOST_STEPS else " Give steps to record more."
    return f"Recording stopped at its limit, after {steps:,} steps.{longer}"
