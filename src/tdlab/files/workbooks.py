"""A table from a sheet of an xlsx, xls or ods workbook."""

import zipfile
from datetime import date, datetime, time
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.files import workbook_xml
from tdlab.files.headers import Wanted, header_row
from tdlab.files.reading import MOST_BYTES, File
from tdlab.files.sources import HEAD_ROWS, FrameSource

_NO_VALUE = (
    "is a formula with no stored value. Open the workbook in a spreadsheet program and save it"
)


def is_workbook(file: File) -> bool:
    with file.binary() as data:
        return data.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx or ods, and xls


class WorkbookSource(FrameSource):
    """The sheet that has the table. A merged cell counts for every row that it covers."""

    def __init__(self, file: File, wanted: Wanted, sheet: str | None) -> None:
        try:
            with file.binary() as data:
                self._read(file.name, data, wanted, sheet)
        except (CalamineError, zipfile.BadZipFile, ParseError, ValueError, KeyError) as error:
            raise Error(f"Cannot read {file.name} as a spreadsheet: {error}.") from error

    def _read(self, name: str, data: Any, wanted: Wanted, sheet: str | None) -> None:
        archive = zipfile.ZipFile(data) if zipfile.is_zipfile(data) else None
        if archive and sum(part.file_size for part in archive.infolist()) > MOST_BYTES:
            raise Error(f"Cannot read {name}: it unpacks to over 8 GiB.")
        data.seek(0)
        book = CalamineWorkbook.from_filelike(data)
        titles = [it.name for it in book.sheets_metadata if it.typ == SheetTypeEnum.WorkSheet]
        candidates = titles if sheet is None else [checks.one_of("sheet", sheet, titles)]
        is_ods = archive is not None and "content.xml" in archive.namelist()
        sheets = {it: book.get_sheet_by_name(it, load_merged_cells=not is_ods) for it in candidates}
        title, header = _find_table(name, sheets, wanted)

        rows: list[list[Any]] = sheets[title].to_python(skip_empty_area=False, preserve_errors=True)
        faults: dict[tuple[int, int], str] = {}
        if archive is not None and is_ods:
            merged, formulas = workbook_xml.scan_ods(archive, title)
        else:
            merged = sheets[title].merged_cell_ranges
            formulas = workbook_xml.scan_xlsx(archive, title) if archive else []
        cells = np.array([list(map(_plain_cell, row)) for row in rows], object)
        cells = _extended(cells, [*formulas, *(end for _, end in merged)])
        for row, line in enumerate(rows):
            for column in (at for at, cell in enumerate(line) if isinstance(cell, CellError)):
                faults[row, column] = f"is the error {cells[row, column]}. Correct the cell"
        faults |= dict.fromkeys(formulas, _NO_VALUE)
        for (top, left), (bottom, right) in merged:
            if top > header:
                cells[top : bottom + 1, left : right + 1] = cells[top, left]

        super().__init__(pd.DataFrame(cells[header + 1 :], columns=cells[header], dtype=object))
        self.name = f"{name}, sheet {title!r}" if len(titles) > 1 else name
        self.first_row = header + 2
        self.unreadable = {  # the first of each column
            column: (row - header - 1, reason)
            for (row, column), reason in sorted(faults.items(), reverse=True)
            if row > header
        }


def _find_table(name: str, sheets: dict[str, Any], wanted: Wanted) -> tuple[str, int]:
    """The sheet whose headers fit best, and the row that holds them."""
    heads = {it: sheets[it].to_python(skip_empty_area=False, nrows=HEAD_ROWS) for it in sheets}
    found = {title: header_row(head[:HEAD_ROWS], wanted) for title, head in heads.items() if head}
    if not found:
        raise Error(f"{name} is empty.")
    best = max(score for score, _ in found.values())
    title, *rivals = (title for title, (score, _) in found.items() if score == best)
    if rivals:
        raise Error(
            f"{name} has tables in the sheets {title!r} and {rivals[0]!r}. Choose one with "
            "--sheet (sheet= in Python) or, for a policy, save it in a file of its own."
        )
    return title, found[title][1]


def _plain_cell(cell: Any) -> Any:
    """A workbook stores every number as a float, and a date at midnight without its time."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    if isinstance(cell, CellError):
        return cell.value
    return datetime.combine(cell, time()) if type(cell) is date else cell


def _extended(cells: NDArray[Any], places: list[tuple[int, int]]) -> NDArray[Any]:
    """The cells, with blank rows added as far as these places."""
    missing = max((row + 1 - len(cells) for row, _ in places), default=0)
    return np.pad(cells, [(0, max(missing, 0)), (0, 0)], constant_values="")
