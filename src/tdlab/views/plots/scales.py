"""Limits for an axis of scores, so that a few terrible ones do not flatten all the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Floats

_BLOWN_UP = 4  # times as far from the best score as the best curve strays
_WORSE_BUT_SHOWN = 12  # times the size of the best score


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
    those are cut off. So is the part of a band that is far wider than the rest of it.
    """
    finite = np.isfinite(means)
    if not finite.any():
        return Limits(0, 0)
    bottom, top = means[finite].min(), means[finite].max()
    cut = None if maximised is None else _cut(means[finite.any(axis=1)], maximised)
    if cut is not None:
        bottom, top = cut[:2]
    bottom, top = min([bottom, *marks]), max([top, *marks])
    span, inside = (top - bottom) or abs(top) or 1.0, (bottom <= means) & (means <= top)
    widths = (high - low)[inside & np.isfinite(high) & np.isfinite(low)]
    room = max(span / 4, np.median(widths) if len(widths) else 0.0)
    bottom = max(np.nanmin([bottom, *low[inside]]), bottom - room)
    top = min(np.nanmax([top, *high[inside]]), top + room)
    return Limits(bottom - span / 20, top + span / 20, cut is not None)


def _cut(means: Floats, maximised: bool) -> Limits | None:
    """Leave out the curves that blew up, and then a start that is far worse than the rest."""
    curves = [curve[np.isfinite(curve)] for curve in means]
    best = (max if maximised else min)(np.concatenate(curves))
    reaches = [1.5 * np.quantile(abs(curve - best), 0.9) for curve in curves]
    climb = min(abs(curve[0] - best) for curve in curves)
    floor = max(climb / 10, abs(best) / 2)
    usual = max(min(reaches), floor, min(climb, _BLOWN_UP * abs(best)))
    farthest = max(_BLOWN_UP * usual, _WORSE_BUT_SHOWN * abs(best))
    sane = [at for at, reach in enumerate(reaches) if reach <= farthest]
    scores = np.concatenate([[best], *(curves[at] for at in sane)])
    whole = Limits(scores.min(), scores.max(), True) if len(sane) < len(curves) else None
    return _within(scores, maximised, max(floor, *(reaches[at] for at in sane))) or whole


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
