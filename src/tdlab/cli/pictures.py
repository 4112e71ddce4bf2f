"""How commands show a result: `--plot FILE`, and a small grid in the terminal."""

import os
import sys
from pathlib import Path
from typing import Any

from tdlab.cli.output import say
from tdlab.core.errors import Error

FORMATS = "png", "svg", "pdf"


def check_plot(path: Path | None) -> None:
    """Refuse now what could not be written after the work."""
    if path is None:
        return
    if path.suffix.lower()[1:] not in FORMATS:
        raise Error(f"Cannot draw {path}: end its name with .png, .svg or .pdf.")
    full = path.expanduser().absolute()
    folder = next(filter(os.path.lexists, full.parents))
    if os.path.isdir(full):  # noqa: PTH112  (Path.is_dir raises on a name that is too long)
        raise Error(f"Cannot write {path}: it is a folder. Give a file's name.")
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise Error(f"Cannot write {path}: {folder} is not a folder that you can write to.")


def write_plot(result: Any, path: Path | None) -> None:
    if path is not None:
        from tdlab.views.plots.choosing import plot
        from tdlab.views.plots.saving import drawn, save

        save(drawn(plot, result), path)


def say_grid(result: Any) -> None:
    from tdlab.views.terminal_grid import grid_lines

    if lines := grid_lines(result, sys.stdout.encoding or "utf-8"):
        say(*lines, "")
