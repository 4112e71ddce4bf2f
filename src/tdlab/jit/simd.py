"""Short float32 vectors that compiled code keeps in the processor's vector registers.

In plain Python a vector is a NumPy array. `backend/simd.py` compiles these functions, and `+`, `-`,
`*` and `/` between a vector and another, or a float32. Each operation rounds as NumPy's does, so
both give the same bits, on any processor.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
LANES = 16  # the numbers in a cache line, and in the widest register


def padded(length: int) -> int:
    """The length of the shortest vector that holds so many numbers."""
    return -(-length // LANES) * LANES


def vector_type(length: int) -> np.dtype[Any]:
    """What `load` takes. As a part's attribute it builds the length into the machine code."""
    return np.dtype((np.float32, padded(length)))


def load(array: Vector, start: int, kind: np.dtype[Any]) -> Vector:
    return array[start : start + kind.shape[0]].copy()


def store(array: Vector, start: int, vector: Vector) -> None:
    array[start : start + len(vector)] = vector


def where_greater(a: Vector, b: Any, yes: Any, no: Any) -> Vector:
    """`yes` where a > b, and elsewhere `no`. All but `a` may be float32 numbers."""
    chosen: Vector = np.where(a > b, yes, no)
    return chosen


def square_root(vector: Vector) -> Vector:
    roots: Vector = np.sqrt(vector)
    return roots


def multiply_add(a: Vector, b: Any, c: Vector) -> Vector:
    """a·b + c, with no rounding of the product. `b` may be a float32 number."""
    fused: Vector = (a.astype(np.float64) * b + c).astype(np.float32)
    return fused


def lane_products(a: Vector, b: Vector) -> Vector:
    """`LANES` numbers whose `total` is the dot product.

    Even and odd registers are summed apart, so that fewer operations wait for one another.
    """
    pairs = list(zip(a.reshape(-1, LANES), b.reshape(-1, LANES), strict=True))
    sums = [x * y for x, y in pairs[:2]]
    for at in range(2, len(pairs)):
        sums[at % 2] = multiply_add(*pairs[at], sums[at % 2])
    return sums[0] + sums[1] if len(sums) > 1 else sums[0]


def total(lanes: Vector) -> np.float32:
    """The sum of `LANES` numbers, by halves."""
    while (half := len(lanes) // 2) > 0:
        lanes = lanes[:half] + lanes[half:]
    return np.float32(lanes[0])
