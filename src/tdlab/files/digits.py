"""A shortcut past hashing, for a long column that counts from about 0, as states often do."""

import numpy as np
from numpy.typing import NDArray

from tdlab.base.arrays import Indices, Offsets
from tdlab.jit.compilation import disabled, kernel

_WORTH_COMPILING = 100_000  # rows; fewer need not wait for Numba


def small_integers(column: NDArray[np.bytes_]) -> tuple[Indices, Offsets] | None:
    """Each cell's rank, or -1 for a blank, and the integers in order. None for any other column."""
    if len(column) < _WORTH_COMPILING or column.itemsize > 8 or disabled():
        return None
    words, integers = column.view("<u8"), np.empty(len(column), np.int32)
    if _read_digits(words[:100], integers) or _read_digits(words, integers):
        return None
    if (size := int(integers.max()) + 1) > len(column):
        return None
    ranks = np.full(size + 1, -1, np.int32)  # the last entry is that of a blank
    _rank_in_place(integers, ranks)
    return integers, np.flatnonzero(ranks >= 0)


@kernel
def _read_digits(words: NDArray[np.uint64], integers: Indices) -> bool:
    """Reads all eight bytes at once, and a blank as -1. Returns whether any is no plain integer."""
    U = np.uint64
    each, faults = U(0x0101010101010101), U(0)
    for row in range(len(words)):
        word = words[row]
        filled = word >> U(4) & each
        digits = word ^ filled * U(ord("0"))
        faults |= (digits | digits + U(6) * filled) & ~(U(0x0F) * filled)  # not from 0 to 9
        faults |= U((word & U(0xFF) == ord("0")) & (word != ord("0")))  # padded, as 007 is
        digits <<= U(64) - U(8) * (filled * each >> U(56)) & U(63)  # the units to the last byte
        digits = digits * U(10) + (digits >> U(8)) & U(0x00FF00FF00FF00FF)
        digits = digits * U(100) + (digits >> U(16)) & U(0x0000FFFF0000FFFF)
        digits = digits * U(10_000) + (digits >> U(32))
        integers[row] = np.int32(digits) if word else np.int32(-1)
    return bool(faults)


@kernel
def _rank_in_place(integers: Indices, ranks: Indices) -> None:
    for integer in integers:
        ranks[integer] = 0
    ranks[-1], count = -1, 0
    for integer in range(len(ranks)):
        if ranks[integer] == 0:
            ranks[integer], count = count, count + 1
    if count < len(ranks) - 1:
        for row in range(len(integers)):
            integers[row] = ranks[integers[row]]
