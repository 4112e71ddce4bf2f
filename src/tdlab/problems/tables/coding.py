"""A column as its distinct cells and a code for each row, so that Python sees each cell once."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.core.arrays import Offsets

_SCRAMBLE = 0x9E3779B97F4A7C15  # odd, so multiplying by it can be undone


class Coded(NamedTuple):
    codes: Offsets  # -1 for a missing cell
    cells: NDArray[Any]  # integers, if that is exactly what they spell

    def expanded(self, per_cell: Any, missing: Any, dtype: Any) -> NDArray[Any]:
        """A value for each row, from one for each distinct cell."""
        return np.append(np.asarray(per_cell, dtype), dtype(missing)).take(self.codes)


def coded(column: Any) -> Coded:
    if column.dtype.kind != "S":
        codes, cells = factorize(column)
        return Coded(codes, np.asarray(cells, np.int64 if column.dtype.kind == "i" else object))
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


def ranked(keys: Offsets) -> tuple[NDArray[Any], int]:
    """Each key's rank among the distinct keys, which are not negative, and their number."""
    if (size := int(keys.max(initial=0)) + 1) > len(keys):
        ranks, distinct = factorize(keys, sort=True)
        return ranks, len(distinct)
    used = np.zeros(size, bool)
    used[keys] = True
    return (used.cumsum(dtype=np.int32) - 1).take(keys), int(used.sum())


def examples(codes: Offsets, count: int) -> Offsets:
    """For each code, a row that has it."""
    rows = np.empty(count, np.int64)
    rows[codes] = np.arange(len(codes))
    return rows


def _factorize_bytes(column: NDArray[np.bytes_]) -> tuple[Offsets, NDArray[np.bytes_]]:
    """Eight bytes at a time, as integers."""
    first, *others = column.view(np.uint64).reshape(len(column), column.itemsize // 8).T
    codes, words = _factorize_words(first)
    if not (others := [word for word in others if word.any()]):
        return codes, words.view("S8")
    for word in others:
        more, words = _factorize_words(word)
        codes, distinct = factorize(codes * len(words) + more)
    return codes, column[examples(codes, len(distinct))]


def _factorize_words(words: NDArray[np.uint64]) -> tuple[Offsets, NDArray[np.uint64]]:
    """Text differs in few of its bits, and would collide in pandas' hash table as it is."""
    codes, distinct = factorize(words * np.uint64(_SCRAMBLE))
    return codes, distinct * np.uint64(pow(_SCRAMBLE, -1, 2**64))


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
