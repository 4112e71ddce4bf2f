"""Ranking rows of scores, and judging the best one's score and lead.

Scores are indexed [setting, seed]. Unless a function takes a `sign`, higher is better.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.intervals import Interval, mean_and_bounds
from tdlab.base.stored import stored
from tdlab.studies.settings import Setting

FEWEST_SEEDS = 4  # for a winner to be named
# By Markov's inequality, a mean of losses is 40 times its expectation at most 2.5% of the time.
_MARKOV_FACTOR = 40


@stored("Winner")
@dataclass(frozen=True)
class Winner:
    """The setting with the best mean score.

    Attributes
    ----------
    setting : Setting
    score : Interval
        Its score, corrected for selection bias: the best of many noisy means is too good.
    rivals : tuple of Setting
        The settings that it is not clearly better than, best first.
    runner_up : Setting or None
        The second best, or None if no other setting has a score.
    margin : Interval or None
        How much better it is than the runner-up, paired by seed.
    """

    setting: Setting
    score: Interval
    rivals: tuple[Setting, ...]
    _measure: str
    runner_up: Setting | None = None
    margin: Interval | None = None

    def __str__(self) -> str:
        lead = self.runner_up and f" It leads {self.runner_up.label} by {self.margin}."
        return (
            f"Best: {self.setting.label}. Its {self._measure}, corrected for selection bias, is "
            f"{self.score}.{lead or ''}"
        )


def ranking(scores: Floats) -> list[int]:
    """The rows by their mean, best first. Those with no mean come last."""
    with np.errstate(invalid="ignore", over="ignore"):
        return list(np.argsort(-scores.mean(axis=1), kind="stable").tolist())


def winner(settings: Sequence[Setting], scores: Floats, sign: int, measure: str) -> Winner | None:
    """None if there is no contest, too few seeds, or no finite best score."""
    gains = sign * scores
    best, *others = ranking(gains)
    if not others or scores.shape[1] < FEWEST_SEEDS or not np.isfinite(gains[best]).all():
        return None
    others = [row for row in others if not np.isnan(gains[row]).any()]
    mean, low, high = leads(gains[best], gains[others])
    rivals = tuple(settings[others[at]] for at in np.flatnonzero(~(low > 0)))
    score = _corrected_score(gains[np.isfinite(gains).all(axis=1)], gains[best])
    score = Interval(*signed(sign, score.mean, score.low, score.high))
    if not others:
        return Winner(settings[best], score, rivals, measure)
    margin = Interval(float(mean[0]), float(low[0]), float(high[0]))
    return Winner(settings[best], score, rivals, measure, settings[others[0]], margin)


def _corrected_score(scores: Floats, best: Floats) -> Interval:
    """Two-fold cross-validation: each half of the seeds chooses a row for the other to score.

    Half of the seeds choose less well than all, so the interval reaches up as far as the best
    row's own. Where both halves choose the best row, this is its plain interval.
    """
    held_out = np.empty_like(best)
    for half in 0, 1:
        held_out[half::2] = scores[ranking(scores[:, 1 - half :: 2])[0], half::2]
    validated = Interval.of(held_out)
    return Interval(validated.mean, validated.low, max(validated.high, Interval.of(best).high))


def leads(leader: Floats, others: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean by which one row of scores exceeds each of the others, with its 95% interval.

    This is Student's paired interval, unless a few runs that blew up have made it so wide that it
    takes in 0. Then the low end is raised to a bound that those runs cannot widen.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = leader - others
        mean, low, high = mean_and_bounds(gaps)
        # Capping the largest gaps favours the other row, so the bound on the mean still holds.
        middle, least = np.median(gaps, axis=1, keepdims=True), gaps.min(axis=1, keepdims=True)
        capped = mean_and_bounds(np.minimum(gaps, middle + 3 * (middle - least)))[1]
        size = np.abs(leader).max()
        robust = np.fmax(capped, mean / _MARKOV_FACTOR - size if size else np.nan)
        if len(leader) >= FEWEST_SEEDS:
            low = np.where(~(low > 0) & (robust > 0), robust, low)
    infinite = np.isinf(mean)
    return mean, np.where(infinite, mean, low), np.where(infinite, mean, high)


def signed(sign: int, mean: Any, low: Any, high: Any) -> tuple[Any, Any, Any]:
    """A mean and its interval, multiplied by 1 or -1."""
    return (mean, low, high) if sign > 0 else (0.0 - mean, 0.0 - high, 0.0 - low)
