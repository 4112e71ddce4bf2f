"""Labels that are every combination of some ranges of integers, computed rather than listed."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from tdlab.base.stored import stored
from tdlab.mdp.labels import Labels, as_integer


@stored("LabelProduct")
class Product(Sequence[tuple[int, ...]]):
    """Every combination of some ranges, with the last varying fastest."""

    def __init__(self, ranges: tuple[range, ...]) -> None:
        self.ranges = ranges

    def __len__(self) -> int:
        return math.prod(map(len, self.ranges))

    def __getitem__(self, index: Any) -> Any:
        rest, parts = range(len(self))[index], []
        for values in reversed(self.ranges):
            rest, offset = divmod(rest, len(values))
            parts.append(values[offset])
        return tuple(reversed(parts))

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return product(*self.ranges)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Product) and self.ranges == other.ranges

    def __repr__(self) -> str:
        return f"product{self.ranges}"


@stored("ProductLabels")
class ProductLabels(Labels):
    """Tuples of integers, with a column for each range. With one column, a label is an integer."""

    def __init__(self, ranges: tuple[range, ...], noun: str, columns: Sequence[str]) -> None:
        super().__init__(ranges[0] if len(ranges) == 1 else Product(ranges), noun, columns)
        self.ranges = ranges

    def get(self, label: Any) -> int | None:
        parts = label.split(",") if isinstance(label, str) else self.parts_of(label)
        if len(parts) != len(self.ranges):
            return None
        position = 0
        for part, values in zip(map(as_integer, parts), self.ranges, strict=True):
            if part is None or part not in values:
                return None
            position = position * len(values) + part - values.start
        return position

    def parts_of(self, label: Any) -> Sequence[Any]:
        """The integers in a label."""
        return label if isinstance(label, tuple | list) else np.ravel(label).tolist()

    def to_columns(self, indices: Any = slice(None)) -> dict[str, Any]:
        parts = np.unravel_index(np.arange(len(self))[indices], list(map(len, self.ranges)))
        named = zip(self.columns, parts, self.ranges, strict=True)
        return {column: part + values.start for column, part, values in named}
