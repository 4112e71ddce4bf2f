"""How commands show a result: `--plot FILE`, and a small grid in the terminal."""

import sys
from pathlib import Path
from typing import Any

from tdlab.cli.output import say
from tdlab.core.errors import Error
from tdlab.core.files import check_writable

FORMATS = "png", "svg", "pdf"


def check_plot(path: Path | None) -> None:
    """Refuse now what could not be written after the work."""
    if path is None:
        return
    if path.suffix.lower()[1:] not in FORMATS:
        raise Error(f"Cannot draw {path}: end its name with .png, .svg or .pdf.")
    check_writable(path)


def write_plot(result: Any, path: Path | None) -> None:
    if path is not None:
        from tdlab.views.plots.choosing import plot
        from tdlab.views.plots.saving import drawn, save

        save(drawn(plot, result), path)


def say_grid(result: Any) -> None:
    from tdlab.views.terminal_grid import grid_lines

    if lines := grid_lines(result, sys.stdout.encoding or "utf-8"):
        say(*lines, "")
