"""A study's unit of work: some seeds of one setting."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tdlab.core import compilation
from tdlab.core.arrays import Floats, Offsets
from tdlab.core.errors import DivergenceError
from tdlab.core.machine import Machine
from tdlab.core.model import Model
from tdlab.problems.environment import Environment
from tdlab.studies import measures
from tdlab.studies.measures import DIVERGED, Curve, Sheet
from tdlab.studies.repeats import Repeats, Single, Twin
from tdlab.training.drivers import Driver, make_driver
from tdlab.training.failures import FAILURES, explained
from tdlab.training.learned import Learned
from tdlab.training.pacing import chunks
from tdlab.training.scores import Scores
from tdlab.training.task import Task
from tdlab.training.train import rerun

_LEAST_TWIN_STEPS = 20_000  # below this, building a second run costs more than it saves


class Cancelled(Exception):
    pass


class Result(NamedTuple):
    """What is kept of a block. Diverged runs are left out of `moments`."""

    runs: Floats  # [run] -> its score, then measures.FACTS
    moments: Floats  # the curves' count, sum and sum of squares, at each point


@dataclass(frozen=True)
class Block:
    task: Task
    seeds: Offsets
    measure: str
    points: int
    truth: tuple[Offsets, Floats, Floats] | None  # states, their exact values, and their weights

    def run(self, cancelled: Callable[[], bool] = bool) -> Result:
        sheet = Sheet.blank(len(self.seeds) + 1, self.points)  # a spare row for an odd twin
        alone = isinstance(self.task.problem, Environment) or self.measure == "value"
        with np.errstate(all="ignore"):
            if alone or compilation.disabled():
                for row in range(len(self.seeds)):
                    self._run_alone(sheet, row, cancelled)
            else:
                self._run_together(sheet, cancelled)
            return self._result(sheet)

    def _driver(self, sheet: Sheet, seed: int) -> Driver:
        task, gauge = self.task, measures.Length() if self.measure == "length" else None
        if isinstance(task.problem, Environment):
            task = replace(task, problem=task.problem.fresh())
        error = self.truth and measures.RmsError(*self.truth)
        curve = Curve(gauge or error or measures.Return(task.setup.sign), sheet, task.setup.budget)
        return make_driver(task, seed, curve)

    def _run_together(self, sheet: Sheet, cancelled: Callable[[], bool]) -> None:
        budget, seeds = self.task.setup.budget, self.seeds
        twins = not budget.in_episodes and budget.length >= _LEAST_TWIN_STEPS and len(seeds) > 1
        drivers: Any = [self._driver(sheet, int(seeds[0])) for _ in range(1 + twins)]
        runs = Twin(drivers[0].root, drivers[1].root) if twins else Single(drivers[0].root)
        repeats = Repeats(runs, np.resize(seeds, len(seeds) + len(seeds) % runs.lanes))
        machine = Machine(repeats)
        run = machine.method("run", int, long=True)
        try:
            # Few chunks: after each, a thread must wait its turn for the GIL.
            for steps, _ in chunks(first=4096, fastest_growth=64):
                if run((steps,)):
                    return
                if cancelled():
                    raise Cancelled
        except FAILURES as failure:
            first = drivers[0]
            raise explained(
                failure, first.setup, first.learner.rule, lambda: rerun(first)
            ) from None

    def _run_alone(self, sheet: Sheet, row: int, cancelled: Callable[[], bool]) -> None:
        driver = self._driver(sheet, int(self.seeds[row]))
        learner, curve = driver.learner, driver.learner.log
        assert isinstance(curve, Curve)
        curve.row, values = row, []
        try:
            for _ in self._checkpoints(driver):
                advance, sizes = driver.engage(), chunks(first=driver.first_chunk)
                while learner.steps_left():
                    if advance(*next(sizes)):
                        raise DivergenceError
                    if cancelled():
                        raise Cancelled
                values += [self._greedy_value(driver)] if self.measure == "value" else []
        except DivergenceError:
            sheet.facts[row, -1] = DIVERGED
            return
        except FAILURES as failure:
            raise explained(failure, driver.setup, learner.rule, lambda: rerun(driver)) from None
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

    def _result(self, sheet: Sheet) -> Result:
        count = len(self.seeds)
        sums, counts, facts = sheet.sums[:count], sheet.counts[:count], sheet.facts[:count]
        facts[:, 0] *= self.task.setup.sign
        if self.measure == "episodes":
            curves = np.minimum(counts.cumsum(axis=1), facts[:, 2:3])
        else:
            curves = _carried_forward(sums / counts, counts > 0)
        final = self.measure in ("episodes", "value")
        runs = np.empty((count, 1 + facts.shape[1]))
        runs[:, 0] = curves[:, -1] if final else sums.sum(axis=1) / counts.sum(axis=1)
        runs[:, 1:] = facts
        diverged = facts[:, -1] == DIVERGED
        runs[diverged, :-1] = curves[diverged] = np.nan
        known = ~np.isnan(curves)
        curves[~known] = 0.0
        return Result(runs, np.stack([known, curves, curves * curves]).sum(axis=1))


def positions(length: int, points: int) -> Offsets:
    """The last episode or step of each point on a curve."""
    return np.array([-(-point * length // points) for point in range(1, points + 1)])


def _carried_forward(curves: Floats, measured: Any) -> Floats:
    """Where no episode ended, the last reading stands. Leaving gaps would favour short episodes."""
    if measured.all():
        return curves
    latest = np.maximum.accumulate(measured * np.arange(curves.shape[1]), axis=1)
    return np.take_along_axis(curves, latest, axis=1)
