"""Assigning to many items of an array at once, where Numba's way is missing or slow to compile."""

import operator
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload

from tdlab.jit.backend.arrays import compiled_by_type
from tdlab.jit.backend.conversions import SCALARS


def is_array_to_view(target: Any, index: Any, value: Any) -> bool:
    """Whether an array is assigned to a part of another that numbers and slices pick out."""
    indices: Any = index if isinstance(index, types.BaseTuple) else [index]
    basic = all(isinstance(it, types.Integer | types.SliceType) for it in indices)
    return basic and isinstance(target, types.Array) and isinstance(value, types.Array)


def assign_vector(target: Any, source: Any) -> None:
    """`target[:] = source`. Numba's own takes over a second to compile, for its error's text."""
    count = len(target)
    if len(source) != count:
        if len(source) != 1:
            raise ValueError("the two sides of the assignment differ in length")
        value = source[0]
        for at in range(count):
            target[at] = value
    elif _can_copy_forwards(target, source):
        for at in range(count):
            target[at] = source[at]
    else:
        kept = np.empty(count, source.dtype)
        for at in range(count):
            kept[at] = source[at]
        for at in range(count):
            target[at] = kept[at]


def assign_matrix(target: Any, source: Any) -> None:
    rows, columns = source.shape
    if rows not in (1, target.shape[0]) or columns not in (1, target.shape[1]):
        raise ValueError("the two sides of the assignment differ in shape")
    kept = np.empty((rows, columns), source.dtype)  # since the two may overlap
    for row in range(rows):
        for column in range(columns):
            kept[row, column] = source[row, column]
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            target[row, column] = kept[row if rows > 1 else 0, column if columns > 1 else 0]


def assign_where(target: Any, mask: Any, value: Any) -> None:
    """`target[mask] = value` for a matrix, which Numba allows only for a vector."""
    if mask.shape != target.shape:
        raise IndexError("the mask and the array differ in shape")
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            if mask[row, column]:
                target[row, column] = value


ASSIGNMENTS = {(1, 1): assign_vector, (2, 2): assign_matrix}  # by the two sides' dimensions


def is_masked_matrix(target: Any, mask: Any, value: Any) -> bool:
    matrices = all(isinstance(it, types.Array) and it.ndim == 2 for it in (target, mask))
    return (
        matrices and target.mutable and mask.dtype == types.boolean and isinstance(value, SCALARS)
    )


@overload(operator.setitem, strict=False)
def _assign_where(target: Any, mask: Any, value: Any) -> Any:
    """Older versions of Numba refuse its types. Newer ones accept them, and then fail."""
    return assign_where if is_masked_matrix(target, mask, value) else None


@compiled_by_type
def _can_copy_forwards(target: Any, source: Any) -> Any:
    def is_safe(target: Any, source: Any) -> bool:
        ahead = np.int64(source.ctypes.data) - np.int64(target.ctypes.data)
        ours, theirs = target.strides[0], source.strides[0]
        apart = abs(ahead) >= (len(target) + 1) * (abs(ours) + abs(theirs))
        return bool(
            apart or (ours == theirs and ours > 0 and (ahead >= 0 or -ahead >= len(target) * ours))
        )

    return is_safe
