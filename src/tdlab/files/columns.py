"""The columns of a table that have been read, without the rows that are blank."""

import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from tdlab.base.arrays import Offsets
from tdlab.base.errors import Error
from tdlab.files import cells
from tdlab.files.coding import CodedColumn, coded
from tdlab.files.sources import TableSource


class Columns:
    """Each is a `CodedColumn` or, if it is `numeric` and was parsed already, an array of floats.

    A row is left out if it is blank in every `used` column. Other columns are read on demand.
    """

    def __init__(
        self, source: TableSource, used: Collection[int], numeric: Collection[int]
    ) -> None:
        self._source, self._used, self._numeric = source, used, numeric
        self.refuse_unreadable(used)
        whole = self._read(used)
        self._kept = _filled_rows(list(whole.values()))
        self._columns = {at: _taken(column, self._kept) for at, column in whole.items()}
        first = self[min(used)]
        self.length = len(first.codes if isinstance(first, CodedColumn) else first)

    def __getitem__(self, at: int) -> Any:
        return self._columns[at]

    def load(self, columns: Collection[int]) -> None:
        """Read those of the columns that have not been, in one pass."""
        if new := set(columns) - self._columns.keys():
            self._columns |= {at: _taken(it, self._kept) for at, it in self._read(new).items()}

    def source_rows(self, rows: Offsets) -> Offsets:
        return rows if self._kept is None else self._kept[rows]

    def refuse_unreadable(self, columns: Collection[int]) -> None:
        source = self._source
        for at in sorted(source.unreadable.keys() & columns):
            row, reason = source.unreadable[at]
            raise Error(
                f"{source.name}, {source.place(np.array([row]))}: "
                f"the cell under {source.headers[at]!r} {reason}."
            )

    def _read(self, columns: Collection[int]) -> dict[int, Any]:
        raw = self._source.columns(columns, set(self._numeric) & set(columns))
        # pandas releases the GIL as it hashes, and `pop` frees each raw column once it is done.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            done = pool.map(lambda at: self._prepared(at, raw.pop(at)), columns)
            return dict(zip(columns, done, strict=True))

    def _prepared(self, at: int, column: Any) -> Any:
        if at in self._numeric and column.dtype.kind in "iuf":
            return np.asarray(column, float)
        try:
            return coded(column)
        except TypeError as error:  # a cell that cannot be hashed, such as a list
            if at not in self._used:
                return coded(np.fromiter(map(str, column), object))
            message = f"{self._source.name} has a cell that cannot be a label: {error}."
            raise Error(message) from error


def _taken(column: Any, rows: Offsets | None) -> Any:
    if rows is None:
        return column
    if isinstance(column, CodedColumn):
        return CodedColumn(column.codes[rows], column.cells)
    return column[rows]


def _filled_rows(columns: list[Any]) -> Offsets | None:
    """The rows that are not blank in every column; None if that is all of them."""
    blank: Any = True
    for column in sorted(columns, key=lambda it: isinstance(it, CodedColumn)):  # quickest first
        if isinstance(column, CodedColumn):
            blank &= column.per_row(list(map(cells.is_blank, column.cells.tolist())), True, bool)
        else:
            blank &= np.isnan(column)
        if not blank.any():
            return None
    return np.flatnonzero(~blank)
