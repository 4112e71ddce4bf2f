"""Runs a task in the compiled loop, or else hands it to the driver for environments."""

from collections.abc import Callable
from dataclasses import replace

from tdlab.jit.machine import Machine
from tdlab.mdp.model import Model
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Watched
from tdlab.problems.environment import Environment
from tdlab.training.driver import Driver
from tdlab.training.learner import Observer
from tdlab.training.loop import Loop
from tdlab.training.stepped import SteppedDriver
from tdlab.training.task import Task
from tdlab.training.worlds import ModelWorld, World, simulated_world


def make_driver(task: Task, seed: int, log: Observer, *, taped: bool = False) -> Driver:
    setup = replace(task.setup, wrap=Watched) if taped else task.setup
    driver = SteppedDriver if isinstance(task.problem, Environment) else CompiledDriver
    return driver(task, setup, seed, log)


def make_world(task: Task) -> World:
    problem, limit = task.problem, task.setup.longest_episode
    assert not isinstance(problem, Environment)
    if not isinstance(problem, Model):
        return simulated_world(problem, limit)
    return ModelWorld(
        problem, problem.live.astype(float) if task.starts_anywhere else problem.start, limit
    )


class CompiledDriver(Driver):
    path = "compiled"

    def __init__(self, task: Task, setup: Setup, seed: int, log: Observer) -> None:
        super().__init__(task, setup, seed, log)
        self.root = Loop(self.learner, make_world(task), seed)

    def engage(self, **how: bool) -> Callable[[int, bool], bool]:
        machine = Machine(self.root, **how)
        run = machine.method("run", int, bool, long=True)

        def advance(steps: int, check: bool) -> bool:
            try:
                return bool(run((steps, check)))
            finally:
                machine.sync()

        return advance
