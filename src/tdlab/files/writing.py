"""CSV files that a spreadsheet opens safely."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import TYPE_CHECKING, Any

from tdlab.base.atomic import atomic
from tdlab.mdp.labels import as_text

if TYPE_CHECKING:
    from pandas import DataFrame

# An apostrophe in front makes a spreadsheet keep a cell as text. A cell that already looks
# escaped gets another, so that reading can always take exactly one off.
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def write_csv(frame: "DataFrame", path: str | os.PathLike[str]) -> None:
    """Write the columns, without the index. The file appears whole or not at all."""
    with csv_in_pieces(path) as write:
        write(frame)


@contextmanager
def csv_in_pieces(path: str | os.PathLike[str]) -> Iterator[Callable[["DataFrame"], None]]:
    """A function that appends rows to the file, for a table too long to hold at once."""
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:

        def write(frame: "DataFrame") -> None:
            safe, is_ascii = _escaped_frame(frame)
            first = file.tell() == 0
            # Excel needs the byte-order mark to see UTF-8; in ASCII it only troubles other readers.
            file.write("\ufeff" if first and not is_ascii else "")
            safe.to_csv(file, index=False, header=first, lineterminator="\r\n")

        yield write


def _escaped_frame(frame: "DataFrame") -> tuple["DataFrame", bool]:
    """The table with its text escaped, and whether that text is all ASCII."""
    import numpy as np
    import pandas as pd

    safe = frame.set_axis([_escaped(name) for name in frame.columns], axis="columns")
    texts = list(map(str, safe.columns))
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            codes, distinct = pd.factorize(column)
            cells = [*map(_escaped, distinct), ""]  # a missing value has the code -1
            safe.isetitem(position, np.array(cells, object)[codes])
            texts += cells
    return safe, all(map(str.isascii, texts))


def _escaped(cell: Any) -> str:
    text = as_text(cell)
    is_number = isinstance(cell, Real) or _NEGATIVE_NUMBER.fullmatch(text)
    return f"'{text}" if _FORMULA.match(text) and not is_number else text


def unescaped(text: str) -> str:
    """A cell as it was before `write_csv` escaped it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
