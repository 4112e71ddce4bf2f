"""Machine operations that Python has no spelling for.

These definitions say what each one means, and run when nothing is compiled. `intrinsics.py` gives
the instructions that compiled code uses instead. Integers are signed 64-bit words throughout.
"""

import ctypes

from tdlab.base.arrays import Floats, Offsets

_WORD = 1 << 64


def _signed(value: int) -> int:
    return (value + _WORD // 2) % _WORD - _WORD // 2


def wrapping_add(a: int, b: int) -> int:
    return _signed(int(a) + int(b))


def wide_multiply(a: int, b: int) -> tuple[int, int]:
    """The high and low words of the product, with both factors read as unsigned."""
    high, low = divmod((int(a) % _WORD) * (int(b) % _WORD), _WORD)
    return _signed(high), _signed(low)


def bit_count(bits: int) -> int:
    return int(bits).bit_count()


def bit_length(bits: int) -> int:
    return int(bits).bit_length()


def lowest_bit(bits: int) -> int:
    """The position of the lowest bit that is set, where one is."""
    return (int(bits) & -int(bits)).bit_length() - 1


def select(condition: bool, yes: int, no: int) -> int:
    """A choice with no branch, for conditions that the processor cannot predict."""
    return yes if condition else no


def rarely(condition: bool) -> bool:
    """The condition, with a hint to keep what it guards out of the usual path and its registers."""
    return condition


def pinned(value: int) -> int:
    """The value, computed here and as written: the optimiser may not put it off or regroup it."""
    return value


def add_and_rank(weights: Floats, start: int, width: int, position: int, change: float) -> int:
    """Change one of 2, 4 or 8 weights. Return a bit for each that equals their maximum."""
    row = weights[start : start + width]
    row[position] += change
    return sum(1 << int(at) for at in (row == row.max()).nonzero()[0])


def copy_bytes(to: int, source: int, size: int) -> None:
    """Copy between two addresses."""
    ctypes.memmove(int(to), int(source), int(size))


def load_words(part: object, words: Offsets) -> None:
    """Overwrite all of a part's words."""
    raise NotImplementedError("only a compiled part has words")
