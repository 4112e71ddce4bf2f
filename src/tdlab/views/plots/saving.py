"""Pictures as files. These figures never meet pyplot, so they need no display."""

import os
import warnings
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from tdlab.base.atomic import atomic

_DOTS_PER_INCH = 130


def drawn(plot: Callable[[Any, Figure], object], result: Any) -> Figure:
    figure = Figure()
    plot(result, figure)
    return figure


def encoded(figure: Figure, form: str) -> bytes:
    """An SVG keeps text as text, so its viewer finds the letters that Matplotlib's font lacks."""
    buffer = BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        if form == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=form, dpi=_DOTS_PER_INCH, bbox_inches="tight")
    return buffer.getvalue()


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """The file appears whole or not at all. Its suffix decides the format."""
    with atomic(path) as temporary:
        temporary.write_bytes(encoded(figure, Path(path).suffix.lower()[1:]))
