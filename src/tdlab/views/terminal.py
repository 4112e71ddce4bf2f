"""Plain, safe output for a terminal."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console
    from rich.table import Table

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
MOST_ROWS = 40
_UNFOLDED_WIDTH = 1_000


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup or emoji codes, so that labels stay text.

    In a file or a pipe, a table's row is never folded.
    """
    from rich.console import Console

    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = _UNFOLDED_WIDTH
    return screen


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that it cannot steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))


def number(value: Any, digits: int = 7) -> str:
    """A cell: a number to so many digits, a dash for nothing, or any label as text."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    return f"{value:.{digits}g}" if isinstance(value, float) else printable(value)


def table(header: Sequence[object], rows: Iterable[Sequence[Any]], digits: int = 7) -> "Table":
    """Columns of floats are aligned to the right."""
    from rich import box
    from rich.table import Table

    rows = list(rows)
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, name in enumerate(header):
        numeric = any(isinstance(row[at], float) for row in rows)
        result.add_column(printable(name), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        result.add_row(*(number(cell, digits) for cell in row))
    return result


def frame_table(frame: "pd.DataFrame", digits: int = 7, most: int = MOST_ROWS) -> "Table":
    """The first rows of a DataFrame."""
    result = table(list(frame.columns), frame.head(most).itertuples(index=False), digits)
    if len(frame) > most:
        result.caption = f"and {len(frame) - most:,} more rows"
    return result
