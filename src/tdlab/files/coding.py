"""A column as its distinct cells and a code for each row, so that Python sees each cell once."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.base.arrays import Indices, Offsets
from tdlab.files.digits import small_integers

_SCRAMBLE = 0x9E3779B97F4A7C15  # odd, so multiplying by it can be undone


class Coded(NamedTuple):
    codes: Offsets | Indices  # -1 for a missing cell
    cells: NDArray[Any]  # integers, if that is exactly what they spell

    def expanded(self, per_cell: Any, missing: Any, dtype: Any) -> NDArray[Any]:
        """A value for each row, from one for each distinct cell."""
        table = np.append(np.asarray(per_cell, dtype), dtype(missing))
        if table.dtype.kind == "i" and (table == np.append(np.arange(len(self.cells)), -1)).all():
            return self.codes.astype(dtype, copy=False)
        return table.take(self.codes)


def coded(column: Any) -> Coded:
    if isinstance(column, np.ndarray) and column.dtype.kind == "i":
        return Coded(*ranked(column.astype(np.int64, copy=False)))
    if column.dtype.kind != "S":
        codes, cells = factorize(column)
        return Coded(codes, np.asarray(cells, np.int64 if column.dtype.kind == "i" else object))
    if shortcut := small_integers(column):
        return Coded(*shortcut)
    codes, texts = _factorize_bytes(column)
    if len(blank := np.flatnonzero(texts == b"")):
        codes = np.insert(np.arange(len(texts) - 1), blank, -1).take(codes)
        texts = np.delete(texts, blank)
    integers = _plain_integers(texts)
    if integers is None:
        return Coded(codes, np.array([text.decode() for text in texts.tolist()], object))
    return Coded(codes, integers)


def factorize(cells: Any, *, sort: bool = False) -> tuple[Offsets, Any]:
    """pandas would size its hash table by the rows, and a smaller one stays in the cache."""
    return pd.factorize(cells, sort=sort, size_hint=min(len(cells) // 8, 2**18))


def ranked(keys: Offsets) -> tuple[Offsets, Offsets]:
    """Each key's rank among the distinct keys, and those in order."""
    least = int(keys.min(initial=0))
    if (size := int(keys.max(initial=0)) + 1 - least) > len(keys):
        return factorize(keys, sort=True)
    keys, used = keys - least if least else keys, np.zeros(size, bool)
    used[keys] = True
    return keys if used.all() else (used.cumsum() - 1).take(keys), np.flatnonzero(used) + least


def examples(codes: Offsets, count: int) -> Offsets:
    """For each code, a row that has it."""
    rows = np.empty(count, np.int64)
    rows[codes] = np.arange(len(codes))
    return rows


def _factorize_bytes(column: NDArray[np.bytes_]) -> tuple[Offsets, NDArray[np.bytes_]]:
    """As integers of eight bytes, into one of which a longer cell is hashed."""
    words = column.view(np.uint64).reshape(len(column), column.itemsize // 8)
    first, *others = words.T
    # Text differs in few of its bits, and would collide in pandas' hash table as it is.
    key, others = first * np.uint64(_SCRAMBLE), [word for word in others if word.any()]
    for word in others:
        key ^= key >> np.uint64(32)
        key += word
        key *= np.uint64(_SCRAMBLE)
    codes, distinct = factorize(key)
    if not others:
        return codes, (distinct * np.uint64(pow(_SCRAMBLE, -1, 2**64))).view("S8")
    rows = examples(codes, len(distinct))
    if (words[rows].take(codes, axis=0) == words).all():
        return codes, column[rows]
    codes, texts = factorize(column.astype(object))  # two hashes clash
    return codes, texts.astype(column.dtype)


def _plain_integers(texts: NDArray[np.bytes_]) -> Offsets | None:
    """The integers from 0 that all of these plainly spell, if they do."""
    places = texts.view(np.uint8).reshape(len(texts), texts.itemsize).T.copy()
    digits = places - ord("0")
    padded = (digits[0] == 0) & (places[1] != 0)
    if places[18:].any() or padded.any() or not ((digits < 10) | (places == 0)).all():
        return None
    counts = np.zeros(len(texts), np.int64)
    for digit in digits[places.any(axis=1)]:
        counts = np.where(digit < 10, counts * 10 + digit, counts)
    return counts
