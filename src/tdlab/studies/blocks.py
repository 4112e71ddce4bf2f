"""What a worker is sent: some batches of runs, whose settings differ at most in α."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Floats, Offsets
from tdlab.base.errors import DivergenceError
from tdlab.jit import compilation
from tdlab.jit.machine import Machine
from tdlab.methods.method import Method
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem
from tdlab.studies.curves import (
    DIVERGED,
    EPISODES,
    FINISHED,
    RETURN,
    STALLED,
    STATUS,
    Curve,
    EpisodeCurve,
    FullLog,
    Length,
    Return,
    RewardCurve,
    RmsError,
    Sheet,
)
from tdlab.studies.interleaving import Interleaved, lanes_for
from tdlab.studies.measures import Measure
from tdlab.studies.readers import MeasureFunction, reader_for
from tdlab.studies.repeats import AlphaRoster, Repeats, Roster, Single, Twin
from tdlab.studies.reseeding import reseed_own_generators
from tdlab.studies.results import Results
from tdlab.studies.truth import Truth
from tdlab.training.checkpoints import evenly_spaced, pauses
from tdlab.training.cross_check import cross_check
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_driver
from tdlab.training.episode_log import episode_log_for
from tdlab.training.learner import Observer
from tdlab.training.pacing import in_chunks
from tdlab.training.run import Run
from tdlab.training.task import Task

_LEAST_TWIN_STEPS = 20_000  # below this, building a second run costs more than it saves


class Cancelled(Exception):
    pass


class Worker(NamedTuple):
    """What a block needs from the place where it runs."""

    is_cancelled: Callable[[], object] = bool
    # Held while the user's measure runs, which may not be safe to call from two threads at once.
    exclusive: AbstractContextManager[object] = nullcontext()

    def check(self) -> None:
        if self.is_cancelled():
            raise Cancelled


class Done(NamedTuple):
    results: list[Results]  # of each batch
    seconds: float


@dataclass(frozen=True)
class Block:
    task: Task
    seeds: Offsets  # [batch, seed]
    alphas: list[Any]  # of each batch
    measure: Measure
    points: int
    truth: Truth | None
    function: MeasureFunction | None
    compiled: bool

    def run(self, worker: Worker) -> Done:
        began = time.perf_counter()
        sheet = Sheet.blank(self.seeds.size + 1, self.points)  # a spare row for an odd twin
        with np.errstate(all="ignore"):
            if self.measure.read_at == "checkpoints":
                readings = self._read_at_checkpoints(sheet, worker)
                scores = {name: self._score(curves) for name, curves in readings.items()}
            else:
                if runs_alone(self.task.problem, self.measure, compiled=self.compiled):
                    self._run_in_turn(sheet, worker)
                elif min(lanes := lanes_for(self.task), self.seeds.shape[1]) > 2:
                    self._run_interleaved(lanes, sheet, worker)
                else:
                    self._run_in_one_call(sheet, worker)
                score, curves = self._scores_and_curves(sheet)
                scores, readings = {self.measure.name: score}, {self.measure.name: curves}
            results = self._by_batch(sheet.facts[:-1], scores, readings)
        return Done(results, time.perf_counter() - began)

    def _run_in_one_call(self, sheet: Sheet, worker: Worker) -> None:
        budget, several = self.task.setup.budget, self.seeds.size > 1
        twins = several and not budget.in_episodes and budget.length >= _LEAST_TWIN_STEPS
        seed = int(self.seeds.flat[0])
        drivers: Any = [make_driver(self.task, seed, self._curve(sheet)) for _ in range(1 + twins)]
        runs = Twin(drivers[0].root, drivers[1].root) if twins else Single(drivers[0].root)
        machine = Machine(Repeats(runs, self._roster(runs.lanes)))
        with drivers[0].explaining():
            cross_check(machine, "run", (1,))
            _finish(machine, worker)

    def _run_interleaved(self, lanes: int, sheet: Sheet, worker: Worker) -> None:
        roster = self._roster(1)
        for first in range(0, self.seeds.size, lanes):
            drivers = []
            for row in range(first, min(first + lanes, self.seeds.size)):
                worker.check()
                drivers.append(make_driver(self.task, 0, self._curve(sheet)))
                roster.assign(drivers[-1].root, row)
            with drivers[0].explaining():
                cross_check(Machine(drivers[0].root), "run", (1, False))
                loops = [driver.root for driver in drivers]
                _finish(Machine(Interleaved(loops, self.task.setup.states)), worker)

    def _roster(self, lanes: int) -> Roster:
        rows = np.arange(self.seeds.size + self.seeds.size % lanes) % self.seeds.size
        seeds = self.seeds.ravel()[rows]
        if not takes_any_alpha(self.task.method):
            return Roster(seeds)
        return AlphaRoster(seeds, np.array(self.alphas)[rows // self.seeds.shape[1]])

    def _run_in_turn(self, sheet: Sheet, worker: Worker) -> None:
        checkpoints = self.points if self.measure.read_at == "steps" else 1
        for row in range(self.seeds.size):
            with self._driver(sheet, row, curve := self._curve(sheet, row)) as driver:
                for _ in self._checkpoints(driver, checkpoints, worker):
                    curve.read_pause(driver.learner)
                curve.close(driver.learner, diverged=False)

    def _read_at_checkpoints(self, sheet: Sheet, worker: Worker) -> dict[str, Floats]:
        """Each quantity's readings, indexed [run, point]."""
        shape, how = (self.seeds.size, self.points), {"compiled": self.compiled}
        readings = defaultdict[str, Floats](lambda: np.full(shape, np.nan))
        capacity = episode_log_for(self.task).capacity
        exclusive = worker.exclusive if self.function else nullcontext()
        for row in range(self.seeds.size):
            log = FullLog(curve := self._curve(sheet, row), capacity)
            with self._driver(sheet, row, log) as driver:
                read = reader_for(self.measure, self.truth, self.function, Run(driver, how))
                for point, seconds in enumerate(self._checkpoints(driver, self.points, worker)):
                    with exclusive, driver.paused():
                        numbers = read(Run(driver, how, seconds))
                    for name, number in numbers.items():
                        readings[name][row, point] = number
                curve.close(driver.learner, diverged=False)
        return readings

    @contextmanager
    def _driver(self, sheet: Sheet, row: int, log: Observer) -> Iterator[Driver]:
        """A run of its own. If it diverges, that is recorded and the block goes on."""
        problem = self.task.problem
        with problem.fresh() if isinstance(problem, Environment) else nullcontext() as copy:
            task = replace(self.task, problem=copy) if copy else self.task
            seed = int(self.seeds.flat[row])
            if copy:
                reseed_own_generators(copy.env, seed)
            try:
                yield make_driver(task, seed, log, count_visits=self.function is not None)
            except DivergenceError:
                sheet.facts[row, STATUS] = DIVERGED

    def _checkpoints(self, driver: Driver, count: int, worker: Worker) -> Iterator[float]:
        """Go on to each checkpoint in turn, and give the seconds of learning so far."""
        places = evenly_spaced(self.task.setup.budget.length, count)
        for pause in pauses(driver, places, compiled=self.compiled):
            worker.check()
            if pause.at_checkpoint:
                yield pause.seconds

    def _curve(self, sheet: Sheet, row: int = 0) -> Curve:
        setup, truth = self.task.setup, self.truth
        if self.measure.read_at != "episodes":
            kind = RewardCurve if self.measure.read_at == "steps" else Curve
            return kind(sheet, row, setup.budget)
        gauge = Length() if self.measure.name == "length" else Return(setup.sign)
        error = truth and RmsError(truth.places, setup.sign * truth.values, truth.weights)
        return EpisodeCurve(sheet, row, setup.budget, error or gauge)

    def _score(self, curves: Floats) -> Floats:
        return curves[:, -1].copy() if self.measure.final else curves.mean(axis=1)

    def _scores_and_curves(self, sheet: Sheet) -> tuple[Floats, Floats]:
        """From what the compiled code wrote."""
        sums, counts, setup = sheet.sums[:-1], sheet.counts[:-1], self.task.setup
        if self.measure.read_at == "steps":  # both are running totals
            sums = setup.sign * np.diff(sums, prepend=0.0) + 0.0
            counts = np.diff(counts, prepend=0.0)
        if self.measure.name == "episodes":
            curves = np.minimum(counts.cumsum(axis=1), sheet.facts[:-1, [EPISODES]])
        else:
            curves = _carried_forward(sums / counts, counts > 0)
        final = self.measure.final
        return self._score(curves) if final else sums.sum(axis=1) / counts.sum(axis=1), curves

    def _by_batch(
        self, facts: Floats, scores: dict[str, Floats], curves: dict[str, Floats]
    ) -> list[Results]:
        """The results, in which a run that diverged has no numbers."""
        facts[:, RETURN] *= self.task.setup.sign
        if self.measure.read_at != "episodes" and not self.task.setup.budget.in_episodes:
            facts[facts[:, STATUS] == STALLED, STATUS] = FINISHED  # no episode needed to end
        diverged, shape = facts[:, STATUS] == DIVERGED, self.seeds.shape
        for numbers in facts[:, :STATUS], *scores.values(), *curves.values():
            numbers[diverged] = np.nan
        facts = facts.reshape(*shape, -1)
        scores = {name: it.reshape(shape) for name, it in scores.items()}
        moments = {name: _moments(it.reshape(*shape, -1)) for name, it in curves.items()}
        return [
            Results(facts[at], *({k: v[at] for k, v in it.items()} for it in (scores, moments)))
            for at in range(len(self.seeds))
        ]


def _finish(machine: Machine, worker: Worker) -> None:
    run = machine.method("run", int, long=True)
    # Few chunks: after each, a thread must wait its turn for the GIL.
    for _ in in_chunks(lambda steps, _: run((steps,)), fastest_growth=256):
        worker.check()


def runs_alone(problem: Problem, measure: Measure, *, compiled: bool) -> bool:
    """Whether each run needs a driver of its own, or else many can share a compiled call."""
    in_python = isinstance(problem, Environment) or measure.read_at == "checkpoints"
    return in_python or not compiled or compilation.disabled()


def takes_any_alpha(method: Method) -> bool:
    """Whether runs that share a call may differ in α. A user's rule might keep a copy of it.

    A trusted rule must read α only through `self.alpha`, and derive no default from its value.
    The tests check that for every registered method, with each way of storing values.
    """
    return isinstance(method.get("alpha"), float) and method.trusted


def _moments(curves: Floats) -> Floats:
    """Over the seeds of curves[batch, seed, point], leaving out NaNs."""
    known = ~np.isnan(curves)
    curves[~known] = 0.0
    return np.stack([power.sum(axis=1) for power in (known, curves, curves * curves)], axis=1)


def _carried_forward(curves: Floats, measured: Flags) -> Floats:
    """Where no episode ended, the last reading stands. Leaving gaps would favour short episodes."""
    if measured.all():
        return curves
    latest = np.maximum.accumulate(measured * np.arange(curves.shape[1]), axis=1)
    return np.take_along_axis(curves, latest, axis=1)
