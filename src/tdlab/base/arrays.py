"""Names for the array types, and the few array idioms used throughout."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]  # states and actions
Offsets = NDArray[np.int64]  # positions in long arrays, and counts
Flags = NDArray[np.bool_]

_Array = TypeVar("_Array", bound=NDArray[Any])


def frozen(array: _Array) -> _Array:
    """`array` itself, made read-only, so that runs and threads can share it."""
    array.flags.writeable = False
    return array


def aligned(size: int, dtype: type = np.float64) -> Any:
    """Zeros that start on a cache line, so that no vector of them straddles two."""
    room: Any = np.zeros(size + 64, dtype)
    skip = -room.ctypes.data % 64 // room.itemsize
    return room[skip : skip + size]


def offsets_of(counts: NDArray[Any]) -> Offsets:
    """Where each run of the given length begins, and then where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def owners_of(offsets: Offsets) -> Indices:
    """For each position, the run that it lies in."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def places_in(offsets: Offsets) -> Offsets:
    """For each position, how far into its run it lies."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def stable_order(keys: NDArray[Any]) -> Offsets:
    """A stable argsort of integers that are not negative."""
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # Sorting keys that carry their own positions is several times faster than argsort.
    carrying = keys.astype(np.int64, copy=False) << bits | np.arange(len(keys))
    return np.sort(carrying) & (1 << bits) - 1


def trimmed(array: Any) -> Any:
    """Without its trailing zeros, which in a roomy buffer are nearly all of it."""
    used = array != 0
    return array[: len(array) - int(used[::-1].argmax()) if used.any() else 0]


class Compact:
    """Stands in for a buffer in a pickle or a copy, and comes back as that buffer."""

    def __init__(self, buffer: Any) -> None:
        self.buffer = buffer

    def __reduce__(self) -> tuple[Any, ...]:
        return padded, (trimmed(self.buffer), len(self.buffer))


def padded(head: Any, length: int) -> Any:
    buffer = np.zeros(length, head.dtype)
    buffer[: len(head)] = head
    return buffer
