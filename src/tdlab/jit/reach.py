"""A description of all the code that a compiled function can reach, for the cache's key."""

from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from tdlab.jit.bytecode import instructions, nested

_OPERATORS = "__call__", "__getitem__", "__setitem__", "__len__", "__contains__"


def reached(
    roots: Iterable[Any], classes: Iterable[type] = (), methods: Iterable[str] = ()
) -> list[Any]:
    """The functions in `roots`, what they read, and the members of `classes` in use."""
    seen: dict[FunctionType, int] = {}
    names = dict.fromkeys((*methods, *_OPERATORS))

    def describe(value: Any) -> Any:
        if isinstance(value, property):
            return "property", describe(value.fget), describe(value.fset)
        if isinstance(value, staticmethod | classmethod):
            return type(value).__name__, describe(value.__func__)
        if isinstance(value, FunctionType) and value.__module__.startswith("tdlab."):
            if value not in seen:
                seen[value] = len(seen)
                used = [name for code in nested(value.__code__) for name in code.co_names]
                names.update(dict.fromkeys(used))
                read = [_read(value.__globals__, used), value.__defaults__, value.__kwdefaults__]
                read += [cell.cell_contents for cell in value.__closure__ or ()]
                return instructions(value.__code__), describe(read)
            return seen[value]
        if isinstance(value, tuple | list):
            return [type(value).__name__, *map(describe, value)]
        if isinstance(value, dict):
            return describe(list(value.items()))
        if isinstance(value, np.ndarray):
            return value.dtype.str, value.shape, value.tobytes()
        if value is None or isinstance(value, int | float | str | np.generic | np.dtype):
            return repr(value)
        name = getattr(value, "__qualname__", getattr(value, "__name__", type(value).__name__))
        return getattr(value, "__module__", ""), name, getattr(value, "_fields", ())

    found = [describe(root) for root in roots]
    owners = list(dict.fromkeys(classes))
    done = 0
    while done < len(names):
        name, done = list(names)[done], done + 1
        found += [(o.__name__, name, describe(vars(o)[name])) for o in owners if name in vars(o)]
    return found


def _read(namespace: dict[str, Any], names: list[str], depth: int = 0) -> dict[str, Any]:
    found = {name: namespace[name] for name in names if name in namespace}
    for name, value in found.items():
        if isinstance(value, ModuleType) and value.__name__.startswith("tdlab") and depth < 3:
            found[name] = _read(vars(value), names, depth + 1)
    return found
