"""Where a table's cells come from. DataFrames are here; text files and workbooks build on this."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from tdlab.base.arrays import Offsets
from tdlab.files.cells import decimal_marks

HEAD_ROWS = 100  # the header is looked for among this many rows


class TableSource(ABC):
    """A header and columns of raw cells. Rows are counted from 0, below the header."""

    name: str
    headers: list[str]
    decimal_marks: str  # those that a number such as 1.234 may have here
    unreadable: Mapping[int, tuple[int, str]] = MappingProxyType({})  # column -> (row, reason)

    @abstractmethod
    def columns(self, used: Collection[int], numeric: Collection[int]) -> dict[int, Any]:
        """The cells of the `used` columns, as arrays. The `numeric` ones may be parsed already."""

    @abstractmethod
    def first_cells(self, column: int) -> list[Any]:
        """The top of a column, which is quick to get."""

    @abstractmethod
    def place(self, rows: Offsets) -> str:
        """Where these rows are, as the user counts: "lines 4-5"."""


class FrameSource(TableSource):
    """A DataFrame, with its named index levels as columns. Rows are counted as by `iloc`."""

    name = "DataFrame"
    first_row = 0

    def __init__(self, frame: pd.DataFrame) -> None:
        named = [name for name in frame.index.names if name is not None and name not in frame]
        self.frame = frame.reset_index(named) if named else frame
        self.headers = [str(header).strip() for header in self.frame.columns]
        head = self.frame.iloc[:HEAD_ROWS].to_numpy(object).flat
        self.decimal_marks = decimal_marks(cell for cell in head if isinstance(cell, str))

    def columns(self, used: Collection[int], numeric: Collection[int]) -> dict[int, Any]:
        return {at: _as_array(self.frame.iloc[:, at]) for at in used}

    def first_cells(self, column: int) -> list[Any]:
        return self.frame.iloc[:HEAD_ROWS, column].tolist()

    def place(self, rows: Offsets) -> str:
        return numbered("row", (rows + self.first_row).tolist())


def _as_array(cells: "pd.Series[Any]") -> Any:
    """NumPy's if that keeps the cells as they are, and otherwise pandas' own."""
    plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind not in "mM"
    numbers = cells.dtype.kind in "biuf" and not cells.hasnans
    return cells.to_numpy() if plain or numbers else cells.array


def numbered(word: str, numbers: Sequence[int]) -> str:
    """Such as "line 4" or "lines 4-5, 9", cut short if there are many."""
    ordered = np.unique(numbers)
    parts = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1)[:6] + 1)
    shown = [f"{part[0]}-{part[-1]}" if len(part) > 1 else f"{part[0]}" for part in parts[:6]]
    return f"{word}{'s' * (len(ordered) > 1)} {', '.join(shown + ['...'] * (len(parts) > 6))}"
