"""`Bins`: how to cut states that are numbers into a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.binned import BinnedAxis
from tdlab.mdp.outcomes import MOST_STATES

MOST_BINS = 100_000  # in one dimension
_UNBOUNDED = 1e30  # environments often declare the largest float32 in place of infinity

_Cut: TypeAlias = int | Sequence[float] | BinnedAxis | None
_Bound: TypeAlias = float | Sequence[float | None] | Mapping[str, float] | None


class Dimension(NamedTuple):
    """One number of a state, with the range that its problem gives it."""

    name: str
    low: float
    high: float
    whole: bool = False


@stored("Bins")
@dataclass(frozen=True, repr=False)
class Bins:
    """Cuts each number of a state into bins, which makes a continuous problem a table.

    Give it as ``state_bins=`` to `load`, to any function that takes a problem, to `Agent` or to
    `fit`. Each bin is labelled by its centre, and policies take raw observations. A value on an
    edge belongs to the bin above, and the first and last bins have no outer limit.

    Parameters
    ----------
    cuts : int, list or dict
        A count of even bins for every dimension; or an entry for each dimension, in a list or in a
        dict by its name. An entry is a count, or a list of the edges between bins: n edges make
        n + 1 bins, as in `numpy.digitize`. A count of 1 ignores a dimension. None, or no entry in
        a dict, keeps the values of a discrete one as they are.
    low, high : float, list or dict, default None
        The range that even bins divide. By default it is the problem's own, or that of a log's
        column. Without these, ``state_bins=`` also takes `cuts` by itself.

    Examples
    --------
    >>> bins = tdlab.Bins([4, [0.0]], low=[-1.0, None], high=[0.6, None])
    >>> run = tdlab.train("MountainCar-v0", "sarsa", state_bins=bins, steps=100, compiled=False)
    >>> run.q.shape
    (8, 3)
    >>> states = run.pairs.states
    >>> states[states.index([-0.55, 0.002])]
    (-0.4, 0.035)
    """

    cuts: int | Sequence[_Cut] | Mapping[str, _Cut]
    _: KW_ONLY
    low: _Bound = None
    high: _Bound = None

    def __post_init__(self) -> None:
        if self.cuts is None:
            raise Error("Bins needs a count, or a count or a list of edges for each dimension.")
        for name, check in (
            ("cuts", _checked_cut),
            ("low", _checked_bound),
            ("high", _checked_bound),
        ):
            given = getattr(self, name)
            if isinstance(given, Mapping):
                checked: Any = {key: check(it) for key, it in given.items() if it is not None}
            elif _is_list(given):
                checked = tuple(map(check, given))
            else:
                checked = check(given)
            object.__setattr__(self, name, checked)

    def entries(self, names: Sequence[str]) -> list[tuple[Any, float | None, float | None]]:
        """The cut, the low and the high for each of a state's dimensions."""
        spread = (_for_each(getattr(self, it), it, names) for it in ("cuts", "low", "high"))
        entries = list(zip(*spread, strict=True))
        for side, at in ("low", 1), ("high", 2):
            idle = [it[at] is not None and not isinstance(it[0], int) for it in entries]
            if all(idle) if isinstance(getattr(self, side), float) else any(idle):
                raise Error(
                    f"{side} is for even bins, and {names[idle.index(True)]} is given no count of "
                    f"them. Leave out its {side}."
                )
        return entries

    def axes(self, dimensions: Sequence[Dimension], most_states: int) -> list[BinnedAxis]:
        """The bins of a problem, which must fit in a table."""
        entries = self.entries([dimension.name for dimension in dimensions])
        axes = [binned_axis(it, *entry) for it, entry in zip(dimensions, entries, strict=True)]
        if math.prod(map(len, axes)) > (most := min(MOST_STATES, most_states)):
            raise Error(
                f"{' x '.join(str(len(axis)) for axis in axes):.80} bins are too many: with "
                f"these actions, a table holds {most:,} states. Use fewer, or leave out "
                "state_bins to learn with tiles or a network."
            )
        return axes

    def __repr__(self) -> str:
        bounds = (
            f", {it}={vars(self)[it]}" for it in ("low", "high") if vars(self)[it] is not None
        )
        return f"Bins({self.cuts}{''.join(bounds)})"


BinsLike: TypeAlias = Bins | int | Sequence[_Cut] | Mapping[str, _Cut]


def as_bins(given: BinsLike) -> Bins:
    return given if isinstance(given, Bins) else Bins(given)


def binned_axis(
    dimension: Dimension, cut: Any, low: float | None, high: float | None
) -> BinnedAxis:
    """The bins of one dimension, from its entry in a `Bins`."""
    if isinstance(cut, BinnedAxis):
        return cut
    name, whole = dimension.name, dimension.whole
    # Integers up to n fill the range up to n + 1.
    bottom = dimension.low if dimension.low > -_UNBOUNDED else -math.inf
    top = dimension.high + whole if dimension.high < _UNBOUNDED else math.inf
    if cut is None:
        if not (whole and top - bottom <= MOST_BINS):
            raise Error(
                f"{name} has too many values to keep as they are. Give it a count of bins or "
                "a list of edges, or a count of 1 to ignore it."
            )
        cut = int(top - bottom)
    if isinstance(cut, int):
        start, stop = bottom if low is None else low, top if high is None else high + whole
        cut = _even_edges(name, cut, start, stop)
        bottom = min(bottom, start) if math.isfinite(bottom) else start
        top = max(top, stop) if math.isfinite(top) else stop
        cut = [edge for edge in cut if not whole or math.ceil(edge) < stop]
    if whole:
        bottom, top, *cut = np.ceil([bottom, top, *cut]).tolist()
    if edges := sorted({edge + 0.0 for edge in cut}):
        # An outer bin that the range does not bound is taken to be as wide as its neighbour.
        widths = np.diff(edges).tolist() or [max(abs(edges[0]), 1.0)]
        bottom = bottom if -math.inf < bottom < edges[0] else edges[0] - widths[0]
        top = top if edges[-1] < top < math.inf else edges[-1] + widths[-1]
    return BinnedAxis((float(bottom), *edges, float(top)), whole)


def _even_edges(name: str, count: int, start: float, stop: float) -> list[float]:
    if start > stop:
        raise Error(f"The bins of {name} would run from {start:g} down to {stop:g}. Swap the two.")
    if count == 1 or start == stop:
        return []
    if not math.isfinite(stop - start):
        raise Error(
            f"{name} has no finite range to cut into {count} even bins. Give it one, as in "
            "Bins(..., low=, high=) or --state-bins FROM:TO:COUNT, or give its edges."
        )
    digits = 13 - math.floor(math.log10(stop - start))  # so that 0.3 is an edge, and not just below
    return [round(start + (stop - start) * at / count, digits) for at in range(1, count)]


def _is_list(given: Any) -> bool:
    return isinstance(given, list | tuple | range) or np.ndim(given) > 0


def _checked_cut(given: Any) -> Any:
    if given is None or isinstance(given, BinnedAxis):
        return given
    if not _is_list(given):
        if isinstance(given, Real) and not (isinstance(given, Integral) and int(given) > 0):
            raise Error(
                f"A count of bins is an integer from 1, not {given}. Edges go in a list of their "
                "own for each dimension, as in Bins([[-0.5, 0, 0.5]])."
            )
        return checks.whole_number("A count of bins", given, 1, MOST_BINS)
    if not 0 < len(given) < MOST_BINS or not all(isinstance(edge, Real) for edge in given):
        raise Error(f"Edges are a list of 1 to {MOST_BINS - 1:,} numbers, not {given!r:.80}.")
    edges = list(map(float, given))
    if any(map(math.isnan, edges)) or not all(a < b for a, b in pairwise(edges)):
        raise Error(f"Each edge must be a number above the one before, unlike in {edges!r:.80}.")
    return tuple(filter(math.isfinite, edges)) or 1


def _checked_bound(given: Any) -> float | None:
    return None if given is None else float(checks.number("The low or high of bins", given))


def _for_each(given: Any, what: str, names: Sequence[str]) -> list[Any]:
    if isinstance(given, dict):
        for name in given:
            checks.one_of("part of the state", name, names)
        return [given.get(name) for name in names]
    if not isinstance(given, tuple):
        return [given] * len(names)
    if len(given) != len(names):
        hint = " Edges go in a list of their own, as in [[1, 2, 5]]." if what == "cuts" else ""
        raise Error(
            f"The bins have {len(given)} entries{'' if hint else f' for {what}'}, and need one "
            f"for each part of the state: {', '.join(names):.200}.{hint}"
        )
    return list(given)
