"""What a log's rewards imply about returns that it does not show."""

from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.logs.log import Log


@dataclass(frozen=True, eq=False)
class Returns:
    low: float  # the range that a return could plausibly have
    high: float
    typical: float  # of an average row
    pessimistic: float  # the worst reward at every step, so nothing is chosen for being unknown
    least_reward: Floats  # for entering each state, and then for ending
    most_reward: Floats

    @classmethod
    def of(cls, log: Log, gamma: float) -> "Returns":
        least, most = np.full(log.end + 1, np.inf), np.full(log.end + 1, -np.inf)
        np.minimum.at(least, log.target, log.reward)
        np.maximum.at(most, log.target, log.reward)
        endings = int(np.count_nonzero(log.terminated))
        steps = 1 / (1 - gamma) if gamma < 1 else log.longest_episode + 1.0

        def highest(gains: Floats) -> float:
            at_the_end, on_the_way = max(gains[-1], 0.0), steps * gains[:-1].max(initial=0.0)
            return float(max(at_the_end, on_the_way) if gamma < 1 else at_the_end + on_the_way)

        low, high = -highest(-least), highest(most)
        typical = float(log.reward.sum() / (len(log) - gamma * (len(log) - endings) or 1.0))
        # In a log of short pieces, an episode's length shows only in how seldom one ends.
        most_steps = max(steps, len(log) / endings + 1) if gamma == 1 and endings else steps
        pessimistic = most_steps * float(least.min(initial=0.0))
        return cls(low, high, min(max(typical, low), high), pessimistic, least, most)

    def extreme_targets(self, later: Floats) -> tuple[float, float]:
        """The lowest and the highest TD target in the log, given γV of each state and the end."""
        return float((self.least_reward + later).min()), float((self.most_reward + later).max())
