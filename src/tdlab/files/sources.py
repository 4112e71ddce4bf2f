"""From a file or a DataFrame to a header and columns of raw cells."""

import zipfile
from collections.abc import Collection, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from tdlab.base import checks
from tdlab.base.arrays import Offsets
from tdlab.base.errors import Error
from tdlab.files.headers import Wanted, header_row
from tdlab.files.reading import MOST_BYTES, File

HEAD_ROWS = 100  # a header is looked for among these


class Source(Protocol):
    name: str
    headers: list[str]
    marks: str  # those that may be the decimal mark in a number such as 1.234

    def columns(self, used: Collection[int], numeric: Collection[int]) -> dict[int, Any]:
        """The cells of the `used` columns, as arrays. The `numeric` ones may be parsed already."""

    def place(self, rows: Offsets) -> str:
        """Where these rows are, as the user counts: "lines 4-5"."""


def numbered(word: str, numbers: Sequence[int]) -> str:
    """Such as "line 4" or "lines 4-5, 9", cut short if there are many."""
    ordered = np.unique(numbers)
    parts = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1)[:6] + 1)
    shown = [f"{part[0]}-{part[-1]}" if len(part) > 1 else f"{part[0]}" for part in parts[:6]]
    return f"{word}{'s' * (len(ordered) > 1)} {', '.join(shown + ['...'] * (len(parts) > 6))}"


class Frame:
    """A DataFrame. Its rows are counted from 0, as by `iloc`."""

    name, marks = "DataFrame", ".,"
    first_row = 0

    def __init__(self, frame: pd.DataFrame) -> None:
        named = [name for name in frame.index.names if name is not None and name not in frame]
        self.frame = frame.reset_index(named) if named else frame
        self.headers = [str(header).strip() for header in self.frame.columns]

    def columns(self, used: Collection[int], numeric: Collection[int]) -> dict[int, Any]:
        columns = {at: self.frame.iloc[:, at] for at in used}
        return {
            at: cells.to_numpy()
            if cells.dtype.kind in "biuf" and not cells.hasnans
            else cells.array
            for at, cells in columns.items()
        }

    def place(self, rows: Offsets) -> str:
        return numbered("row", (rows + self.first_row).tolist())


class Workbook(Frame):
    """The sheet of a spreadsheet that has the table."""

    def __init__(self, file: File, wanted: Wanted, sheet: str | None) -> None:
        name, sheets = file.name, _sheets(file)
        several = len(sheets) > 1
        if sheet is not None:
            sheets = {sheet: sheets[checks.one_of("sheet", sheet, sheets)]}
        heads = {title: cells[:HEAD_ROWS].to_numpy().tolist() for title, cells in sheets.items()}
        found = {title: header_row(head, wanted) for title, head in heads.items() if head}
        if not found:
            raise Error(f"{name} is empty.")
        best = max(score for score, _ in found.values())
        title, *rivals = (title for title, (score, _) in found.items() if score == best)
        if rivals:
            raise Error(
                f"{name} has tables in the sheets {title!r} and {rivals[0]!r}. "
                "Choose one with --sheet (sheet= in Python)."
            )
        row = found[title][1]
        super().__init__(sheets[title][row + 1 :].set_axis(heads[title][row], axis="columns"))
        self.name = f"{name}, sheet {title!r}" if several else name
        self.first_row = row + 2


def is_workbook(file: File) -> bool:
    with file.binary() as data:
        return data.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx or ods, and xls


def _sheets(file: File) -> dict[str, pd.DataFrame]:
    try:
        with file.binary() as data:
            parts = zipfile.ZipFile(data).infolist() if zipfile.is_zipfile(data) else []
            if sum(part.file_size for part in parts) > MOST_BYTES:
                raise Error(f"Cannot read {file.name}: it unpacks to over 8 GiB.")
            data.seek(0)
            return pd.read_excel(
                data, None, header=None, dtype=object, na_filter=False, engine="calamine"
            )
    except (CalamineError, zipfile.BadZipFile, ValueError) as error:
        raise Error(f"Cannot read {file.name} as a spreadsheet: {error}.") from error
