"""Puts a log's columns of measured numbers into bins."""

from contextlib import suppress
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Indices
from tdlab.files import cells
from tdlab.files.coding import CodedColumn, ranked
from tdlab.files.labelling import Labelled, combined, shared_labels
from tdlab.files.table import InputTable
from tdlab.mdp.binned import BinnedAxis, BinnedLabels
from tdlab.mdp.bins import Bins, Dimension, binned_axis


def binned_states(
    table: InputTable, roles: tuple[str, ...], bins: Bins
) -> tuple[BinnedLabels, list[Indices]]:
    """As `table.labels`, for the state and any next state, which share their bins."""
    groups = table.column_groups(*roles)
    columns = [name for name, _ in groups]
    axes: list[BinnedAxis | None] = []
    parts: list[Labelled] = []
    for (name, group), entry in zip(groups, bins.entries(columns), strict=True):
        if entry[0] is None:
            axes.append(None)
            parts.append(shared_labels(group))
            continue
        numbers = [_numbers(table, name, column) for column in group]
        table.refuse_blanks("state", np.isnan(numbers[0]))
        low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
        whole = all(column.cells.dtype.kind == "i" for column in group)
        axes.append(axis := binned_axis(Dimension(name, low, high, whole), *entry))
        parts.append(_labelled(axis, np.array(numbers)))
    names, positions = combined(parts)
    return BinnedLabels(names, axes, columns if len(columns) > 1 else ["state"]), positions


def _labelled(axis: BinnedAxis, numbers: Floats) -> Labelled:
    """The centres of the bins that hold some of the numbers, and the position of each number."""
    filled, positions = ~np.isnan(numbers), np.full(numbers.shape, -1, np.int32)
    positions[filled], used = ranked(np.searchsorted(axis.edges, numbers[filled], side="right"))
    return tuple(axis.centres[at] for at in used), list(positions)


def _numbers(table: InputTable, name: str, column: CodedColumn) -> Floats:
    """Each row's number, or NaN for a blank."""
    values, marks = None, table.decimal_marks
    if marks == "." or not any(isinstance(cell, str) for cell in column.cells):
        with suppress(TypeError, ValueError):  # plain numbers need no closer look
            values = column.cells.astype(float)
    if values is None:
        values = np.array([_number(cell, marks) for cell in column.cells.tolist()])
    for code in np.flatnonzero(~np.isfinite(values)).tolist():
        if not cells.is_blank(cell := column.cells[code]):
            fault = f"{name} is {cell!r:.40}, and bins need a finite number"
            hint = ". If it is one, give its decimal mark with --decimal (decimal= in Python)"
            row = int(np.argmax(column.codes == code))
            raise table.error(
                row, fault + (hint if cells.is_number(cell) and len(marks) > 1 else "")
            )
    return column.per_row(values, np.nan, float)


def _number(cell: Any, marks: str) -> float:
    try:
        return np.nan if cells.is_blank(cell) else cells.number(cell, marks)
    except ValueError:
        return np.nan
