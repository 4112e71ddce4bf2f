"""States that are bins of numbers.

A bin's label is the point at its centre, and any other point in it finds the same position. So a
label and a raw observation can never be mistaken for each other.
"""

import math
from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.labels import Labels
from tdlab.mdp.product import Product


@stored("BinnedAxis")
@dataclass(frozen=True)
class BinnedAxis:
    """The bins of one dimension. Bin i runs from `limits[i]` up to, but not including, the next.

    The first and the last bin also take whatever lies beyond the limits.
    """

    limits: tuple[float, ...]
    whole: bool = False  # the values are integers

    def __len__(self) -> int:
        return len(self.limits) - 1

    @cached_property
    def edges(self) -> tuple[float, ...]:
        """Where one bin ends and the next begins."""
        return self.limits[1:-1]

    @cached_property
    def centres(self) -> tuple[float, ...]:
        return tuple(self._centre(low, high) for low, high in pairwise(self.limits))

    def find(self, value: Any) -> int | None:
        """The bin of a number or of its text; None for anything else."""
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            return None
        return bisect_right(self.edges, number) if math.isfinite(number) else None

    def _centre(self, low: float, high: float) -> float:
        if not math.isfinite(high - low):
            return 0 if self.whole else 0.0
        if self.whole:
            return int(low + high - 1) // 2
        digits = 2 - math.floor(math.log10(high - low)) if high > low else 15
        short = round((low + high) / 2, digits) + 0.0
        return short if low <= short < high else low


@stored("BinnedLabels")
class BinnedLabels(Labels):
    """The bins that a log has shown. A column whose axis is None keeps its own labels."""

    def __init__(
        self, names: Sequence[Hashable], axes: Sequence[BinnedAxis | None], columns: Sequence[str]
    ) -> None:
        super().__init__(names, "state", columns)
        self.axes = tuple(axes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BinnedLabels) and self.axes == other.axes and super().__eq__(other)

    def get(self, label: Any) -> int | None:
        if len(parts := list(self.parts_of(label))) != len(self.axes):
            return None
        for at, axis in enumerate(self.axes):
            if axis is not None:
                if (found := axis.find(parts[at])) is None:
                    return None
                parts[at] = axis.centres[found]
        return super().get(tuple(parts) if len(parts) > 1 else parts[0])

    def index(self, label: Any) -> int:
        if (found := self.get(label)) is None:
            raise Error(
                f"Unknown state {label!r:.200}: no row of the log lies in its bin. A state has a "
                f"value for each of: {', '.join(self.columns)}."
            )
        return found

    def parts_of(self, label: Any) -> Sequence[Any]:
        """The values in a label or an observation."""
        if isinstance(label, np.ndarray):
            return label.ravel().tolist()
        if isinstance(label, str) and len(self.axes) > 1:
            return label.split(",")
        return label if isinstance(label, tuple | list) else np.ravel(label).tolist()


@stored("BinGrid")
class BinGrid(BinnedLabels):
    """Every combination of bins, with the last axis varying fastest."""

    axes: tuple[BinnedAxis, ...]

    def __init__(self, axes: Sequence[BinnedAxis], columns: Sequence[str]) -> None:
        super().__init__(_Centres(tuple(axes)), axes, columns)
        self.shape = tuple(map(len, axes))

    def __identity__(self) -> object:
        return self.axes, self.columns

    def get(self, label: Any) -> int | None:
        if len(parts := self.parts_of(label)) != len(self.axes):
            return None
        position = 0
        for axis, count, part in zip(self.axes, self.shape, parts, strict=True):
            if (found := axis.find(part)) is None:
                return None
            position = position * count + found
        return position

    def index(self, label: Any) -> int:
        if (found := self.get(label)) is None:
            raise Error(f"The observation {label!r:.200} is not {len(self.axes)} finite numbers.")
        return found

    def to_columns(self, indices: Any = slice(None)) -> dict[str, Any]:
        bins = np.unravel_index(np.arange(len(self))[indices], self.shape)
        named = zip(self.columns, self.axes, bins, strict=True)
        return {column: np.array(axis.centres)[found] for column, axis, found in named}


class _Centres(Sequence[Any]):
    """A grid's labels, computed rather than listed. With one axis, a label is a number."""

    def __init__(self, axes: tuple[BinnedAxis, ...]) -> None:
        self.axes, self.bins = axes, Product(tuple(range(len(axis)) for axis in axes))

    def __len__(self) -> int:
        return len(self.bins)

    def __getitem__(self, index: Any) -> Any:
        point = [axis.centres[at] for axis, at in zip(self.axes, self.bins[index], strict=True)]
        return tuple(point) if len(point) > 1 else point[0]

    def __iter__(self) -> Iterator[Any]:
        centres = [axis.centres for axis in self.axes]
        return product(*centres) if len(centres) > 1 else iter(centres[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Centres) and self.axes == other.axes

    def __repr__(self) -> str:
        return f"centres{self.axes}"
