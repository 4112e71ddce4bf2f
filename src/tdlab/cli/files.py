"""The files that commands write. A bad name is refused before the work, so that none is lost."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tdlab.base import atomic
from tdlab.base.errors import Error

if TYPE_CHECKING:
    from tdlab.mdp.estimates import Estimates

PICTURE_FORMATS = "png", "svg", "pdf"


def picture_path(path: Path | None) -> Path | None:
    if path and path.suffix.lower()[1:] not in PICTURE_FORMATS:
        raise Error(f"Cannot draw {path}: end its name with .png, .svg or .pdf.")
    return path


def csv_path(path: Path | None) -> Path | None:
    if path and path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise Error(f"Cannot write a workbook, {path}. End its name with .csv, which Excel opens.")
    return path


def check_outputs(inputs: Iterable[str | Path | None], *outputs: Path | None) -> None:
    """Each output must be writable, and may replace neither an input nor another output."""
    from tdlab.problems.builtin.catalogue import names_a_builtin

    files = [path for path in inputs if path and not names_a_builtin(str(path))]
    atomic.check_outputs(*outputs, inputs=files)


def write_tables(result: "Estimates", out: Path | None, out_q: Path | None) -> None:
    from tdlab.files.writing import write_csv

    for path, table in (out, result.table), (out_q, result.q_table):
        if path is not None:
            write_csv(table(), path)


def write_plot(result: "Estimates", path: Path | None) -> None:
    if path is not None:
        from tdlab.views.plots.choosing import plot
        from tdlab.views.plots.saving import drawn, save

        save(drawn(plot, result), path)
