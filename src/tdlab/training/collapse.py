"""Notices a run with approximate values that got worse, or whose values ran away."""

import math
from collections.abc import Iterator

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.parts.network.perceptron import networks_in
from tdlab.training.driver import Driver
from tdlab.training.episode_log import EpisodeLog

_STRETCHES = 10
_FEWEST_EPISODES = 10  # in a stretch
_DROP, _STANDARD_ERRORS = 0.25, 6  # a collapse loses this share of the best score, beyond doubt
_BEYOND_ANY_RETURN = 10


def notes_on_collapse(driver: Driver) -> Iterator[str]:
    setup, log = driver.setup, driver.learner.log
    if setup.storage == "table" or not isinstance(log, EpisodeLog):
        return
    lengths = np.abs(log.lengths[: log.rows])
    longest = max(int(lengths.max(initial=0)), driver.learner.length)
    if size := _impossible_size(driver, longest):
        yield (
            f"The network has diverged: its values are about {size:.2g} in size, which no return "
            "can be. Use a smaller alpha or gamma, or an on-policy method such as sarsa."
        )
    if setup.policy is not None or driver.task.starts_anywhere:
        return
    scores = log.returns[: log.rows] / (lengths if setup.average else 1)
    if (fall := best_before_a_fall(scores)) is not None:
        best, last, share = fall
        what = "cost" if setup.sign < 0 else "reward" if setup.average else "return"
        yield (
            f"Learning collapsed: the mean {what} per {'step' if setup.average else 'episode'} was "
            f"{setup.sign * best:.4g} after {share:.0%} of the episodes, but "
            f"{setup.sign * last:.4g} at the end. Use a smaller alpha, or one that falls to 0."
        )


def best_before_a_fall(scores: Floats) -> tuple[float, float, float] | None:
    """If the last stretch is far worse than the best: both their means, and where the best ends."""
    if len(scores) < _STRETCHES * _FEWEST_EPISODES:
        return None
    stretches = np.array_split(scores, _STRETCHES)
    at = int(np.argmax([it.mean() for it in stretches]))
    best, last = stretches[at], stretches[-1]
    doubt = _STANDARD_ERRORS * math.sqrt(best.var() / len(best) + last.var() / len(last))
    if best.mean() - last.mean() <= max(_DROP * abs(best.mean()), doubt):
        return None
    return float(best.mean()), float(last.mean()), (at + 1) / _STRETCHES


def _impossible_size(driver: Driver, longest_episode: int) -> float | None:
    """Adam's steps are bounded, so a network that diverges stays far short of overflowing."""
    learner, gamma = driver.learner, driver.setup.gamma
    horizon = 1 / (1 - gamma) if gamma < 1 else longest_episode
    possible = learner.largest_reward * horizon + learner.largest_initial
    size = max((it.targets.size() for it in networks_in(learner.rule)), default=0.0)
    return size if size > _BEYOND_ANY_RETURN * possible > 0 else None
