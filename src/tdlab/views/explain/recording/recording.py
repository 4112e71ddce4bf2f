"""Runs one or two methods as `train` would, and records a stretch of the run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.errors import Error
from tdlab.mdp.box import Box
from tdlab.mdp.pairs import Pairs
from tdlab.methods.setup import Setup
from tdlab.parts.values import ActionValues
from tdlab.problems.loading import Problem
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_driver
from tdlab.training.episode_log import EpisodeLog
from tdlab.training.failures import FAILURES, divergence, explained
from tdlab.training.learner import Learner
from tdlab.training.loop import Loop
from tdlab.training.task import Task
from tdlab.training.train import drive
from tdlab.views.explain.recording.following import add_follower
from tdlab.views.explain.recording.recorder import MOST_NUMBERS, Recorder
from tdlab.views.explain.recording.spies import plant
from tdlab.views.explain.recording.updates import Moment, Update

MOST_STEPS = 20_000
# With no length given: whole episodes until there are enough of them and of steps, within a limit.
ENOUGH_EPISODES, ENOUGH_STEPS, DEFAULT_MOST_STEPS = 3, 100, 5_000
_DIVERGED = 1e100


@dataclass(frozen=True)
class Learning:
    """What one method made of the experience. `values` are its estimates at the end."""

    setup: Setup
    updates: list[Update]
    values: ActionValues


@dataclass(frozen=True)
class Recording:
    """Some experience, and each method's updates. Rewards and values are as rules see them."""

    problem: Problem
    space: Pairs | Box
    seed: int
    moments: list[Moment]
    learnings: list[Learning]
    notes: list[str]


def record(
    problem: Problem,
    methods: Sequence[Any],
    gamma: float | None,
    length: Budget,
    skip: int,
    seed: int,
    progress: Callable[[float], object] | None,
) -> Recording:
    """After `skip` episodes, which run compiled, record for `length`. The first method acts."""
    checks.whole_number("steps", length.steps or 1, 1, MOST_STEPS)
    budget = Budget(episodes=length.episodes and skip + length.episodes) if skip else length
    tasks = [Task.of(problem, method, gamma, budget) for method in methods]
    driver = make_driver(tasks[0], seed, EpisodeLog(), taped=len(tasks) > 1)
    learners = [driver.learner, *(add_follower(driver, task.setup) for task in tasks[1:])]
    if skip:
        _skip(driver, skip, progress)
    recorders = [_recorder(driver, learner) for learner in learners]
    for task, learner in zip(tasks[1:], learners[1:], strict=True):
        if learner.rule.Q.exceeds(_DIVERGED):
            raise divergence(task.setup, learner.rule)
    try:
        with np.errstate(all="ignore"):
            notes = _run(driver, recorders, length)
    except FAILURES as failure:
        # A follower that fails is left a step behind, just after its leader has taken that step.
        culprit = -1 if learners[0].length != learners[-1].length else 0
        raise explained(failure, tasks[culprit].setup, learners[culprit].rule) from None
    moments = recorders[0].moments
    if not moments[-1].ending:
        moments[-1].action = int(driver.learner.A)
    learnings = [
        Learning(task.setup, recorder.updates, recorder.values)
        for task, recorder in zip(tasks, recorders, strict=True)
    ]
    return Recording(problem, driver.space, seed, moments, learnings, notes)


def _skip(driver: Driver, episodes: int, progress: Callable[[float], object] | None) -> None:
    learner = driver.learner
    learner.allow(Budget(episodes=episodes), driver.task.endless)
    drive(driver, {}, progress)
    if learner.episodes < episodes:
        if learner.length < learner.endless:
            raise KeyboardInterrupt  # which `drive` held back
        raise Error(
            f"Episode {learner.episodes + 1:,} had not ended after {learner.length:,} steps, so "
            "it cannot be skipped. Give a time limit."
        )


def _recorder(driver: Driver, learner: Learner) -> Recorder:
    recorder = Recorder(learner.rule, learner.episodes, tiled=isinstance(driver.space, Box))
    if recorder.tiled and isinstance(driver.root, Loop):  # it may have begun the next episode
        recorder.observations[learner.S] = vars(driver.root.world)["state"]
    plant(learner.rule, recorder)
    return recorder


def _run(driver: Driver, recorders: list[Recorder], length: Budget) -> list[str]:
    """Take the steps. If they end sooner than was asked for, return a note that says why."""
    learner, moments = driver.learner, recorders[0].moments
    learner.allow(Budget(UNLIMITED), UNLIMITED)
    advance, skipped = driver.engage(compiled=False), learner.episodes
    for steps in range(1, 1 + (MOST_STEPS if length else DEFAULT_MOST_STEPS)):
        advance(1, False)
        episodes = learner.episodes - skipped
        enough = episodes >= ENOUGH_EPISODES and steps >= ENOUGH_STEPS and moments[-1].ending
        if steps == length.steps or episodes == length.episodes or (enough and not length):
            return []
        if any(it.updates and not abs(it.updates[-1].new) < _DIVERGED for it in recorders):
            return [f"Recording stopped after {steps:,} steps, because the estimates diverged."]
        if any(recorder.numbers > MOST_NUMBERS for recorder in recorders):
            break
    longer = "" if length or steps < DEFAULT_MOST_STEPS else " Give steps to record more."
    return [f"Recording stopped at its limit, after {steps:,} steps.{longer}"]
