"""A table's columns, by role, as arrays of numbers, flags and labels.

Only the distinct cells of a column pass through Python, so a long table reads at pandas' speed.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.base.arrays import Flags, Floats, Indices, Offsets
from tdlab.base.errors import Error, did_you_mean
from tdlab.files import cells, headers
from tdlab.files.coding import Coded, coded
from tdlab.files.delimited import Delimited
from tdlab.files.labelling import combined, shared_labels
from tdlab.files.reading import File
from tdlab.files.sources import Frame, Source, Workbook, is_workbook
from tdlab.mdp.labels import Labels

_ENOUGH_FAULTS = 1000  # distinct cells, among which to name the first in the table


def read_table(
    given: Any, wanted: headers.Wanted, *, sheet: str | None = None, decimal: str | None = None
) -> "Table":
    """Read a path or a DataFrame. `wanted` has each role, with the user's column for it or None."""
    if decimal is not None:
        checks.one_of("decimal mark", decimal, (".", ","))
    source: Source
    if isinstance(given, pd.DataFrame):
        source = Frame(given)
    elif not isinstance(given, str | os.PathLike):
        raise Error(f"A table is a path or a DataFrame, not {given!r:.80}.")
    elif is_workbook(file := File(given)):
        source = Workbook(file, wanted, sheet)
    else:
        source = Delimited(file, wanted, decimal)
    source.marks = decimal or source.marks
    return Table(source, wanted)


class Table:
    """The rows that fill any role. Asking for a role that has no column is an Error."""

    def __init__(self, source: Source, wanted: headers.Wanted) -> None:
        self.name, self._source = source.name, source
        self._roles = headers.assign(source.name, source.headers, wanted)
        used = {at for columns in self._roles.values() for at in columns}
        textual = self._roles.keys() - headers.NUMERIC_ROLES  # a step can be part of the state too
        numeric = used.difference(*(self._roles[role] for role in textual))
        self.unused = [name for at, name in enumerate(source.headers) if name and at not in used]
        if not used:
            self.require(*wanted)
        raw = source.columns(used, numeric)
        self._length = len(raw[min(used)])
        try:  # pandas lets go of the GIL as it hashes, and each raw column is freed once it is done
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                columns = pool.map(lambda at: _prepared(raw.pop(at), at in numeric), sorted(used))
                self._columns = dict(zip(sorted(used), columns, strict=True))
        except TypeError as error:
            raise Error(f"{self.name} has a cell that cannot be a label: {error}.") from error
        self._origin = _filled_rows(list(self._columns.values()))  # None if every row is
        if self._origin is not None:
            self._length = len(self._origin)
            self._columns = {at: _taken(self._columns[at], self._origin) for at in used}
        if not self._length:
            raise Error(f"{self.name} has no rows under its header.")

    def __len__(self) -> int:
        return self._length

    def __contains__(self, role: str) -> bool:
        return role in self._roles

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self:
                raise Error(
                    f"{self.name} has no column for the {role}.{did_you_mean(role, self.unused)} "
                    f"{headers.listed(self._source.headers)} Add one, or {headers.option(role)}."
                )

    def _headers_of(self, role: str) -> list[str]:
        self.require(role)
        return [self._source.headers[at] for at in self._roles[role]]

    def place(self, rows: Offsets) -> str:
        """Such as "model.csv, lines 4-5"."""
        origins = rows if self._origin is None else self._origin[rows]
        return f"{self.name}, {self._source.place(origins)}"

    def error(self, row: int, fault: str) -> Error:
        """An error that names the row's line, and its state and action where it has them."""
        named = [
            f"{role} {text!r:.80}"
            for role in ("state", "action")
            if (text := ",".join(self._text(at, row) for at in self._roles.get(role, ())))
        ]
        context = f" ({', '.join(named)})" if named else ""
        return Error(f"{self.place(np.array([row]))}{context}: {fault}.")

    def numbers(self, role: str, *, blanks: bool = False) -> Floats:
        """The column as floats, which may be infinite. A blank is NaN if `blanks` are allowed."""
        column = self._only_column(role)
        if isinstance(column, Coded):
            values = self._converted(role, partial(cells.number, marks=self._source.marks), np.nan)
        else:
            values = column
        if not blanks and (missing := np.isnan(values)).any():
            raise self.error(int(missing.argmax()), f"the {role} is blank or NaN")
        return values

    def flags(self, role: str) -> Flags:
        """The column as booleans. A blank is false, and so is all of a column that is not there."""
        if role not in self:
            return np.zeros(len(self), bool)
        return self._converted(role, cells.flag, False)

    def labels(self, noun: str, *roles: str) -> tuple[Labels, list[Indices]]:
        """One set of labels for these roles, and each role's positions in it; -1 for a blank."""
        names = self._headers_of(roles[0])
        for role in roles:
            if len(self._headers_of(role)) != len(names):
                raise Error(
                    f"{self.name}: the {roles[0]} has the columns {', '.join(names)}, so the "
                    f"{role} needs {len(names)} too. To say which, {headers.option(role)}."
                )
        groups = zip(*(self._roles[role] for role in roles), strict=True)
        parts = [shared_labels([self._columns[at] for at in group]) for group in groups]
        values, positions = combined(parts)
        return Labels(values, noun, names if len(names) > 1 else None), positions

    def refuse_blanks(self, role: str, blank: Flags) -> None:
        if blank.any():
            raise self.error(int(blank.argmax()), f"the {role} is blank")

    def _only_column(self, role: str) -> Any:
        if len(names := self._headers_of(role)) > 1:
            raise Error(f"{self.name}: the {role} takes one column, not {', '.join(names)}.")
        return self._columns[self._roles[role][0]]

    def _converted(self, role: str, convert: Callable[[Any], Any], blank: Any) -> NDArray[Any]:
        column: Coded = self._only_column(role)
        results, faults = [], {}
        for code, cell in enumerate(column.cells.tolist()):
            try:
                results.append(blank if cells.is_blank(cell) else convert(cell))
            except ValueError as error:
                faults[code] = f"the {role} {cell!r:.80} {error}"
                if len(faults) == _ENOUGH_FAULTS:
                    break
        if faults:
            row = int(np.isin(column.codes, list(faults)).argmax())
            raise self.error(row, faults[column.codes[row]])
        return column.expanded(results, blank, type(blank))

    def _text(self, at: int, row: int) -> str:
        codes, values = self._columns[at]
        return str(values[codes[row]]).strip() if codes[row] >= 0 else ""


def _prepared(column: Any, numeric: bool) -> Any:
    """Floats where numbers are wanted and found, and otherwise a Coded."""
    return np.asarray(column, float) if numeric and column.dtype.kind in "iuf" else coded(column)


def _taken(column: Any, rows: Any) -> Any:
    return Coded(column.codes[rows], column.cells) if isinstance(column, Coded) else column[rows]


def _filled_rows(columns: list[Any]) -> Offsets | None:
    """The rows with something in them, if any has not."""
    blank: Any = None
    for column in sorted(columns, key=lambda column: isinstance(column, Coded)):  # quickest first
        if isinstance(column, Coded):
            empty = column.expanded(list(map(cells.is_blank, column.cells.tolist())), True, bool)
        else:
            empty = np.isnan(column)
        blank = empty if blank is None else blank & empty
        if not blank.any():
            return None
    return np.flatnonzero(~blank)
