"""Each episode's return and length, in bounded memory."""

from typing import TYPE_CHECKING

import numpy as np

from tdlab.problems.environment import Environment
from tdlab.training.learner import Learner, Observer
from tdlab.training.task import Task

if TYPE_CHECKING:
    import pandas as pd

CAPACITY = 2**18
STEPPED_CAPACITY = 2**22  # such a run cannot be repeated to fill in the rest


class EpisodeLog(Observer, trusted=True):
    """When it is full, every second row is dropped, so the rows always span the whole run."""

    saved = "rows", "stride", "returns", "lengths", "last_steps"

    def __init__(self, capacity: int = CAPACITY) -> None:
        self.capacity, self.rows, self.stride = capacity, 0, 1
        self.returns = np.zeros(capacity)
        self.lengths = np.zeros(capacity, np.int64)  # negative for an episode that was cut
        self.last_steps = np.zeros(capacity, np.int64)

    def end(self, learner: Learner, cut: bool) -> None:
        if (learner.episodes - 1) & (self.stride - 1):
            return
        if self.rows == self.capacity:
            self.thin()
        self.returns[self.rows] = learner.total
        self.lengths[self.rows] = -learner.length if cut else learner.length
        self.last_steps[self.rows] = learner.steps()
        self.rows += 1

    def thin(self) -> None:
        self.rows //= 2
        self.stride *= 2
        for row in range(self.rows):
            self.returns[row] = self.returns[2 * row]
            self.lengths[row] = self.lengths[2 * row]
            self.last_steps[row] = self.last_steps[2 * row]

    def frame(self, sign: float) -> "pd.DataFrame":
        import pandas as pd

        rows = slice(self.rows)
        columns = {
            "episode": 1 + self.stride * np.arange(self.rows),
            "return": sign * self.returns[rows] + 0.0,
            "length": np.abs(self.lengths[rows]),
            "truncated": self.lengths[rows] < 0,
            "step": self.last_steps[rows],
        }
        return pd.DataFrame(columns)


def episode_log_for(task: Task) -> EpisodeLog:
    return EpisodeLog(STEPPED_CAPACITY if isinstance(task.problem, Environment) else CAPACITY)
