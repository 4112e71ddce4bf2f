"""Limits for an axis of scores, so that a few terrible ones do not flatten all the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Floats

_BLOWN_UP = 4  # times as far from the best score as the best curve strays


class Limits(NamedTuple):
    low: float
    high: float
    is_cut: bool = False  # whether some scores lie outside

    def contains(self, scores: Floats) -> Flags:
        return (self.low <= scores) & (scores <= self.high)


def curve_limits(
    means: Floats, low: Floats, high: Floats, maximised: bool | None, marks: Sequence[float] = ()
) -> Limits:
    """For curves indexed [curve, point], their bands, and `marks` that must stay in view.

    The first episodes can be a hundred times worse than the rest, and a setting can blow up, so
    those are cut off. A band widens the range by at most a half.
    """
    finite = np.isfinite(means)
    if not finite.any():
        return Limits(0, 0)
    cut = None
    if maximised is not None:
        best = (np.max if maximised else np.min)(means[finite])
        behind = [
            abs(it[seen] - best) for it, seen in zip(means, finite, strict=True) if seen.any()
        ]
        reaches = np.array([1.5 * np.quantile(it, 0.9) for it in behind])
        first = min(it[0] for it in behind)  # how far the curves have to climb
        floor = max(first / 10, abs(best) / 2)
        sane = reaches[reaches <= _BLOWN_UP * max(reaches.min(), floor)].max()
        cut = _within(means, maximised, max(min(sane, 100 * (first or np.inf)), floor))
    bottom, top = cut[:2] if cut else (means[finite].min(), means[finite].max())
    bottom, top = min([bottom, *marks]), max([top, *marks])
    span, inside = (top - bottom) or abs(top) or 1.0, (bottom <= means) & (means <= top)
    bottom = max(np.nanmin([bottom, *low[inside]]), bottom - span / 4)
    top = min(np.nanmax([top, *high[inside]]), top + span / 4)
    return Limits(bottom - span / 20, top + span / 20, cut is not None)


def score_limits(scores: Floats, maximised: bool | None) -> Limits | None:
    """For a score of each setting; None unless some have blown up."""
    scores = scores[np.isfinite(scores)]
    if len(scores) < 2 or maximised is None:
        return None
    best = scores.max() if maximised else scores.min()
    behind, farthest = np.abs(scores - best), 100 * (abs(best) or np.inf)
    typical = np.median(behind[behind <= farthest])
    return _within(scores, maximised, min(max(5 * typical, 2 * abs(best)), farthest))


def _within(scores: Floats, maximised: bool, reach: float) -> Limits | None:
    """Limits that go `reach` from the best score, if the worst lies far beyond that."""
    scores = scores[np.isfinite(scores)]
    if not 0 < 2 * reach < np.ptp(scores):
        return None
    if maximised:
        return Limits(scores.max() - reach, scores.max() + reach / 20, True)
    return Limits(scores.min() - reach / 20, scores.min() + reach, True)
