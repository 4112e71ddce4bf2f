"""Copies a tree of parts cheaply, for a reader that leaves the original undisturbed."""

from typing import Any, TypeVar

import numpy as np

from tdlab.jit.part import Part

_Part = TypeVar("_Part", bound=Part)
_LARGE = 2**24  # bytes


def readable_copy(root: _Part) -> _Part:
    """A copy that may observe and read, but never learn.

    It shares large arrays of weights, which only learning writes to. It has its own of
    all others, and of everything that a part declares as a buffer or as derived.
    """
    copies: dict[int, Any] = {}

    def copied(value: Any, written: bool) -> Any:
        if id(value) in copies:
            return copies[id(value)]
        if isinstance(value, np.ndarray) and value.flags.writeable:
            copies[id(value)] = value.copy() if written or value.nbytes < _LARGE else value
        elif isinstance(value, Part):
            cls = type(value)
            twin = copies[id(value)] = object.__new__(cls)
            for name, held in vars(value).items():
                vars(twin)[name] = copied(held, name in (*cls.derived, *cls.not_rewound))
        return copies.get(id(value), value)

    result: _Part = copied(root, False)
    return result
