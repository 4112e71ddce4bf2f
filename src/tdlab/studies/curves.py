"""The parts that record learning curves inside the compiled loop."""

import math
from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Floats, Offsets, frozen
from tdlab.base.budget import UNLIMITED, Budget
from tdlab.jit.part import Constant, Part
from tdlab.training.episode_log import EpisodeLog
from tdlab.training.learner import Learner, Observer

FINISHED, STALLED, DIVERGED, FINISHED_WITH_CUTS = range(4)
STATUS_NAMES = "finished", "stalled", "diverged", "finished"
FACTS = "return", "length", "episodes", "status"  # kept for every run, whatever the measure
RETURN, LENGTH, EPISODES, STATUS = range(len(FACTS))
_FEW_STATES = 1024  # with no more than these, the error is worked out after every episode


class Return(Part):
    """A gauge: it gives the number that is recorded after each episode."""

    def __init__(self, sign: float) -> None:
        self.sign = sign

    def __call__(self, learner: Learner) -> float:
        return self.sign * learner.total


class Length(Part):
    def __call__(self, learner: Learner) -> float:
        return float(learner.length)


class RmsError(Part, trusted=True):
    """The weighted root-mean-square error of the state values."""

    def __init__(self, states: Offsets, truth: Floats, weights: Floats) -> None:
        self.states, self.truth, self.weights = frozen(states), frozen(truth), frozen(weights)
        self.count = len(states)
        # With many states, measuring after every short episode would take longer than learning.
        self.interval = 0 if self.count <= _FEW_STATES else self.count // 8
        self.due, self.error = 0, 0.0

    def __call__(self, learner: Learner) -> float:
        if learner.steps() >= self.due:
            squares = 0.0
            for at in range(self.count):
                error = learner.rule.value(self.states[at]) - self.truth[at]
                squares += self.weights[at] * error * error
            self.due, self.error = learner.steps() + self.interval, math.sqrt(squares)
        return self.error


@dataclass(frozen=True)
class Sheet:
    """Where a block of runs writes: a row for each run, and a column for each point or fact."""

    sums: Floats
    counts: Floats
    facts: Floats

    @classmethod
    def blank(cls, runs: int, points: int) -> "Sheet":
        return cls(np.zeros((runs, points)), np.zeros((runs, points)), np.zeros((runs, len(FACTS))))


class Curve(Observer, trusted=True):
    """Writes a run's FACTS in one row of a sheet. Its subclasses take readings too."""

    not_rewound = "sums", "counts", "facts"

    def __init__(self, sheet: Sheet, row: int, budget: Budget) -> None:
        self.row = row
        self.returns, self.steps = 0.0, 0  # of the episodes that were added
        self.sums, self.counts = sheet.sums.reshape(-1), sheet.counts.reshape(-1)
        self.facts, self.width = sheet.facts.reshape(-1), Constant(len(FACTS))
        self.points, self.length = int(sheet.sums.shape[1]), budget.length
        self.in_episodes = Constant(budget.in_episodes)

    def end(self, learner: Learner, cut: bool) -> None:
        self.add(learner, learner.episodes if self.in_episodes else learner.steps())

    def add(self, learner: Learner, done: int) -> None:
        self.read_episode(learner, done)
        self.returns += learner.total
        self.steps += learner.length

    def played(self, learner: Learner) -> int:
        """The steps that belong to episodes, which those from restarts do not."""
        return learner.steps() - learner.restarted_steps

    def cell(self, done: int) -> int:
        """The cell of the point that holds this step or episode."""
        return self.row * self.points + (done - 1) * self.points // self.length

    def read_episode(self, learner: Learner, done: int) -> None:
        pass

    def steps_to_reading(self, learner: Learner) -> int:
        """How far the run may go before it must pause for `read_pause`."""
        return UNLIMITED

    def read_pause(self, learner: Learner) -> None:
        pass

    def close(self, learner: Learner, diverged: bool) -> None:
        """An episode that never ended counts too, if it stopped the run or took most of it.

        Otherwise a run that got stuck would be scored by the few episodes that came before.
        """
        stalled = learner.length >= learner.endless or self.played(learner) > 2 * self.steps
        episodes = learner.episodes + stalled
        if stalled:
            self.add(learner, episodes if self.in_episodes else learner.steps())
        at = self.row * self.width
        self.facts[at + RETURN] = self.returns / episodes
        self.facts[at + LENGTH] = self.steps / episodes
        self.facts[at + EPISODES] = learner.episodes
        finished = FINISHED_WITH_CUTS if learner.cut_episodes else FINISHED
        self.facts[at + STATUS] = DIVERGED if diverged else STALLED if stalled else finished


class EpisodeCurve(Curve, trusted=True):
    """Adds a gauge's reading after each episode to the point that the run has come to."""

    def __init__(
        self, sheet: Sheet, row: int, budget: Budget, gauge: Return | Length | RmsError
    ) -> None:
        super().__init__(sheet, row, budget)
        self.gauge = gauge

    def read_episode(self, learner: Learner, done: int) -> None:
        cell = self.cell(done)
        self.sums[cell] += self.gauge(learner)
        self.counts[cell] += 1


class RewardCurve(Curve, trusted=True):
    """Writes the reward and the steps so far at the end of each point. No episode need end."""

    def steps_to_reading(self, learner: Learner) -> int:
        points_done = learner.steps() * self.points // self.length
        return ((points_done + 1) * self.length - 1) // self.points + 1 - learner.steps()

    def read_pause(self, learner: Learner) -> None:
        cell, played = self.cell(learner.steps()), self.played(learner)
        self.sums[cell] = self.returns + (learner.total if played > self.steps else 0.0)
        self.counts[cell] = played


class FullLog(EpisodeLog, trusted=True):
    """The log that a `Run` reads its episodes from, with a curve that keeps the FACTS."""

    def __init__(self, curve: Curve, capacity: int) -> None:
        super().__init__(capacity)
        self.curve = curve

    def end(self, learner: Learner, cut: bool) -> None:
        super().end(learner, cut)
        self.curve.end(learner, cut)
