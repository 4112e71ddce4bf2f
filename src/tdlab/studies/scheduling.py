"""Dividing a study's runs into batches, and its batches into blocks for the workers."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from tdlab.problems.environment import Environment
from tdlab.studies.interleaving import lanes_for
from tdlab.studies.measures import Measure
from tdlab.studies.results import Batch
from tdlab.training.task import Task

# Work is counted in compiled steps. A batch should be worth sending, and be little to lose.
_LEAST_WORK, _MOST_WORK = 4_000_000, 200_000_000
_ENVIRONMENT_STEP, _CHECKPOINT = 1_000, 100_000
_TYPICAL_EPISODE = 50  # steps
_MOST_CELLS = 1_000_000  # of a block's curves
_BLOCK_SECONDS = 0.1


def batch_size(task: Task, runs: int, points: int, measure: Measure) -> int:
    """It ignores the workers, so that curves are added up the same way wherever a study runs."""
    budget = task.setup.budget
    step = _ENVIRONMENT_STEP if isinstance(task.problem, Environment) else 1
    step += math.floor(20 * max(task.method.step_cost(1) - 1, 0))
    work = (budget.steps or _TYPICAL_EPISODE * budget.length) * step
    work += _CHECKPOINT * points if measure.read_at == "checkpoints" else 0
    size = max(runs // 64, _LEAST_WORK // work, 2)
    size = min(size, _MOST_WORK // work, _MOST_CELLS // points)
    lanes = 1 if measure.read_at == "checkpoints" else min(lanes_for(task), runs // 2)
    return lanes if lanes > 2 else max(size - size % 2, 1)


class Scheduler:
    """Groups batches into blocks, which changes no number.

    One batch of each task goes first, to be timed. Those that prove quick then go together: fewer
    near the end, so that no worker waits.
    """

    def __init__(
        self, batches: Sequence[Batch], tasks: Sequence[Task], points: int, workers: int
    ) -> None:
        self._batches, self._tasks, self._points, self._workers = batches, tasks, points, workers
        self._seconds: dict[Task, float] = {}  # of each task's latest batch

    def __iter__(self) -> Iterator[list[Batch]]:
        alike = defaultdict[tuple[Task, int], deque[Batch]](deque)
        for batch in self._batches:
            alike[self._tasks[batch.setting], batch.size].append(batch)
        yield from ([batches.popleft()] for batches in alike.values())
        left = len(self._batches) - len(alike)
        for (task, size), batches in alike.items():
            while batches:
                quick = int(_BLOCK_SECONDS / self._seconds.get(task, math.inf))
                fair, room = left // (2 * self._workers - 1), _MOST_CELLS // (size * self._points)
                count = max(min(quick, fair, room, len(batches)), 1)
                yield [batches.popleft() for _ in range(count)]
                left -= count

    def note(self, batches: Sequence[Batch], seconds: float) -> None:
        self._seconds[self._tasks[batches[0].setting]] = max(seconds, 1e-6) / len(batches)
