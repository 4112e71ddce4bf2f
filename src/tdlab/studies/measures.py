"""What a study can measure, and the parts that measure it inside the compiled loop."""

import math
from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Floats, Offsets, frozen
from tdlab.base.budget import Budget
from tdlab.jit.part import Constant, Part
from tdlab.training.learner import Learner, Observer

FINISHED, STALLED, DIVERGED = range(3)
FACTS = "return", "length", "episodes", "status"  # kept for every run, whatever the measure
RETURN, LENGTH, EPISODES, STATUS = range(len(FACTS))
_ALWAYS_AFRESH = 1024  # states


@dataclass(frozen=True)
class Measure:
    name: str
    title: str  # of a run's score
    axis: str  # of its curve
    # Whether more is better. None is for amounts of reward: better unless they are costs.
    maximised: bool | None
    exact: bool = False  # it needs a model


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("return", "mean return", "return per episode", None),
        Measure("length", "mean episode length", "steps per episode", False),
        Measure("episodes", "episodes completed", "episodes completed", True),
        Measure("rms", "mean RMS error", "RMS error", False, exact=True),
        Measure("start-error", "mean error at the start", "error at the start", False, exact=True),
        Measure("value", "final greedy value", "value of the greedy policy", None, exact=True),
    )
}


class Return(Part):
    """A gauge: what is noted after each episode."""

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
        # With many states, measuring after every short episode would dwarf the learning.
        self.interval = 0 if self.count <= _ALWAYS_AFRESH else self.count // 8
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
    """Adds a gauge's readings into one row of a sheet, by how far the run has come."""

    not_rewound = "sums", "counts", "facts"

    def __init__(self, gauge: Return | Length | RmsError, sheet: Sheet, budget: Budget) -> None:
        self.gauge, self.row = gauge, 0
        self.returns, self.steps = 0.0, 0  # of the episodes that were added
        self.sums, self.counts = sheet.sums.reshape(-1), sheet.counts.reshape(-1)
        self.facts, self.width = sheet.facts.reshape(-1), Constant(len(FACTS))
        self.points, self.length = sheet.sums.shape[1], budget.length
        self.in_episodes = Constant(budget.in_episodes)

    def end(self, learner: Learner, cut: bool) -> None:
        self.add(learner, learner.episodes if self.in_episodes else learner.steps())

    def add(self, learner: Learner, done: int) -> None:
        cell = self.row * self.points + (done - 1) * self.points // self.length
        self.sums[cell] += self.gauge(learner)
        self.counts[cell] += 1
        self.returns += learner.total
        self.steps += learner.length

    def close(self, learner: Learner, diverged: bool) -> None:
        """An episode that never ended counts too, if it stopped the run or was its only one."""
        stalled = learner.length >= learner.endless or learner.episodes == 0
        episodes = learner.episodes + stalled
        if stalled:
            self.add(learner, episodes if self.in_episodes else learner.steps())
        at = self.row * self.width
        self.facts[at + RETURN] = self.returns / episodes
        self.facts[at + LENGTH] = self.steps / episodes
        self.facts[at + EPISODES] = learner.episodes
        self.facts[at + STATUS] = DIVERGED if diverged else STALLED if stalled else FINISHED
