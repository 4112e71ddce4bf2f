"""The files that commands write. A bad name is refused before the work, so that none is lost."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tdlab.base import atomic
from tdlab.base.errors import Error

if TYPE_CHECKING:
    import pandas as pd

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
    """Each output must be writable, and may replace neither an input nor another output.

    An input is as the user gave it: a path, a built-in's name, file.py:name, or a list of these.
    """
    from tdlab.problems.builtin.catalogue import names_a_builtin

    given = [str(path) for path in inputs if path]
    names = {*given, *(part.strip() for text in given for part in text.split(","))}
    files = [re.sub(r"(?<=\.py):\w+$", "", name) for name in names if not names_a_builtin(name)]
    atomic.check_outputs(*outputs, inputs=files)


def write_tables(
    result: "Estimates", out: Path | None, out_q: Path | None, *, every_action: bool = False
) -> None:
    """Write --out and --out-q. `out` has each state's likeliest action or, if asked, all."""
    from tdlab.files.writing import write_csv

    if out is not None:
        write_csv(_with_every_action(result) if every_action else result.table(), out)
    if out_q is not None:
        write_csv(result.q_table(), out_q)


def _with_every_action(result: "Estimates") -> "pd.DataFrame":
    """The result's table. If the policy mixes actions, it has a row and a probability for each."""
    import numpy as np

    table, pairs, weights = result.table(), result.pairs, result.policy.weights
    if not (pairs.total(weights > 0) > 1).any():
        return table
    listed = getattr(result.policy, "seen", slice(None))  # a fit lists only the states in its log
    counts = pairs.total(weights > 0).astype(int)[listed]
    states = np.arange(len(table)).repeat(np.maximum(counts, 1))  # one with no action keeps its row
    table, acts = table.iloc[states].reset_index(drop=True), counts[states] > 0
    first = len(pairs.states.columns)
    actions = pairs.actions.to_columns(pairs.action[weights > 0])
    for at, labels in enumerate(actions.values(), first):
        column = np.full(len(table), None)
        column[acts] = labels
        table.isetitem(at, column)
    probability = np.full(len(table), np.nan)
    probability[acts] = weights[weights > 0]
    table.insert(first + len(actions), "probability", probability, allow_duplicates=True)
    return table


def write_plot(result: "Estimates", path: Path | None) -> None:
    if path is not None:
        from tdlab.views.plots.choosing import plot
        from tdlab.views.plots.saving import drawn, save

        save(drawn(plot, result), path)
