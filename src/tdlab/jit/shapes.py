"""The layout of a tree of parts in memory, which is all that its machine code depends on.

The compiler sees users' code and values only through a `Shape`. So a key made from the shape
covers everything that was compiled, and the cache cannot go stale.
"""

import enum
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from tdlab.jit import bytecode
from tdlab.jit.identity import identity
from tdlab.jit.part import Part, is_builtin
from tdlab.jit.reach import reached


class Field(NamedTuple):
    name: str
    offset: int  # in words from its part's start; negative for a part that was placed earlier
    kind: Any  # bool, int, float, `np.random.Generator`, or an instance of a class below


class Code(NamedTuple):
    """A user's function, apart from the values that it reads."""

    code: CodeType
    filename: str  # which comparing code objects leaves out
    defaults: tuple[str, ...]  # the parameters that have one
    owner: type | None  # the class from which `super()` starts
    wraps: bool  # its integers wrap around at 64 bits even in Python, since it is under `njit`


class Shape(NamedTuple):
    """A part, an object that users' code reads, or, with `code`, a function and what it reads."""

    cls: type
    fields: tuple[Field, ...]
    size: int
    code: Code | None = None
    read_only: bool = False


class Array(NamedTuple):
    """An address, then the length of each axis."""

    dtype: np.dtype[Any]
    dimensions: int
    checked: bool
    read_only: bool = False
    was_list: bool = False


class Items(NamedTuple):
    """A tuple, whose items lie among its part's own words."""

    cls: type
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Fixed:
    """A value that is built into the machine code."""

    name: str
    value: Any = field(compare=False, repr=False)
    portable: bool = True  # whether its name means the same in another process


@dataclass(frozen=True)
class Refused:
    """A value that compiled code cannot hold. That is an error only if the code uses it."""

    reason: str


# Fields with names that no attribute can have.
FAILURE = "<failure>"  # the first field of a function: where it notes the line that failed
METHOD, STATIC, GETTER, SETTER = "method", "static", "getter", "setter"


def default_field(parameter: str) -> str:
    return f"<default of {parameter}>"


def member_field(name: str, role: str, base: int) -> str:
    """The field for a function of a user's class. `base` is the class's place in the MRO."""
    return f"<{role} {name} of base {base}>"


def entry_field(key: str) -> str:
    return f"<entry {key}>"


def is_flat(kind: Any) -> bool:
    """Whether a kind is a number or a tuple of numbers, which compiled code may assign."""
    items = [item.kind for item in kind.fields] if isinstance(kind, Items) else [kind]
    return all(item is bool or item is int or item is float for item in items)


def fixed(value: Any) -> Fixed:
    """A constant, under a name that tells it from every other."""
    if isinstance(value, tuple):
        items = list(map(fixed, value))
        name = f"{fixed(type(value)).name}({', '.join(item.name for item in items)})"
        return Fixed(name, value, all(item.portable for item in items))
    if value is None or isinstance(
        value, int | complex | float | str | bytes | np.generic | np.dtype
    ):
        return Fixed(repr(value), value)
    if isinstance(value, enum.Enum | enum.EnumType) or hasattr(value, "_fields"):
        return Fixed(f"{identity(value) or id(value)}", value)
    # A library's function goes by its name. One that Numba or ctypes made for the user cannot.
    made = type(value).__module__.split(".")[0] in ("numba", "ctypes", "_cffi_backend")
    if not made and (isinstance(value, np.ufunc) or bytecode.library(value)):
        name = getattr(value, "__qualname__", "") or getattr(value, "__name__", "")
        if name and "<" not in name:
            return Fixed(f"{getattr(value, '__module__', '')}.{name}", value)
    return Fixed(f"object {id(value)}", value, portable=False)


@lru_cache(maxsize=4096)
def tag(code: CodeType) -> int:
    """A number for the code and the layout of its lines, wherever in a file it stands."""
    lines = [
        (start, line and line - code.co_firstlineno)
        for inner in bytecode.nested(code)
        for start, _, line in inner.co_lines()
    ]
    described = repr((code.co_qualname, bytecode.instructions(code), lines))
    return int(hashlib.sha256(described.encode()).hexdigest(), 16)


def kinds_within(kind: Any) -> Iterator[Any]:
    """The kind and all those inside it. A part that several others share comes once."""
    seen, waiting = set(), [kind]
    for each in waiting:
        if id(each) not in seen:
            seen.add(id(each))
            yield each
            waiting += [inner.kind for inner in getattr(each, "fields", ())]


def cache_key(shape: Shape, method: str, entry: Any) -> tuple[str, bool]:
    """Text that stands for all that calling a method compiles, and whether it may go on disk."""
    kinds = list(kinds_within(shape))
    numbers = {id(kind): number for number, kind in enumerate(kinds)}

    def describe(kind: Any) -> Any:
        if not isinstance(kind, Shape | Items):
            return kind
        fields = [(it.name, it.offset, numbers[id(it.kind)]) for it in kind.fields]
        if isinstance(kind, Items):
            return fixed(kind.cls).name, fields
        code = kind.code and (tag(kind.code.code), kind.code.defaults, kind.code.wraps)
        owner = kind.code and kind.code.owner and kind.code.owner.__qualname__
        bases = [base.__qualname__ for base in kind.cls.__mro__]
        return bases, fields, kind.size, kind.read_only, code, owner

    shapes = [kind for kind in kinds if isinstance(kind, Shape)]
    constants = [kind for kind in kinds if isinstance(kind, Fixed)]
    own_code = reached(
        [entry, *(it.value for it in constants if isinstance(it.value, FunctionType))],
        [base for it in shapes for base in own_bases(it.cls)],
        [
            method,
            *sorted({word for it in shapes if it.code for word in bytecode.words(it.code.code)}),
        ],
    )
    described = repr((method, list(map(describe, kinds)), own_code))
    return described, all(constant.portable for constant in constants)


def own_bases(cls: type) -> list[type]:
    """The bases of a part whose methods are tdlab's, and so are compiled as they stand."""
    return [base for base in cls.__mro__ if is_builtin(base)] if issubclass(cls, Part) else []
