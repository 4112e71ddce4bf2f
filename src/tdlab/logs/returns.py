"""What a log's rewards say about the returns that it does not show."""

from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices
from tdlab.jit.compilation import kernel
from tdlab.logs.log import Log


@dataclass(frozen=True, eq=False)
class Returns:
    low: float
    typical: float
    high: float
    feared: float  # the worst reward at every step, so that nothing is chosen for being unknown
    least: Floats  # the lowest reward for entering each state, and then for ending
    most: Floats

    @classmethod
    def of(cls, log: Log, gamma: float) -> "Returns":
        least, most = (np.full(len(log.states) + 1, bound) for bound in (np.inf, -np.inf))
        _extremes(log.reward, log.next_state, log.terminated, least, most)
        endings = int(np.count_nonzero(log.terminated))
        steps = 1 / (1 - gamma) if gamma < 1 else log.longest_episode + 1.0

        def furthest(gains: Floats) -> float:
            at_the_end, on_the_way = max(gains[-1], 0.0), steps * gains[:-1].max(initial=0.0)
            return float(max(at_the_end, on_the_way) if gamma < 1 else at_the_end + on_the_way)

        low, high = -furthest(-least), furthest(most)
        typical = float(log.reward.sum() / (len(log) - gamma * (len(log) - endings) or 1.0))
        # A log that is cut into short pieces tells the length of an episode by how seldom one ends.
        feared_steps = max(steps, len(log) / endings + 1) if gamma == 1 and endings else steps
        feared = feared_steps * float(least.min(initial=0.0))
        return cls(low, min(max(typical, low), high), high, feared, least, most)

    def extreme_targets(self, later: Floats) -> tuple[float, float]:
        """The lowest and the highest TD target in the log, given γV of each state and the end."""
        return float((self.least + later).min()), float((self.most + later).max())


@kernel
def _extremes(
    reward: Floats, next_state: Indices, terminated: Flags, least: Floats, most: Floats
) -> None:
    for row in range(len(reward)):
        at = np.uint32(len(least) - 1 if terminated[row] else next_state[row])
        least[at], most[at] = min(least[at], reward[row]), max(most[at], reward[row])
