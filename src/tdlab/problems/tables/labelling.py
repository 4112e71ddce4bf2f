"""From columns of cells to labels, and to each row's position among them."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.core.arrays import Indices, Offsets
from tdlab.core.labels import compact, ordered_labels
from tdlab.problems.tables import cells

Labelled = tuple[Sequence[Hashable], list[Indices]]  # the labels, and each column's positions


def distinct(column: Any) -> tuple[Offsets, NDArray[Any]]:
    """Each row's position among the distinct cells, or -1 if it is missing, and those cells.

    They are an array of integers if that is exactly what they spell.
    """
    if column.dtype.kind != "S":
        codes, values = pd.factorize(column)
        return codes, np.asarray(values, None if column.dtype.kind in "iu" else object)
    codes, values = pd.factorize(column.view(np.uint64))
    texts = values.view(column.dtype)
    if len(blank := np.flatnonzero(texts == b"")):
        codes = np.insert(np.arange(len(texts) - 1), blank, -1)[codes]
        texts = np.delete(texts, blank)
    with suppress(ValueError):
        if ((integers := texts.astype(np.int64)).astype(texts.dtype) == texts).all():
            return codes, integers
    return codes, np.array([text.decode() for text in texts.tolist()], object)


def shared_labels(columns: list[Any]) -> Labelled:
    """One set of labels for related columns, such as the state and the next state."""
    codes, values = zip(*map(distinct, columns), strict=True)
    names: Sequence[Hashable]
    if all(part.dtype.kind == "i" for part in values):
        integers, position = np.unique(np.concatenate(values), return_inverse=True)
        names = compact(integers.tolist())
    else:
        found = [
            label for part in cells.labels([part.tolist() for part in values]) for label in part
        ]
        seen = dict.fromkeys(found)
        seen.pop(None, None)
        labels, _ = ordered_labels(list(seen), "label")
        names = labels.names
        at = dict(zip(names, range(len(names)), strict=True))
        position = np.array([at.get(label, -1) for label in found], np.int64)
    ends = np.cumsum(list(map(len, values)))[:-1]
    lookups = [np.append(part, -1).astype(np.int32) for part in np.split(position, ends)]
    return names, [lookup[rows] for lookup, rows in zip(lookups, codes, strict=True)]


def combined(parts: list[Labelled]) -> Labelled:
    """Labels that span several columns, as tuples. A blank in any column makes a row blank."""
    if len(parts) == 1:
        return parts[0]
    positions = [np.concatenate(rows) for _, rows in parts]
    filled = np.logical_and.reduce([rows >= 0 for rows in positions])
    positions = positions if filled.all() else [rows[filled] for rows in positions]
    joint: NDArray[Any] = positions[0]
    for (names, _), rows in zip(parts[1:], positions[1:], strict=True):
        joint, values = pd.factorize(
            joint.astype(np.int64, copy=False) * len(names) + rows, sort=True
        )
    example = np.empty(len(values), np.int64)  # a row that has each label
    example[joint] = np.arange(len(joint))
    tuples = (
        map(names.__getitem__, rows[example].tolist())
        for (names, _), rows in zip(parts, positions, strict=True)
    )
    result = np.full(len(filled), -1, np.int32)
    result[filled] = joint
    return tuple(zip(*tuples, strict=True)), np.split(result, len(parts[0][1]))
