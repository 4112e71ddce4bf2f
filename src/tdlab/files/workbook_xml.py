"""What calamine does not report about a sheet, and would pass on as blank cells.

These are formulas that no spreadsheet program has calculated, and the merged cells of an ods file.
A place is (row, column), from 0.
"""

import posixpath
import re
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

CellPlace = tuple[int, int]
CellRange = tuple[CellPlace, CellPlace]  # the first cell and the last


def scan_xlsx(archive: ZipFile, title: str) -> list[CellPlace]:
    """The formulas that have no stored value."""
    if "xl/workbook.xml" not in archive.namelist():  # xlsb, which only Excel writes
        return []
    book = fromstring(archive.read("xl/workbook.xml"))
    text = archive.read(_sheet_path(archive, book, title))
    if not re.search(rb"[<:]f[ />]", text):  # spares most sheets a slow parse
        return []
    # A library that cannot calculate stores 0, and asks the next reader to calculate everything.
    stale = any(it.get("fullCalcOnLoad") in ("1", "true") for it in book.iterfind("{*}calcPr"))
    places, row = [], -1
    for line in fromstring(text).iterfind("{*}sheetData/{*}row"):
        row, column = int(line.get("r", row + 2)) - 1, -1
        for cell in line:
            column = _column_number(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            value = cell.findtext("{*}v")
            missing = value is None or (value == "" and cell.get("t") != "str")
            if cell.find("{*}f") is not None and (missing or (stale and value in ("", "0"))):
                places.append((row, column))
    return places


def scan_ods(archive: ZipFile, title: str) -> tuple[list[CellRange], list[CellPlace]]:
    """The merged cells, and the formulas that have no stored value."""
    text = archive.read("content.xml")
    merged: list[CellRange] = []
    formulas: list[CellPlace] = []
    if not re.search(rb"-spanned=|:formula=", text):
        return merged, formulas
    tables = fromstring(text).iterfind(".//{*}table")
    sheet = next(table for table in tables if _attributes(table)["name"] == title)
    row = 0
    for line in sheet.iterfind(".//{*}table-row"):
        column = 0
        for cell in line:
            own = _attributes(cell)
            high, wide = (int(own.get(f"number-{it}-spanned", 1)) for it in ("rows", "columns"))
            if high * wide > 1:
                merged.append(((row, column), (row + high - 1, column + wide - 1)))
            if "formula" in own and "value-type" not in own and not len(cell):
                formulas.append((row, column))
            column += int(own.get("number-columns-repeated", 1))
        row += int(_attributes(line).get("number-rows-repeated", 1))
    return merged, formulas


def _sheet_path(archive: ZipFile, book: Element, title: str) -> str:
    sheets = {it.get("name"): _attributes(it)["id"] for it in book.iterfind("{*}sheets/{*}sheet")}
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    return posixpath.normpath(posixpath.join("/xl", targets[sheets[title]])).lstrip("/")


def _attributes(element: Element) -> dict[str, str]:
    """Without their namespaces."""
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def _column_number(reference: str) -> int:
    """From a reference such as AB12."""
    letters = reference.rstrip("0123456789")
    return sum((ord(it) - ord("A") + 1) * 26**at for at, it in enumerate(reversed(letters))) - 1
