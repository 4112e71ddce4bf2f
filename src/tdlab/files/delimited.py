"""CSV and the like. The first rows show the separator and the header; pandas parses the rest."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from tdlab.base.arrays import Offsets
from tdlab.base.errors import Error
from tdlab.files.cells import decimal_marks
from tdlab.files.headers import Wanted, header_row
from tdlab.files.reading import File
from tdlab.files.sources import HEAD_ROWS, TableSource, numbered

_MOST_COLUMNS = 1000
_HEAD_CHARACTERS = 2**18
# Before 3.1, pandas' default parser could get a float's last digit wrong. 3.1 needs no option.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


class TextSource(TableSource):
    """Text with a row on each line, between commas, semicolons, tabs or bars."""

    def __init__(self, file: File, wanted: Wanted, decimal: str | None) -> None:
        self.name, self._file = file.name, file
        with file.text() as text:
            head = text.read(_HEAD_CHARACTERS)
        self._skip_spaces = ' "' in head  # it slows pandas, and matters only before a quote
        separators = ",", *filter(head.__contains__, ";\t|")
        tried = {separator: self._first_rows(head, separator) for separator in separators}
        found = {separator: header_row(rows, wanted) for separator, rows in tried.items()}
        self._separator = max(found, key=lambda separator: found[separator][0])
        rows, self._body_row = tried[self._separator], found[self._separator][1] + 1
        if not any(rows):
            raise Error(f"{self.name} is empty.")
        self.headers = [header.strip() for header in rows[self._body_row - 1]]
        self._sample = rows[self._body_row :]
        self._width = max(map(len, [self.headers, *self._sample]))
        if self._width > _MOST_COLUMNS:
            raise Error(f"{self.name} has {self._width:,} columns; the limit is {_MOST_COLUMNS:,}.")
        self.decimal_marks = decimal or decimal_marks(chain.from_iterable(self._sample))

    def columns(self, used: Collection[int], numeric: Collection[int]) -> dict[int, Any]:
        types = {at: self._text_type(at) if at in used else "S8" for at in range(self._width)}
        floats = dict.fromkeys(filter(self._starts_with_floats, numeric), float)
        try:
            columns = self._parse(types | floats)
        except ValueError:  # a later cell such as 1/3 or 25%, which is read from its text
            columns = self._parse(types)
        if cut := [at for at in used if _may_be_cut(columns[at])]:
            columns |= self._parse(types | dict.fromkeys(cut, object), cut)
        unheaded = range(len(self.headers), self._width)
        if any(np.strings.strip(columns[at]).astype(bool).any() for at in unheaded):
            self._refuse_long_row()
        return {at: columns[at] for at in used}

    def first_cells(self, column: int) -> list[str]:
        return [row[column].strip() for row in self._sample if column < len(row)]

    def _starts_with_floats(self, column: int) -> bool:
        """Whether pandas can be left to parse the column's numbers."""
        if len(self.decimal_marks) > 1 and self._separator == ";":
            return False  # among semicolons, 1.234 may well be a thousand
        try:
            for cell in filter(None, self.first_cells(column)):
                float(cell.replace(self.decimal_marks[0], "."))
        except ValueError:
            return False
        return True

    def _first_rows(self, head: str, separator: str) -> list[list[str]]:
        return [row for _, row in islice(self._records(io.StringIO(head), separator), HEAD_ROWS)]

    def _text_type(self, column: int) -> Any:
        """Bytes of a fixed width if the cells are short: Python strings take four times as long."""
        cells = (row[column].encode() for row in self._sample if column < len(row))
        longest = max(map(len, cells), default=0)
        return next((f"S{size}" for size in (8, 16, 32) if longest < size * 7 // 8), object)

    def _parse(self, types: dict[Any, Any], only: list[int] | None = None) -> dict[Any, Any]:
        try:
            frame = pd.read_csv(
                self._file.for_pandas(),
                encoding=self._file.encoding,
                compression=None,
                sep=self._separator,
                skiprows=self._body_row,
                names=range(self._width),
                usecols=only,
                dtype=types,
                decimal=self.decimal_marks[0],
                skipinitialspace=self._skip_spaces,
                keep_default_na=False,  # NA and None are labels
                na_values={at: [""] for at in types if types[at] in (float, object)},
                **_EXACT_FLOATS,
            )
        except pd.errors.ParserError as error:
            self._refuse_long_row()
            raise Error(f"{self.name}: a quotation mark may be left open ({error}).") from error
        if not isinstance(frame.index, pd.RangeIndex):  # pandas makes an index of extra cells
            self._refuse_long_row()
        return {at: np.ascontiguousarray(cells, types[at]) for at, cells in frame.items()}

    def _refuse_long_row(self) -> None:
        for line, row in self._body():
            if len(row) > self._width or any(map(str.strip, row[len(self.headers) :])):
                raise Error(
                    f"{self.name}, line {line}: {len(row)} cells under {len(self.headers)} "
                    f"headers. Quote any cell that holds {self._separator!r}."
                )

    def place(self, rows: Offsets) -> str:
        wanted = set(rows.tolist())
        records = enumerate(islice(self._body(), max(wanted) + 1))
        lines = [line for row, (line, _) in records if row in wanted]
        return numbered("line", lines) if lines else numbered("row", (rows + 1).tolist())

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that pandas returns, with their lines. It is slow, and serves errors only."""
        with self._file.text() as text:
            records = islice(self._records(text, self._separator), self._body_row, None)
            yield from ((line, row) for line, row in records if row)

    def _records(self, text: TextIO, separator: str) -> Iterator[tuple[int, list[str]]]:
        """Each row, which is empty for a blank line, with the number of its first line."""
        spaces = " \t\n".replace(separator, "")
        lines = (line if line.strip(spaces) else "\n" for line in text)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=self._skip_spaces)
        line = 1
        with suppress(csv.Error):  # a cell too long to be a header or a label
            for row in reader:
                yield line, row
                line = reader.line_num + 1


def _may_be_cut(cells: Any) -> bool:
    """Whether any cell fills its fixed width, and so may have been longer in the file."""
    if cells.dtype.kind != "S":
        return False
    words = cells.itemsize // 8
    return bool(cells.view("<u8")[words - 1 :: words].max(initial=0) >> np.uint64(56))
