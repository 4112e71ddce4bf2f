"""Users write a vector as a number, a tuple or an array. These functions read any of them.

The definitions here run in plain Python. `backend/vectors.py` gives the compiled forms.
"""

from typing import Any

import numpy as np

from tdlab.jit.primitives import wrapping_add


def as_floats(vector: Any) -> Any:
    """The vector as a sequence that can be indexed by a variable, as a mixed tuple cannot."""
    return tuple(map(float, vector if np.iterable(vector) else (vector,)))


def cast_like(vector: Any, template: tuple[Any, ...]) -> Any:
    """A tuple of the vector's numbers, each of the type at its place in `template`.

    The caller checks that the lengths are equal, and that the numbers are finite.
    """
    numbers = zip(vector if np.iterable(vector) else (vector,), template, strict=True)
    return tuple(wrapping_add(x, 0) if isinstance(like, int) else float(x) for x, like in numbers)
