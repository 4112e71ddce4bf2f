"""From coded columns to labels, and to each row's position among them."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base.arrays import Indices
from tdlab.files import cells
from tdlab.files.coding import CodedColumn, example_rows, factorize, ranked
from tdlab.mdp.labels import ordered_labels

Labelled = tuple[Sequence[Hashable], list[Indices]]  # the labels, and each column's positions

# An integer that a program wrote as a float: 3.0 by pandas, 3.000000 by printf's %f, and
# 3.000000000000000000e+00 by numpy.savetxt. A person's 3.00 may be a price, and stays as typed.
_PRINTED_FLOAT = re.compile(r"-?((0|[1-9][0-9]{0,14})\.(0|0{6,})|[0-9]\.[0-9]{6,}e\+(0\d|1[0-4]))")


def shared_labels(columns: list[CodedColumn]) -> Labelled:
    """One set of labels for related columns, such as the state and the next state."""
    values = [column.cells for column in columns]
    integers = [whole for whole in map(_as_integers, values) if whole is not None]
    names: Sequence[Hashable]
    if len(integers) == len(values):
        position, unique = ranked(np.concatenate(integers))
        consecutive = len(unique) and int(unique[-1]) - int(unique[0]) == len(unique) - 1
        names = range(unique[0], int(unique[-1]) + 1) if consecutive else tuple(unique.tolist())
    else:
        cell, unique = factorize(np.concatenate(values, dtype=object))
        found = np.fromiter(cells.labels(unique.tolist()), object)
        label, unique = factorize(found)  # a blank, which is None, gets -1
        labels, rank = ordered_labels(unique.tolist(), "label")
        names, position = labels.names, np.append(rank, -1)[label][cell]
    parts = np.split(position, np.cumsum(list(map(len, values)))[:-1])
    return names, [
        col.per_row(part, -1, np.int32) for col, part in zip(columns, parts, strict=True)
    ]


def _as_integers(values: NDArray[Any]) -> NDArray[Any] | None:
    """The cells as integers, if all are. pandas writes 1.0, 2.0, ... in a column with a gap."""
    if values.dtype.kind == "i":
        return values
    if all(isinstance(cell, str) and _PRINTED_FLOAT.fullmatch(cell) for cell in values):
        floats = values.astype(float)
        return floats.astype(np.int64) if (floats % 1 == 0).all() else None
    return None


def combined(parts: list[Labelled]) -> Labelled:
    """Labels that span several columns, as tuples. A blank in any column makes a row blank."""
    if len(parts) == 1:
        return parts[0]
    positions = [np.concatenate(rows) for _, rows in parts]
    filled = np.logical_and.reduce([rows >= 0 for rows in positions])
    positions = positions if filled.all() else [rows[filled] for rows in positions]
    joint: NDArray[Any] = positions[0]
    for (names, _), rows in zip(parts[1:], positions[1:], strict=True):
        joint, distinct = ranked(joint * np.int64(len(names)) + rows)
    example = example_rows(joint, len(distinct))
    tuples = (
        map(names.__getitem__, rows[example].tolist())
        for (names, _), rows in zip(parts, positions, strict=True)
    )
    result = np.full(len(filled), -1, np.int32)
    result[filled] = joint
    return tuple(zip(*tuples, strict=True)), np.split(result, len(parts[0][1]))
