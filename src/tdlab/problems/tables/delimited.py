"""CSV and its kin. The first rows are looked at closely, and pandas parses the rest."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from tdlab.core.arrays import Offsets
from tdlab.core.errors import Error
from tdlab.problems.tables.cells import decimal_marks
from tdlab.problems.tables.headers import Wanted, header_row
from tdlab.problems.tables.sources import HEAD_ROWS, check_width, runs

# pandas makes no Python object for a cell of this type, and NumPy can take one as an integer.
SHORT_TEXT = np.dtype("S8")
_HEAD_BYTES = 2**18


class Delimited:
    """Text with a row on each line, between commas, semicolons, tabs or bars."""

    def __init__(self, name: str, text: str, wanted: Wanted, decimal: str | None) -> None:
        self.name = name
        if "\0" in text:
            raise Error(f"{name} is not a text table: it holds zero bytes. Save it as CSV UTF-8.")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        head = text[:_HEAD_BYTES].encode()
        tried = {sep: list(islice(_records(head, sep), HEAD_ROWS)) for sep in ",;\t|"}
        found = {sep: header_row([row for _, row in tried[sep]], wanted) for sep in tried}
        self.separator = max(found, key=lambda sep: found[sep][0])
        if not (records := tried[self.separator][found[self.separator][1] :]):
            raise Error(f"{name} is empty.")
        (_, headers), *self.sample = records
        self.headers = [header.strip() for header in headers]
        check_width(name, max(len(row) for _, row in records))
        self.lines_before = records[0][0].stop - 1
        skipped = sum(map(len, islice(io.BytesIO(head), self.lines_before)))
        self.body = text.encode()[skipped:]
        self.marks = decimal or self._marks()

    def _marks(self) -> str:
        marks = decimal_marks(cell for _, row in self.sample for cell in row)
        return marks.pop() if len(marks) == 1 else ".,"

    def columns(self, numeric: set[int]) -> list[Any]:
        width = max([len(self.headers), *(len(row) for _, row in self.sample)])
        long = {at for _, row in self.sample for at, cell in enumerate(row) if len(cell) > 6}
        types: dict[int, Any] = {at: object if at in long else SHORT_TEXT for at in range(width)}
        columns = None
        # Where semicolons part the cells, 1.234 is too likely a thousand to read unchecked.
        if len(self.marks) == 1 or self.separator != ";" or b"." not in self.body:
            with suppress(ValueError):  # such as 1/3 or 25%, which are read from their text
                columns = self._parse(types | dict.fromkeys(numeric, np.float64))
        columns = columns or self._parse(types)
        if cut := [at for at, cells in enumerate(columns) if _may_be_cut(cells)]:
            for at, cells in zip(
                cut, self._parse(types | dict.fromkeys(cut, object), cut), strict=True
            ):
                columns[at] = cells
        if any(pd.Series(cells).astype(bool).any() for cells in columns[len(self.headers) :]):
            self._refuse_long_row()
        return columns[: len(self.headers)]

    def _parse(self, types: dict[Any, Any], only: list[int] | None = None) -> list[Any]:
        try:
            frame = pd.read_csv(
                io.BytesIO(self.body),
                sep=self.separator,
                names=range(len(types)),
                usecols=only,
                dtype=types,
                decimal=self.marks[0],
                skipinitialspace=True,
                keep_default_na=False,  # NA and None are labels
                na_values={at: [""] for at in types if types[at] is np.float64},
            )
        except pd.errors.ParserError as error:
            self._refuse_long_row()
            raise Error(f"{self.name}: a quotation mark is never closed ({error}).") from error
        return [np.asarray(cells, types[at]) for at, cells in frame.items()]

    def _refuse_long_row(self) -> None:
        for lines, row in _records(self.body, self.separator):
            if any(map(str.strip, row[len(self.headers) :])):
                raise Error(
                    f"{self.name}, line {self.lines_before + lines.start}: {len(row)} cells under "
                    f"{len(self.headers)} headers. Quote any cell that holds {self.separator!r}."
                )

    def place(self, rows: Offsets) -> str:
        wanted = set(np.sort(rows)[:100_000].tolist())
        records = islice(_records(self.body, self.separator), max(wanted) + 1)
        starts = [lines.start for row, (lines, _) in enumerate(records) if row in wanted]
        return runs("line", [self.lines_before + start for start in starts])


def _records(data: bytes, separator: str) -> Iterator[tuple[range, list[str]]]:
    """Each row that pandas would see, with the numbers of its lines."""
    last = ""

    def lines() -> Iterator[str]:
        nonlocal last
        for last in map(bytes.decode, io.BytesIO(data)):  # noqa: UP028
            yield last

    reader, done = csv.reader(lines(), delimiter=separator, skipinitialspace=True), 0
    with suppress(csv.Error):  # a cell too long to be a header or a label
        for row in reader:
            if last.strip(" \t\n".replace(separator, "")):
                yield range(done + 1, reader.line_num + 1), row
            done = reader.line_num


def _may_be_cut(cells: Any) -> bool:
    size = SHORT_TEXT.itemsize
    return cells.dtype == SHORT_TEXT and bool(cells.view(np.uint8)[size - 1 :: size].any())
