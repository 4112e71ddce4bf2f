"""What compiled code gets in place of the lists, dicts, sets and bound methods that it reads."""

from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from tdlab.jit.part import Part
from tdlab.jit.shapes import entry_field

LONGEST_TUPLE = 64  # the time to compile grows with a tuple's length


class ListArray(np.ndarray[Any, Any]):
    """An array that stands for a list, and so has no arithmetic."""


def as_sequence(items: Sequence[Any]) -> Any:
    """A list as an array or a tuple, with items of one type so that a variable can index it."""
    are_tuples = bool(items) and all(isinstance(item, tuple) for item in items)
    if are_tuples and len(items) <= LONGEST_TUPLE:
        return _with_uniform_columns(items)
    if (array := _numbers(items)) is not None:
        return array.view(ListArray)
    rows = [_numbers(item) if isinstance(item, list) else None for item in items]
    if not any(row is None for row in rows):  # lists of several lengths
        dtype = np.result_type(
            *{row.dtype for row in rows if row is not None and row.size} or {int}
        )
        return tuple(np.array(item, dtype).view(ListArray) for item in items)
    return tuple(items)


def _numbers(items: Sequence[Any]) -> Any:
    """The items as an array, if they are numbers in rows of one length that it holds exactly."""

    def is_numeric(item: Any) -> bool:
        if isinstance(item, list | tuple):
            return all(map(is_numeric, item))
        return abs(item) < 2**63 if isinstance(item, int) else isinstance(item, Real | np.bool_)

    try:
        array = np.array(items) if is_numeric(list(items)) else None
    except ValueError:
        return None
    return array if array is not None and array.dtype.kind in "biuf" else None


def _with_uniform_columns(rows: Sequence[Any]) -> tuple[Any, ...]:
    """Where one row has a float, the others get a float too."""
    floats = {at for row in rows for at, item in enumerate(row) if isinstance(item, float)}

    def promoted(row: Any) -> Any:
        items = [
            float(x) if at in floats and isinstance(x, Integral) else x for at, x in enumerate(row)
        ]
        return getattr(type(row), "_make", tuple)(items)

    return tuple(map(promoted, rows))


class Members(Part):
    """A set. Finding a key tries each in turn."""

    def __init__(self, keys: list[Any]) -> None:
        self.key_list, self.count = keys, len(keys)

    def find(self, key: Any) -> int:
        for at in range(self.count):
            if self.key_list[at] == key:
                return at
        return -1

    def __contains__(self, key: Any) -> bool:
        return self.find(key) >= 0

    def __len__(self) -> int:
        return self.count


class Entries(Members):
    """A dict. An entry whose key is spelt out in the code may have a type of its own."""

    def fill(self, entries: dict[Any, Any], spelt: Collection[str]) -> None:
        self.value_list = list(entries.values())
        self.item_list = list(entries.items()) if "items" in spelt else None
        vars(self).update({entry_field(key): entries[key] for key in entries if key in spelt})

    def __getitem__(self, key: Any) -> Any:
        at = self.find(key)
        if at < 0:
            raise KeyError("the dict has no such key")
        return self.value_list[at]

    def get(self, key: Any, default: Any = None) -> Any:
        at = self.find(key)
        return self.value_list[at] if at >= 0 else default

    def keys(self) -> Any:
        return self.key_list

    def values(self) -> Any:
        return self.value_list

    def items(self) -> Any:
        return self.item_list


class _NoKeys(Members):
    def find(self, key: Any) -> int:
        return -1


class _NumberKeys(Members):
    """Keys that are numbers, found by bisection."""

    def __init__(self, keys: list[Any]) -> None:
        super().__init__(keys)
        self.order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
        self.sorted = np.array(keys)[self.order]

    def find(self, key: Any) -> int:
        low, high = 0, self.count - 1
        while low <= high:
            middle = (low + high) >> 1
            difference = self.compare(middle, key)
            if difference == 0:
                return int(self.order[middle])
            low, high = (middle + 1, high) if difference < 0 else (low, middle - 1)
        return -1

    def compare(self, at: int, key: Any) -> int:
        return 0 if self.sorted[at] == key else -1 if self.sorted[at] < key else 1


class _TupleKeys(_NumberKeys):
    def compare(self, at: int, key: Any) -> int:
        if len(key) != self.sorted.shape[1]:
            return 1
        for column in range(len(key)):
            if self.sorted[at, column] != key[column]:
                return -1 if self.sorted[at, column] < key[column] else 1
        return 0


_DICTS: dict[type, Any] = {
    Members: Entries,
    **{it: type(it.__name__, (it, Entries), {}) for it in (_NoKeys, _NumberKeys, _TupleKeys)},
}


def as_lookup(container: Any, spelt: Collection[str]) -> Members:
    """A dict or a set as a part."""
    is_set = isinstance(container, set | frozenset)
    keys = sorted(container, key=repr) if is_set else list(container)
    numbers = _numbers(keys)
    by_dimensions: dict[int, type[Members]] = {1: _NumberKeys, 2: _TupleKeys}
    cls = by_dimensions.get(getattr(numbers, "ndim", 0), Members) if keys else _NoKeys
    if is_set:
        return cls(keys)
    entries: Entries = _DICTS[cls](keys)
    entries.fill(container, spelt)
    return entries


class Applied(Part):
    """A bound method or a `functools.partial`: a function with its first arguments given."""

    def __init__(self, function: Any, first: tuple[Any, ...]) -> None:
        self.function, self.first = function, first

    def __call__(self, *others: Any) -> Any:
        return self.function(*(self.first + others))
