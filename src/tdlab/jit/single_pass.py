"""Kernels that a short-lived process may run as plain Python, when that is faster than compiling.

Compiling even a small kernel takes over 0.1 s, while one pass over a few thousand numbers takes
Python a few milliseconds. The results are the same to the last bit.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from tdlab.jit.compilation import kernel

_MOST_INTERPRETED = 15_000  # entries, over all of a kernel's calls

_Function = TypeVar("_Function", bound=Callable[..., Any])
_sparing = ContextVar("sparing", default=False)


@contextmanager
def sparing_compilation() -> Iterator[None]:
    """For a command, which calls most kernels too seldom to repay the time to compile them."""
    token = _sparing.set(True)
    try:
        yield
    finally:
        _sparing.reset(token)


def single_pass_kernel(function: _Function) -> _Function:
    """As `kernel`, for a function whose work is proportional to its longest array."""
    compiled, entries = kernel(function), 0

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entries
        if entries <= _MOST_INTERPRETED:
            entries += _longest(arguments) if _sparing.get() else _MOST_INTERPRETED + 1
        if entries > _MOST_INTERPRETED:
            return compiled(*arguments)
        with np.errstate(all="ignore"):
            return function(*arguments)

    return cast(_Function, call)


def _longest(argument: Any) -> int:
    if isinstance(argument, tuple):
        return max(map(_longest, argument))
    return argument.size if isinstance(argument, np.ndarray) else 0
