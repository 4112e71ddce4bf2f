"""Users write a vector as a number, a tuple or an array. These functions read any of them.

The definitions here run in plain Python. `backend/vectors.py` gives the compiled forms.
"""

import math
from typing import Any

import numpy as np

from tdlab.jit.primitives import wrapping_add
from tdlab.jit.simd import LANES

FITS, OTHER_LENGTH, NOT_FINITE, FRACTION = range(4)


def as_floats(vector: Any) -> Any:
    """The vector as a sequence that can be indexed by a variable, as a mixed tuple cannot."""
    return tuple(map(float, vector if np.iterable(vector) else (vector,)))


def cast_like(vector: Any, template: tuple[Any, ...]) -> Any:
    """A tuple of the vector's numbers, each of the type at its place in `template`.

    The caller checks first that it `fits`.
    """
    numbers = zip(vector if np.iterable(vector) else (vector,), template, strict=True)
    return tuple(wrapping_add(x, 0) if isinstance(like, int) else float(x) for x, like in numbers)


def fits(vector: Any, template: tuple[Any, ...]) -> int:
    """FITS if `cast_like` would lose nothing, and otherwise the reason why it would."""
    if len(numbers := as_floats(vector)) != len(template):
        return OTHER_LENGTH
    if not all(map(math.isfinite, numbers)):
        return NOT_FINITE
    whole = (x for x, like in zip(numbers, template, strict=True) if isinstance(like, int))
    return FITS if all(x.is_integer() for x in whole) else FRACTION


def copy_into(array: Any, first: int, vector: tuple[Any, ...]) -> None:
    """Write a tuple to an array, from `first` on.

    Compiled code indexes a tuple by a variable through a slow switch, so loop over the copy.
    """
    array[first : first + len(vector)] = vector


def sum_rows(out: Any, at: int, table: Any, first: int, rows: int, vector: tuple[int, ...]) -> None:
    """out[at:] = Σ table[i, vector[i]], for a table [i, rows, LANES] of int32 from `first` on."""
    block = table[first : first + len(vector) * rows * LANES].reshape(-1, rows, LANES)
    out[at : at + LANES] = block[np.arange(len(vector)), vector].sum(axis=0)
