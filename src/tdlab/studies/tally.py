"""How a study's runs are divided into blocks, and how their results are gathered."""

import math
from collections import defaultdict, deque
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
_BLOCK_SECONDS = 0.1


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
    budget, stepped = task.setup.budget, isinstance(task.problem, Environment)
    steps = budget.steps or 50 * budget.length
    work = steps * (1000 if stepped else 1) + (100_000 * points if measure.name == "value" else 0)
    size = max(runs // 64, _WORTH_A_TRIP // work, 2)
    size = min(size, _LITTLE_TO_LOSE // work, _MOST_CELLS // points)
    return max(size - size % 2, 1)


class Dealer:
    """Deals the waiting shares into blocks, which changes no number.

    One share of each task goes first, to be timed. Those that prove quick then go together: fewer
    near the end, so that no worker waits.
    """

    def __init__(self, tally: Tally, tasks: list[Task], workers: int) -> None:
        self._tally, self._tasks, self._workers = tally, tasks, workers
        self._seconds: dict[Task, float] = {}  # of each task's latest share

    def __iter__(self) -> Iterator[list[Share]]:
        tally, left = self._tally, len(self._tally.waiting)
        seeds, points = tally.runs.shape[1], tally.moments.shape[-1]
        alike = defaultdict[tuple[Task, int], deque[Share]](deque)
        for at, first in tally.waiting:
            alike[self._tasks[at], min(tally.size, seeds - first)].append((at, first))
        yield from ([shares.popleft()] for shares in alike.values())
        left -= len(alike)
        for (task, size), shares in alike.items():
            while shares:
                quick = int(_BLOCK_SECONDS / self._seconds.get(task, math.inf))
                fair, room = left // (2 * self._workers - 1), _MOST_CELLS // (size * points)
                count = max(min(quick, fair, room, len(shares)), 1)
                yield [shares.popleft() for _ in range(count)]
                left -= count

    def note(self, shares: list[Share], seconds: float) -> None:
        self._seconds[self._tasks[shares[0][0]]] = max(seconds, 1e-6) / len(shares)
