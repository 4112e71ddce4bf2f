"""A column as its distinct cells and a code for each row, so that Python sees each cell once."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.base.arrays import Offsets

# Text differs in few of its bits, and collides in pandas' hash table unless they are mixed.
# The factor is odd, so multiplying by it can be undone.
_MIX = np.uint64(0x9E3779B97F4A7C15)
_UNMIX = np.uint64(pow(int(_MIX), -1, 2**64))


class CodedColumn(NamedTuple):
    codes: Offsets  # [row] -> position in `cells`, or -1 for a missing cell
    cells: NDArray[Any]  # distinct; integers if all are written as plain integers

    def per_row(self, per_cell: Any, missing: Any, dtype: Any) -> NDArray[Any]:
        """A value for each row, from a value for each distinct cell."""
        return np.append(np.asarray(per_cell, dtype), dtype(missing)).take(self.codes)


def coded(column: Any) -> CodedColumn:
    """From a pandas array, or a NumPy array, which may hold UTF-8 of a fixed width."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "i":
        return CodedColumn(*ranked(column.astype(np.int64, copy=False)))
    if column.dtype.kind != "S":
        codes, cells = factorize(column)
        return CodedColumn(
            codes, np.asarray(cells, np.int64 if cells.dtype.kind == "i" else object)
        )
    codes, texts = _factorize_bytes(column)
    trimmed = np.strings.strip(texts)
    if (filled := trimmed != b"").all() and (trimmed == texts).all():
        return CodedColumn(codes, _decoded(texts))
    new_codes = np.full(len(texts), -1)
    new_codes[filled], texts = _factorize_bytes(trimmed[filled])
    return CodedColumn(new_codes.take(codes), _decoded(texts))


def factorize(cells: Any, *, sort: bool = False) -> tuple[Offsets, Any]:
    """`pandas.factorize` with a small first hash table, which is faster for repeated cells."""
    return pd.factorize(cells, sort=sort, size_hint=min(len(cells) // 8, 2**18))


def ranked(keys: Offsets) -> tuple[Offsets, Offsets]:
    """Each key's rank among the distinct keys, and the distinct keys in order."""
    least = int(keys.min(initial=0))
    if (size := int(keys.max(initial=0)) + 1 - least) > len(keys):
        return factorize(keys, sort=True)
    keys, used = keys - least if least else keys, np.zeros(size, bool)
    used[keys] = True
    return keys if used.all() else (used.cumsum() - 1).take(keys), np.flatnonzero(used) + least


def example_rows(codes: Offsets, count: int) -> Offsets:
    """For each of the `count` codes, a row that has it."""
    rows = np.empty(count, np.int64)
    rows[codes] = np.arange(len(codes))
    return rows


def _factorize_bytes(column: NDArray[np.bytes_]) -> tuple[Offsets, NDArray[np.bytes_]]:
    """pandas would make a Python object of each cell, so give it eight bytes at a time instead."""
    first, *others = column.view(np.uint64).reshape(len(column), column.itemsize // 8).T
    codes, distinct = factorize(first * _MIX)
    if not others:
        return codes, (distinct * _UNMIX).view("S8")
    for word in (word for word in others if word.any()):
        word_codes, words = factorize(word * _MIX)
        codes, distinct = factorize((codes * len(words) + word_codes).view(np.uint64) * _MIX)
    return codes, column[example_rows(codes, len(distinct))]


def _decoded(texts: NDArray[np.bytes_]) -> NDArray[Any]:
    """Integers if that loses nothing, as it would for 007, and otherwise strings."""
    digits = np.strings.lstrip(texts, b"-")
    padded = np.strings.startswith(digits, b"0") & (texts != b"0")
    if np.strings.isdigit(digits).all() and not padded.any():
        with suppress(ValueError, OverflowError):
            return texts.astype(np.int64)
    return np.array([text.decode() for text in texts.tolist()], object)
