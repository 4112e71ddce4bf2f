"""Runs a task in the compiled loop, or else hands it to the driver for environments."""

from dataclasses import replace

from tdlab.base.budget import UNLIMITED
from tdlab.jit.machine import Machine
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Watched
from tdlab.problems.environment import Environment
from tdlab.problems.simulator import Simulator
from tdlab.training.binned import world_for
from tdlab.training.cross_check import cross_check
from tdlab.training.driver import Advance, Driver
from tdlab.training.learner import Observer
from tdlab.training.loop import Loop
from tdlab.training.restarting import RestartingLoop
from tdlab.training.settling import keeping_halfway
from tdlab.training.stepped import SteppedDriver
from tdlab.training.task import Task
from tdlab.training.visits import VisitCounts
from tdlab.training.worlds import ModelWorld, World


def make_driver(
    task: Task, seed: int, log: Observer, *, taped: bool = False, count_visits: bool = False
) -> Driver:
    setup = replace(task.setup, wrap=Watched) if taped else task.setup
    kind = _WatchedSteppedDriver if isinstance(task.problem, Environment) else CompiledDriver
    driver = kind(task, setup, seed, log)
    if count_visits and setup.space.tabular:
        driver.learner.visits = VisitCounts(driver.learner.rule.offered)
    return driver


def make_world(task: Task, *, from_the_start: bool = False) -> World:
    """`from_the_start` keeps to the problem's own starts, whatever the method asks for."""
    if isinstance(task.problem, Simulator):
        assert task.survey is not None
        return world_for(task.problem, task.survey, task.episode_limit())
    model = task.sampled_model
    anywhere = task.method.has_exploring_starts and not from_the_start
    start = model.live.astype(float) if anywhere else model.start
    return ModelWorld(model, start, task.setup.longest_episode)


class CompiledDriver(Driver):
    path = "compiled"

    def __init__(self, task: Task, setup: Setup, seed: int, log: Observer) -> None:
        super().__init__(task, setup, seed, log)
        world, timed = make_world(task), bool(task.problem.time_limit)
        self.root = (
            RestartingLoop(self.learner, world, seed, setup, timed)
            if setup.method.restarts
            else Loop(self.learner, world, seed)
        )

    def engage(self, **how: bool) -> Advance:
        machine = Machine(self.root, **how)
        run = machine.method("run_until", int, int, bool, long=True)
        cross_check(machine, "run_until", (1, UNLIMITED, False))

        def advance(steps: int, check: bool, episode: int = UNLIMITED) -> bool:
            try:
                return bool(run((steps, episode, check)))
            finally:
                machine.sync()

        return keeping_halfway(advance, self.learner)


class _WatchedSteppedDriver(SteppedDriver):
    def engage(self, **how: bool) -> Advance:
        return keeping_halfway(super().engage(**how), self.learner)
