"""When to restart an episode that need not end.

One endless episode would leave other starts unexplored, or be caught in a trap for ever. A cut
episode bootstraps, so restarting adds no bias.
"""

import math

from tdlab.base.budget import UNLIMITED
from tdlab.jit.part import Part

_PATIENCE = 20


def restart_interval(gamma: float) -> int:
    """The steps after which the discount has all but vanished, from 100 to 10,000."""
    return min(max(100, math.ceil(10 / (1 - gamma))), 10_000) if gamma < 1 else 10_000


class EpisodeLimit(Part):
    """The longest that an episode may last."""

    def __init__(self, steps: int | None) -> None:
        self.steps = steps or UNLIMITED

    def after(self, length: int, terminated: bool) -> int:
        """The limit for the next episode, now that one has ended."""
        return self.steps


class AdaptiveLimit(EpisodeLimit):
    """For a problem with no model, which cannot say whether its episodes end by themselves.

    The first is given long to find out. Later ones are cut at the usual interval, unless some
    episode has terminated: then they may last far longer than that one did.
    """

    saved = ("later",)

    def __init__(self, interval: int) -> None:
        self.steps, self.later = _PATIENCE * interval, interval

    def after(self, length: int, terminated: bool) -> int:
        self.later = max(self.later, _PATIENCE * length if terminated else 0)
        return self.later
