"""A study's unit of work: some shares of seeds, of settings that differ at most in α."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.errors import DivergenceError
from tdlab.jit import compilation
from tdlab.jit.machine import Machine
from tdlab.jit.part import is_builtin
from tdlab.mdp.model import Model
from tdlab.methods.method import Method
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem
from tdlab.studies import measures
from tdlab.studies.measures import DIVERGED, EPISODES, RETURN, STATUS, Curve, Sheet
from tdlab.studies.repeats import AlphaRoster, Repeats, Roster, Single, Twin
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_driver
from tdlab.training.learned import Learned
from tdlab.training.pacing import in_chunks
from tdlab.training.scores import Scores
from tdlab.training.task import Task

_LEAST_TWIN_STEPS = 20_000  # below this, building a second run costs more than it saves


class Cancelled(Exception):
    pass


class Result(NamedTuple):
    """What is kept of one share. Diverged runs are left out of `moments`."""

    runs: Floats  # [run] -> its score, then measures.FACTS
    moments: Floats  # the curves' count, sum and sum of squares, at each point


class Done(NamedTuple):
    results: list[Result]  # by share
    seconds: float


@dataclass(frozen=True)
class Block:
    task: Task
    seeds: Offsets  # [share, seed]
    measure: str
    points: int
    truth: tuple[Offsets, Floats, Floats] | None  # states, their exact values, and their weights
    alphas: list[Any]  # each share's

    def run(self, cancelled: Callable[[], bool] = bool) -> Done:
        began = time.perf_counter()
        sheet = Sheet.blank(self.seeds.size + 1, self.points)  # a spare row for an odd twin
        with np.errstate(all="ignore"):
            if runs_alone(self.task.problem, self.measure):
                for row in range(self.seeds.size):
                    self._run_alone(sheet, row, cancelled)
            else:
                self._run_together(sheet, cancelled)
            return Done(self._results(sheet), time.perf_counter() - began)

    def _driver(self, sheet: Sheet, seed: int) -> Driver:
        task, gauge = self.task, measures.Length() if self.measure == "length" else None
        if isinstance(task.problem, Environment):
            task = replace(task, problem=task.problem.fresh())
        error = self.truth and measures.RmsError(*self.truth)
        curve = Curve(gauge or error or measures.Return(task.setup.sign), sheet, task.setup.budget)
        return make_driver(task, seed, curve)

    def _run_together(self, sheet: Sheet, cancelled: Callable[[], bool]) -> None:
        budget, several = self.task.setup.budget, self.seeds.size > 1
        twins = several and not budget.in_episodes and budget.length >= _LEAST_TWIN_STEPS
        drivers: Any = [self._driver(sheet, int(self.seeds.flat[0])) for _ in range(1 + twins)]
        runs = Twin(drivers[0].root, drivers[1].root) if twins else Single(drivers[0].root)
        machine = Machine(Repeats(runs, self._roster(runs.lanes)))
        run = machine.method("run", int, long=True)
        with drivers[0].explaining():
            # Few chunks: after each, a thread must wait its turn for the GIL.
            for _ in in_chunks(lambda steps, _: run((steps,)), fastest_growth=256):
                if cancelled():
                    raise Cancelled

    def _roster(self, lanes: int) -> Roster:
        rows = np.arange(self.seeds.size + self.seeds.size % lanes) % self.seeds.size
        seeds = self.seeds.ravel()[rows]
        if not takes_any_alpha(self.task.setup.method):
            return Roster(seeds)
        return AlphaRoster(seeds, np.array(self.alphas)[rows // self.seeds.shape[1]])

    def _run_alone(self, sheet: Sheet, row: int, cancelled: Callable[[], bool]) -> None:
        driver = self._driver(sheet, int(self.seeds.flat[row]))
        learner, curve = driver.learner, driver.learner.log
        assert isinstance(curve, Curve)
        curve.row, values = row, []
        try:
            for _ in self._checkpoints(driver):
                for _ in driver.advancing():
                    if cancelled():
                        raise Cancelled
                values += [self._greedy_value(driver)] if self.measure == "value" else []
        except DivergenceError:
            sheet.facts[row, STATUS] = DIVERGED
            return
        curve.close(learner, diverged=False)
        if values:
            sheet.sums[row], sheet.counts[row] = values, 1

    def _checkpoints(self, driver: Driver) -> Any:
        """Lets the run go on to each checkpoint in turn; most measures have one, at the end."""
        budget = self.task.setup.budget
        unit = "episodes" if budget.in_episodes else "steps"
        for done in positions(budget.length, self.points if self.measure == "value" else 1):
            driver.learner.allow(replace(budget, **{unit: int(done)}), self.task.endless)
            yield

    def _greedy_value(self, driver: Driver) -> float:
        model, setup = self.task.problem, driver.setup
        assert isinstance(model, Model)
        policy = Learned(driver.learner.rule, setup, driver.space, model.looks_like).policy
        return Scores(model, policy, setup.gamma).policy_value

    def _results(self, sheet: Sheet) -> list[Result]:
        sums, counts, facts = sheet.sums[:-1], sheet.counts[:-1], sheet.facts[:-1]
        facts[:, RETURN] *= self.task.setup.sign
        if self.measure == "episodes":
            curves = np.minimum(counts.cumsum(axis=1), facts[:, [EPISODES]])
        else:
            curves = _carried_forward(sums / counts, counts > 0)
        final = self.measure in ("episodes", "value")
        scores = curves[:, -1] if final else sums.sum(axis=1) / counts.sum(axis=1)
        runs, diverged = np.column_stack([scores, facts]), facts[:, STATUS] == DIVERGED
        runs[diverged, : 1 + STATUS] = curves[diverged] = np.nan
        moments = _moments(curves.reshape(*self.seeds.shape, self.points))
        return list(map(Result, runs.reshape(*self.seeds.shape, runs.shape[1]), moments))


def runs_alone(problem: Problem, measure: str | None) -> bool:
    """Whether each run needs a driver of its own, or else many can share a compiled call."""
    return isinstance(problem, Environment) or measure == "value" or compilation.disabled()


def takes_any_alpha(method: Method) -> bool:
    """Whether runs that share a call may differ in α. A user's rule might keep a copy of it."""
    return isinstance(method.alpha, float) and is_builtin(type(method))


def positions(length: int, points: int) -> Offsets:
    """The last episode or step of each point on a curve."""
    return np.array([-(-point * length // points) for point in range(1, points + 1)])


def _moments(curves: Floats) -> Floats:
    """Over the seeds of curves[share, seed, point], leaving out NaNs."""
    known = ~np.isnan(curves)
    curves[~known] = 0.0
    return np.stack([power.sum(axis=1) for power in (known, curves, curves * curves)], axis=1)


def _carried_forward(curves: Floats, measured: Any) -> Floats:
    """Where no episode ended, the last reading stands. Leaving gaps would favour short episodes."""
    if measured.all():
        return curves
    latest = np.maximum.accumulate(measured * np.arange(curves.shape[1]), axis=1)
    return np.take_along_axis(curves, latest, axis=1)
