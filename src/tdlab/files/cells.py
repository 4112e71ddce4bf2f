"""What the text in a cell means: a number, a flag or a label."""

import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from tdlab.files.writing import unescaped
from tdlab.mdp.labels import as_integer, tidied

_TRUE = "true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero", "sí"
_FALSE = "false", "f", "no", "n", "falsch", "nein", "faux", "non", "falso", ""
# What people also write in a column of endings.
_ENDED = "✓", "✔", "terminal", "terminated", "ended", "end", "done", "finished", "absorbing"
_GOES_ON = "running", "ongoing", "continue", "continuing", "nonterminal", "non-terminal"
_FLAGS = dict.fromkeys(_TRUE + _ENDED, True) | dict.fromkeys(_FALSE + _GOES_ON, False)
_ZERO_OR_ONE = re.compile(r"\+?([01])([.,]0+)?(e[-+]?0+)?")  # also as numpy.savetxt writes them
_MISSING = re.compile(r"na|n/a|<na>|nan|nat|none|null|-|\?|#[a-z/0]+[!?]?")

_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％／", "0123456789.,-+%/")
_SYMBOLS = str.maketrans({"−": "-", "–": "-", "∞": "inf"} | dict.fromkeys("$€£¥")) | _FULL_WIDTH
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand, or about one
_NUMBER = {  # by its decimal mark
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}'’\s]\d{{3}})+)(\{mark}\d*)?(e[-+]?\d+)?", re.IGNORECASE
    )
    for mark, group in (".,", ",.")
}
_LIKE_A_NUMBER = re.compile(r"[-+]?[\d.]*\d(e[-+]?\d+)?", re.IGNORECASE)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def decimal_marks(cells: Iterable[str]) -> str:
    """The decimal mark that these cells show, as 0,25 does and 1,234 does not; or else both."""
    marks = set()
    for cell in cells:
        text = _without_symbols(cell).removesuffix("%").strip()
        fits = [mark for mark, number in _NUMBER.items() if mark in text and number.fullmatch(text)]
        if len(fits) == 1 and re.search(r"\d", text) and not _AMBIGUOUS.fullmatch(text):
            marks.add(fits[0])
    return marks.pop() if len(marks) == 1 else ".,"


def number(cell: Any, marks: str, *, strict: bool = False) -> float:
    """A cell such as 0.25, 0,25, 25%, 1/4 or $1,200.

    `marks` are the decimal marks that an ambiguous number may have or, if `strict`, that any may.
    A ValueError's message completes the sentence "The reward 'abc' ...".
    """
    if isinstance(cell, Real | Decimal):
        return float(cell)
    text = _without_symbols(str(cell))
    if text.endswith("%"):
        return _plain_number(text[:-1], marks, strict) / 100
    above, slash, below = text.partition("/")
    if slash and (divisor := _plain_number(below, marks, strict)):
        return _plain_number(above, marks, strict) / divisor
    return _plain_number(text, marks, strict)


def is_number(cell: Any) -> bool:
    try:
        number(cell, ".")
    except ValueError:
        return False
    return True


def _without_symbols(text: str) -> str:
    text = unescaped(text.strip()).translate(_SYMBOLS).strip()
    if text[:1] + text[-1:] == "()":  # accounts write -20 as (20), or as 20-
        return f"-{text[1:-1].strip()}"
    return f"-{text[:-1]}" if text.endswith("-") else text


def _plain_number(text: str, marks: str, strict: bool) -> float:
    text = text.strip()
    if text.lstrip("+-").lower() in ("inf", "infinity", "nan") and text[1] not in "+-":
        return float(text)
    ambiguous = _AMBIGUOUS.fullmatch(text)
    if ambiguous and len(marks) > 1:
        raise ValueError(
            "may have a decimal mark or a thousands mark. "
            "Say which mark is the decimal one with --decimal (decimal= in Python)"
        )
    for mark in marks if ambiguous or strict else ".,":
        if _NUMBER[mark].fullmatch(text) and re.match(r"[-+]?[.,]?\d", text):
            return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
    raise ValueError(f"is not a number{f' with the decimal mark {marks!r}' if strict else ''}")


def flag(cell: Any) -> bool:
    if (meaning := _flag_or_none(cell)) is None:
        raise ValueError("is neither true nor false")
    return meaning


def is_true(cell: Any) -> bool:
    return _flag_or_none(cell) is True


def may_be_flag(cell: Any) -> bool:
    """Whether this is true, false, or one of the usual marks for a missing value."""
    return _flag_or_none(cell) is not None or bool(_MISSING.fullmatch(str(cell).strip().lower()))


def _flag_or_none(cell: Any) -> bool | None:
    text = str(cell).strip().casefold()
    return digit[1] == "1" if (digit := _ZERO_OR_ONE.fullmatch(text)) else _FLAGS.get(text)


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
        text = tidied(unescaped(cell.strip()))
        return text.translate(_FULL_WIDTH) if text.isdecimal() else text or None
    return cell.item() if isinstance(cell, np.generic) else cell


def _integer_if_plain(cell: Any) -> Any:
    integer = None if isinstance(cell, bool) else as_integer(cell)
    return cell if integer is None else integer
