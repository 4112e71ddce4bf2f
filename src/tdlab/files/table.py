"""A table's columns, by role, as arrays of numbers, flags and labels.

Only the distinct cells of a column pass through Python, which keeps long tables quick to read.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.base.arrays import Flags, Floats, Indices, Offsets
from tdlab.base.errors import Error, did_you_mean
from tdlab.files import cells, headers, times
from tdlab.files.coding import CodedColumn
from tdlab.files.columns import Columns
from tdlab.files.delimited import TextSource
from tdlab.files.labelling import combined, shared_labels
from tdlab.files.reading import File
from tdlab.files.sources import FrameSource, TableSource
from tdlab.files.workbooks import WorkbookSource, is_workbook
from tdlab.mdp.labels import Labels

_MOST_BAD_CELLS = 1000  # converting stops here, and the error names the first of them in the table
_EXAMPLE_TIME = "2024-02-01 14:30"
_ROW_NUMBERS = "", "Unnamed: 0", "index"  # the headers that pandas gives its index


class MissingColumnError(Error):
    """Its arguments are the fault and the advice, which a reader with no options replaces."""

    def __str__(self) -> str:
        return " ".join(self.args)


def read_table(
    given: Any, wanted: headers.Wanted, *, sheet: str | None = None, decimal: str | None = None
) -> "InputTable":
    """Read a path or a DataFrame. `wanted` has each role, with the user's column for it or None."""
    if decimal is not None:
        checks.one_of("decimal mark", decimal, (".", ","))
    source: TableSource
    if isinstance(given, pd.DataFrame):
        source = FrameSource(given)
    elif not isinstance(given, str | os.PathLike):
        raise Error(f"A table is a path or a DataFrame, not {given!r:.80}.")
    elif is_workbook(file := File(given)):
        source = WorkbookSource(file, wanted, sheet)
    else:
        source = TextSource(file, wanted, decimal)
    if sheet is not None and not isinstance(source, WorkbookSource):
        raise Error(
            f"{source.name} is not a workbook, so it has no sheets. "
            "Leave out --sheet (sheet= in Python)."
        )
    headers.refuse_headerless(source, wanted)
    return InputTable(source, wanted, decimal)


class InputTable:
    """The rows that are not blank. Asking for a role that has no column raises an Error."""

    def __init__(self, source: TableSource, wanted: headers.Wanted, decimal: str | None) -> None:
        self.name, self._source, self._decimal = source.name, source, decimal
        self._roles = headers.assign(source.name, source.headers, wanted)
        if not (used := self._used()):
            self.require(*wanted)
        textual = self._roles.keys() - headers.NUMERIC_ROLES  # a step can be part of the state too
        numeric = used.difference(*(self._roles[role] for role in textual))
        self._columns = Columns(source, used, numeric)
        if not len(self):
            raise Error(f"{self.name} has no rows under its header.")
        if decimal and isinstance(source, FrameSource):
            self._refuse_idle_decimal()

    def __len__(self) -> int:
        return self._columns.length

    def __contains__(self, role: str) -> bool:
        return role in self._roles

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self:
                raise MissingColumnError(
                    f"{self.name} has no column for the {role}.{did_you_mean(role, self.unused)} "
                    f"{headers.listed(self._source.headers)}",
                    f"Add one, or {headers.option(role)}.",
                )

    @property
    def unused(self) -> list[str]:
        """The headers of the columns that have no role."""
        return [self._source.headers[at] for at in self._unused()]

    def unused_flags(self) -> list[str]:
        """The headers of the unused columns that hold only true and false, and some true.

        A cell that a workbook failed to calculate may be true.
        """
        names, used = self._source.headers, self._used()
        likely = [
            at
            for at, name in enumerate(names)
            if at not in used and (at > 0 or name not in _ROW_NUMBERS)
            if all(map(cells.may_be_flag, self._source.first_cells(at)))
        ]
        self._columns.load(likely)
        return [
            names[at] or f"number {at + 1}"
            for at in likely
            if all(map(cells.may_be_flag, self._columns[at].cells))
            if any(map(cells.is_true, self._columns[at].cells)) or at in self._source.unreadable
        ]

    def unused_codes(self) -> dict[str, Offsets]:
        """For each unused column, a code for each row: equal for equal cells, -1 for a blank."""
        self._columns.load(self._unused())
        return {self._source.headers[at]: self._columns[at].codes for at in self._unused()}

    def use(self, role: str, header: str) -> None:
        """Give a role of labels or flags to a column that had none."""
        columns = [at for at in self._unused() if self._source.headers[at] == header]
        self._columns.refuse_unreadable(columns)
        self._columns.load(columns)
        self._roles[role] = columns

    def place(self, rows: Offsets) -> str:
        """Such as "model.csv, lines 4-5"."""
        return f"{self.name}, {self._source.place(self._columns.source_rows(rows))}"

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
        """The column as floats, which may be infinite. A blank is NaN if `blanks` are allowed.

        A step may also be a date or a time, which is given in nanoseconds.
        """
        values = column = self._only_column(role)
        if isinstance(column, CodedColumn) and role == "step" and _holds_times(column):
            values = self._times(role, column)
        elif isinstance(column, CodedColumn):
            read = partial(cells.number, marks=self.decimal_marks, strict=self._decimal is not None)
            values = self._converted(role, read, np.nan)
        if not blanks and (missing := np.isnan(values)).any():
            raise self.error(int(missing.argmax()), f"the {role} is blank or NaN")
        return values  # type: ignore[no-any-return]

    def flags(self, role: str) -> Flags:
        """The column as booleans. A blank is false, and so is all of a column that is not there."""
        if role not in self:
            return np.zeros(len(self), bool)
        return self._converted(role, cells.flag, False)

    def labels(self, noun: str, *roles: str) -> tuple[Labels, list[Indices]]:
        """One set of labels for these roles, and each role's positions in it; -1 for a blank."""
        groups = self.column_groups(*roles)
        values, positions = combined([shared_labels(group) for _, group in groups])
        names = [name for name, _ in groups]
        return Labels(values, noun, names if len(names) > 1 else None), positions

    def column_groups(self, *roles: str) -> list[tuple[str, list[CodedColumn]]]:
        """Each header of the first role, with the matching column of every role."""
        names = self._headers_of(roles[0])
        for role in roles:
            if len(self._headers_of(role)) != len(names):
                raise Error(
                    f"{self.name}: the {roles[0]} has the columns {', '.join(names)}, so the "
                    f"{role} needs {len(names)} too. To say which, {headers.option(role)}."
                )
        groups = zip(*(self._roles[role] for role in roles), strict=True)
        columns = ([self._columns[at] for at in group] for group in groups)
        return list(zip(names, columns, strict=True))

    @property
    def decimal_marks(self) -> str:
        """Those that a number such as 1.234 may have here."""
        return self._decimal or self._source.decimal_marks

    def refuse_blanks(self, role: str, blank: Flags) -> None:
        if blank.any():
            raise self.error(int(blank.argmax()), f"the {role} is blank")

    def _used(self) -> set[int]:
        return {at for columns in self._roles.values() for at in columns}

    def _unused(self) -> list[int]:
        used = self._used()
        return [at for at, name in enumerate(self._source.headers) if name and at not in used]

    def _refuse_idle_decimal(self) -> None:
        numeric = (at for role in headers.NUMERIC_ROLES for at in self._roles.get(role, ()))
        columns = (it for at in numeric if isinstance(it := self._columns[at], CodedColumn))
        if not any(isinstance(cell, str) and cell for column in columns for cell in column.cells):
            raise Error(
                f"{self.name} holds its numbers as numbers, so a decimal mark does not apply. "
                "Leave out --decimal (decimal= in Python)."
            )

    def _headers_of(self, role: str) -> list[str]:
        self.require(role)
        return [self._source.headers[at] for at in self._roles[role]]

    def _only_column(self, role: str) -> Any:
        if len(names := self._headers_of(role)) > 1:
            raise Error(f"{self.name}: the {role} takes one column, not {', '.join(names)}.")
        return self._columns[self._roles[role][0]]

    def _converted(self, role: str, convert: Callable[[Any], Any], blank: Any) -> NDArray[Any]:
        column: CodedColumn = self._only_column(role)
        results, faults = [], {}
        for code, cell in enumerate(column.cells.tolist()):
            try:
                results.append(blank if cells.is_blank(cell) else convert(cell))
            except ValueError as error:
                faults[code] = str(error)
                if len(faults) == _MOST_BAD_CELLS:
                    break
        self._refuse_cells(role, faults)
        return column.per_row(results, blank, type(blank))

    def _refuse_cells(self, role: str, faults: dict[int, str]) -> None:
        """`faults` says, by its code, what is wrong with each bad cell."""
        if faults:
            codes, distinct = self._only_column(role)
            code = int(codes[row := int(np.isin(codes, list(faults)).argmax())])
            raise self.error(row, f"the {role} {distinct.tolist()[code]!r:.80} {faults[code]}")

    def _times(self, role: str, column: CodedColumn) -> Floats:
        filled = np.flatnonzero([not cells.is_blank(cell) for cell in column.cells])
        distinct, values = column.cells[filled].tolist(), np.full(len(column.cells), np.nan)
        try:
            values[filled] = times.nanoseconds(distinct)
        except ValueError as error:
            self._refuse_cells(role, {filled[0]: str(error)})
        fault = f"is not a date or a time written like the first, such as {_EXAMPLE_TIME}"
        self._refuse_cells(role, dict.fromkeys(filled[np.isnan(values[filled])].tolist(), fault))
        result: Floats = column.per_row(values, np.nan, float)
        if times.is_clock_time(distinct[0]):
            self._refuse_midnight(role, result)
        return result

    def _refuse_midnight(self, role: str, clock: Floats) -> None:
        """With no dates, 00:05 after 23:55 may be ten minutes later or most of a day earlier."""
        episode = np.zeros(len(self), np.int32)
        if "episode" in self:
            _, (episode,) = self.labels("episode", "episode")
        order = np.argsort(episode, kind="stable")
        falls = (np.diff(clock[order]) < -times.DAY / 2) & (np.diff(episode[order]) == 0)
        if falls.any():
            fault = f"the {role} may be past midnight. Give it with its date, as {_EXAMPLE_TIME}"
            raise self.error(int(order[falls.argmax() + 1]), fault)

    def _text(self, at: int, row: int) -> str:
        codes, values = self._columns[at]
        return str(values[codes[row]]).strip() if codes[row] >= 0 else ""


def _holds_times(column: CodedColumn) -> bool:
    first = next((cell for cell in column.cells if not cells.is_blank(cell)), None)
    return first is not None and not cells.is_number(first) and times.is_time(first)
