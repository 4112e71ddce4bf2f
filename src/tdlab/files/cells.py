"""What the text in a cell means: a number, a flag or a label."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from tdlab.files.writing import unguarded
from tdlab.mdp.labels import as_integer, tidied

_TRUE = "true", "t", "yes", "y", "1", "1.0", "1,0", "wahr", "vrai", "verdadero"
_FALSE = "false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux", "falso", ""
_FLAGS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)

_TIDY = str.maketrans("−–", "--", "$€£¥")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand, or about one
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}'’\s]\d{{3}})+)(\{mark}\d*)?(e[-+]?\d+)?", re.IGNORECASE
    )
    for mark, group in (".,", ",.")
}
_LIKE_A_NUMBER = re.compile(r"[-+]?[\d.]*\d(e[-+]?\d+)?", re.IGNORECASE)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks of those cells that are numbers with one mark and not with the other."""
    marks = set()
    for cell in cells:
        text = _bare(cell).removesuffix("%").strip()
        fits = [mark for mark, number in _NUMBER.items() if mark in text and number.fullmatch(text)]
        if len(fits) == 1 and re.search(r"\d", text) and not _EITHER_WAY.fullmatch(text):
            marks.add(fits[0])
    return marks


def number(cell: Any, marks: str) -> float:
    """A cell such as 0.25, 0,25, 25%, 1/4 or $1,200. `marks` are the possible decimal marks.

    A ValueError's message completes the sentence "The reward 'abc' ...".
    """
    if isinstance(cell, Real):
        return float(cell)
    text = _bare(str(cell))
    if text.endswith("%"):
        return _plain(text[:-1], marks) / 100
    above, slash, below = text.partition("/")
    if slash and (divisor := _plain(below, marks)):
        return _plain(above, marks) / divisor
    return _plain(text, marks)


def _bare(text: str) -> str:
    text = unguarded(text.strip()).translate(_TIDY).strip()
    return f"-{text[1:-1].strip()}" if text[:1] + text[-1:] == "()" else text  # as accountants do


def _plain(text: str, marks: str) -> float:
    text = text.strip()
    if text.lstrip("+-").lower() in ("inf", "infinity", "nan") and text[1] not in "+-":
        return float(text)
    if not _EITHER_WAY.fullmatch(text):
        marks = ".,"
    elif len(marks) > 1:
        raise ValueError(
            "may have a decimal mark or a thousands mark. "
            "Say which mark is the decimal one with --decimal (decimal= in Python)"
        )
    for mark in marks:
        if _NUMBER[mark].fullmatch(text) and re.match(r"[-+]?[.,]?\d", text):
            return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
    raise ValueError("is not a number")


def flag(cell: Any) -> bool:
    if (meaning := _FLAGS.get(str(cell).strip().casefold())) is None:
        raise ValueError("is neither true nor false")
    return meaning


def labels(cells: list[Any]) -> list[Any]:
    """The labels that some distinct cells stand for; None for a blank.

    Plain integers become integers, unless another number, such as 007 or 1.5, is among the labels.
    """
    found = list(map(_label, cells))
    numerals = (cell for cell in found if isinstance(cell, str) and _LIKE_A_NUMBER.fullmatch(cell))
    if any(as_integer(numeral) is None for numeral in numerals):
        return [str(cell) if type(cell) in (int, float) else cell for cell in found]
    return list(map(_integer_if_plain, found))


def _label(cell: Any) -> Any:
    if isinstance(cell, str):
        return tidied(unguarded(cell.strip())) or None
    return cell.item() if isinstance(cell, np.generic) else cell


def _integer_if_plain(cell: Any) -> Any:
    integer = None if isinstance(cell, bool) else as_integer(cell)
    return cell if integer is None else integer
