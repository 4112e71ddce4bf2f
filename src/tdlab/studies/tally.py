"""How a study's runs are divided into blocks, and how their results are gathered."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from tdlab.problems.environment import Environment
from tdlab.studies.blocks import Result
from tdlab.studies.measures import FACTS, Measure
from tdlab.training.task import Task

Share = tuple[int, int]  # some seeds of one setting: its position, and that of the first seed

_WORTH_A_TRIP, _LITTLE_TO_LOSE = 4_000_000, 200_000_000  # steps
_MOST_CELLS = 1_000_000  # of a block's curves


class Tally:
    """Gathers shares. Curves are added in the seeds' order, so no sum depends on who was first."""

    def __init__(self, settings: int, seeds: int, points: int, size: int) -> None:
        self.size = size
        self.runs = np.zeros((settings, seeds, 1 + len(FACTS)))
        self.moments = np.zeros((settings, 3, points))
        self.waiting = dict.fromkeys(
            (at, first) for at in range(settings) for first in range(0, seeds, size)
        )
        self.shares = len(self.waiting)
        self._next, self._early = [0] * settings, dict[Share, Any]()

    def add(self, key: Share, result: Result) -> None:
        if key not in self.waiting:
            return
        at, first = key
        rows = self.runs[at, first : first + self.size]
        if (rows.shape, self.moments[at].shape) != (result.runs.shape, result.moments.shape):
            return  # a damaged record: the share is done again
        del self.waiting[key]
        rows[:], self._early[key] = result
        while (at, self._next[at]) in self._early:
            with np.errstate(invalid="ignore"):
                self.moments[at] += self._early.pop((at, self._next[at]))
            self._next[at] += self.size


def share_size(task: Task, runs: int, points: int, measure: Measure) -> int:
    """Seeds in a share. A study's folder records shares, so this must ignore the workers."""
    work = _work(task, points, measure)
    size = max(runs // 64, _WORTH_A_TRIP // work, 2)
    size = min(size, _LITTLE_TO_LOSE // work, _MOST_CELLS // points)
    return max(size - size % 2, 1)


def bundles(
    tally: Tally, tasks: list[Task], measure: Measure, workers: int
) -> Iterator[tuple[list[int], int]]:
    """The settings and the first seed of each block.

    Small shares of one task join up: fewer at a time near the end, so that no worker waits.
    """
    (_, seeds, _), points = tally.runs.shape, tally.moments.shape[-1]
    runs = min(4 * _WORTH_A_TRIP // _work(tasks[0], points, measure), _MOST_CELLS // points)
    most, left = runs // min(tally.size, seeds), len(tally.waiting)
    alike = defaultdict[tuple[Task, int], list[int]](list)
    for at, first in tally.waiting:
        alike[tasks[at], first].append(at)
    for (_, first), settings in alike.items():
        while settings:
            count = max(min(most, len(settings), left // (2 * workers - 1)), 1)
            yield settings[:count], first
            del settings[:count]
            left -= count


def _work(task: Task, points: int, measure: Measure) -> int:
    """A guess at one run's cost, in compiled steps."""
    budget, stepped = task.setup.budget, isinstance(task.problem, Environment)
    steps = budget.steps or 50 * budget.length
    return steps * (1000 if stepped else 1) + (100_000 * points if measure.name == "value" else 0)
