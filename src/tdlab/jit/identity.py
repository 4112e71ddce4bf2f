"""Whether two problems, rules or settings are the same in all that decides a run's numbers.

Users' code counts by its syntax and by every value that it reads. The code of tdlab and of
the libraries under it counts by name, and that of other installed packages by their files. Objects
count by their class and their attributes. A class can narrow that with a method `__identity__`,
which returns the things that count. A class that tdlab builds from a user's names it as its
`__made_from__`.
"""

import collections
import copyreg
import dataclasses
import enum
import hashlib
import logging
import os
import random
import sys
import threading
import types
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, singledispatch
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any, Generic

import numpy as np

from tdlab.base.stored import KIND_OF, fields_of, parameters
from tdlab.jit import bytecode, inputs
from tdlab.jit.bytecode import library
from tdlab.jit.source import syntax

# On an object that exists, these have run already, or have no bearing on its numbers.
_OFF_THE_PATH = {"__init__", "__post_init__", "render", "close"}
Narrow = Callable[[Any], Any]
_PLAIN = {type(None), bool, int, float, complex, str, bytes, range, type(...)}
_NAMED_TUPLE_MEMBERS = set(vars(collections.namedtuple("Empty", ()))) - {
    "_fields",
    "_field_defaults",
}
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


def identity(*things: Any, narrow: Narrow | None = None) -> str | None:
    """A digest that is equal for equal things, in any process and under any version of Python.

    None means that it cannot tell, and then nothing may be reused. `why_unknown` gives the reason.
    `narrow` takes the place of `contents` for this call, and should fall back on it.
    """
    return _identify(things, narrow)[0]


def why_unknown(*things: Any, narrow: Narrow | None = None) -> str | None:
    """Why `identity` gives None, as a clause such as "step calls open, ...", or else None."""
    return _identify(things, narrow)[1]


@singledispatch
def contents(thing: Any) -> Any:
    """What counts in an object, besides its class."""
    if hasattr(type(thing), "__identity__"):
        return thing.__identity__()
    if type(thing) in KIND_OF:
        return _fields_given(thing)
    if hasattr(type(thing), "py_func") or "py_func" in getattr(thing, "__dict__", ()):
        declared = () if getattr(thing, "_can_compile", True) else thing.nopython_signatures
        return thing.py_func, list(map(str, declared))  # a function under `numba.njit`
    if hasattr(type(thing), "cache_info"):  # a function under `functools.cache`
        return thing.__wrapped__
    if hasattr(type(thing), "to_numpy") and library(type(thing)) == "pandas":
        return thing.to_numpy(), [axis.tolist() for axis in getattr(thing, "axes", ())]
    if any(map(_is_native, type(thing).__mro__)):
        return _pickled(thing)
    return attributes(thing)


def _fields_given(thing: Any) -> dict[str, Any]:
    """A stored object's fields that differ from their defaults, so that adding one is harmless."""
    declared = parameters(thing.__class__)

    def is_default(name: str, value: Any) -> bool:
        default = getattr(declared.get(name), "default", ...)
        simple = type(value) is type(default) and type(value) in _PLAIN
        return value is default or (simple and value == default)

    return {k: v for k, v in sorted(fields_of(thing).items()) if not is_default(k, v)}


def attributes(thing: Any) -> dict[str, Any]:
    """An object's attributes in order of name, other than those that a `cached_property` holds."""
    state = object.__getstate__(thing)  # not its own, which may leave attributes out
    pieces: Any = state if isinstance(state, tuple) else (state,)
    found = {name: value for piece in pieces for name, value in (piece or {}).items()}
    return {
        name: found[name]
        for name in sorted(found)
        if not isinstance(getattr(type(thing), name, None), cached_property)
        and name != "__orig_class__"
    }


contents.register(types.SimpleNamespace, attributes)
contents.register(types.MappingProxyType, dict)
contents.register(types.MethodType, lambda method: (method.__func__, method.__self__))
contents.register(staticmethod, lambda method: method.__func__)
contents.register(classmethod, lambda method: method.__func__)
contents.register(property, lambda it: (it.fget, it.fset))
contents.register(cached_property, lambda it: it.func)
contents.register(enum.Enum, lambda member: (member.name, member.value))
contents.register(dataclasses.Field, lambda it: (it.name, it.default, it.default_factory))
contents.register(PurePath, str)
contents.register(np.dtype, str)
contents.register(np.random.Generator, lambda generator: generator.bit_generator.state)
contents.register(np.random.RandomState, lambda generator: generator.get_state(legacy=False))
for _without_effect in logging.Logger, type(threading.Lock()), type(threading.RLock()):
    contents.register(_without_effect, lambda _: None)


class _UnknownError(Exception):
    """Something cannot be looked into."""


def _identify(things: tuple[Any, ...], narrow: Narrow | None) -> tuple[str | None, str | None]:
    try:
        return _Walk(narrow or contents).digest(things), None
    except _UnknownError as unknown:
        return None, str(unknown)
    except RecursionError:
        return None, "its objects are nested too deeply to compare"


class _Walk:
    """One pass over a graph of objects. Each one's digest is made of those of its contents."""

    def __init__(self, narrow: Narrow) -> None:
        self.contents = narrow
        self.known: dict[int, tuple[Any, str]] = {}  # holds each object, so that no id is reused
        self.ancestors: dict[int, int] = {}
        self.place = "it"  # the name of what is being read, for a message

    def digest(self, thing: Any, describe: Any = None) -> str:
        if type(thing) in _PLAIN:
            return hex(thing) if type(thing) is int else ascii(thing)
        if id(thing) in self.ancestors:
            return f"up {len(self.ancestors) - self.ancestors[id(thing)]}"
        if id(thing) not in self.known:
            self.ancestors[id(thing)] = len(self.ancestors)
            described = ascii(list((describe or self.describe)(thing)))
            del self.ancestors[id(thing)]
            self.known[id(thing)] = thing, hashlib.sha256(described.encode()).hexdigest()
        return self.known[id(thing)][1]

    def describe(self, thing: Any) -> Iterator[Any]:
        if name := _shared_name(thing):
            yield name
        elif isinstance(thing, FunctionType):
            yield from self.function(thing)
        elif isinstance(thing, type):
            yield from self.cls(thing)
        elif isinstance(thing, ModuleType):
            public = {k: v for k, v in sorted(vars(thing).items()) if not k.startswith("__")}
            yield "module", self.named(public)
        elif isinstance(thing, np.ndarray | np.generic):
            yield from self.array(thing)
        else:
            yield self.digest(type(thing), lambda cls: self.cls(cls, constructed=True))
            yield from self.instance(thing)

    def instance(self, thing: Any) -> Iterator[Any]:
        declared = hasattr(type(thing), "__identity__") or type(thing) in KIND_OF
        if declared or isinstance(thing, enum.Enum):
            yield self.digest(contents(thing))
        elif isinstance(thing, dict | list | tuple | set | frozenset):
            if isinstance(thing, dict):
                yield self.named(thing), self.digest(getattr(thing, "default_factory", None))
            else:
                items = list(map(self.digest, thing))
                yield sorted(items) if isinstance(thing, set | frozenset) else items
            yield self.named(getattr(thing, "__dict__", {}))
        else:
            try:
                inside = self.contents(thing)
            except _UnknownError as unknown:
                raise _UnknownError(f"{self.place} {unknown}") from None
            yield self.digest(inside)

    def named(self, values: Mapping[Any, Any]) -> list[tuple[str, str]]:
        outer, found = self.place, []
        for name, value in values.items():
            self.place = name if isinstance(name, str) else outer
            found.append((self.digest(name), self.digest(value)))
        self.place = outer
        return found

    def array(self, array: Any) -> Iterator[Any]:
        yield "array", str(array.dtype), array.shape
        if array.dtype.hasobject or isinstance(array, np.ma.MaskedArray):
            yield self.digest(array.tolist())
        else:
            yield hashlib.sha256(
                np.ascontiguousarray(array).ravel().view(np.uint8).data
            ).hexdigest()

    def function(self, function: FunctionType, *, may_read_files: bool = False) -> Iterator[Any]:
        code = function.__code__
        if function in KIND_OF:
            yield "tdlab", KIND_OF[function], self.named(bytecode.closed_over(function))
        elif owner := library(function):
            package = inputs.with_its_code(owner)
            yield package, code.co_qualname, self.named(bytecode.closed_over(function))
            if "<locals>" not in code.co_qualname:
                return
        else:
            read = bytecode.values_read(function)
            if not may_read_files and (call := inputs.unseen_input(function, read)):
                raise _UnknownError(f"{code.co_qualname} calls {call}, whose result may change")
            yield syntax(code, function.__globals__) or (
                sys.version_info[:2],
                bytecode.instructions(code),
            )
            yield self.named(
                read | inputs.environment_read(function, read) | inputs.imported(function)
            )
            yield self.named(dict(sorted(vars(function).items())))
        yield self.digest((function.__defaults__, function.__kwdefaults__))

    def cls(self, cls: type, *, constructed: bool = False) -> Iterator[Any]:
        if "__made_from__" in vars(cls):
            yield self.digest(vars(cls)["__made_from__"])
            return
        owner = library(cls)
        yield inputs.with_its_code(owner), KIND_OF.get(cls, cls.__name__)
        if owner is None:
            for base in cls.__bases__:
                yield self.digest(base, lambda it: self.cls(it, constructed=constructed))
        for name, member in sorted(_members(cls, owner).items()):
            if constructed and name in _OFF_THE_PATH and isinstance(member, FunctionType):
                yield name, self.digest(member, lambda it: self.function(it, may_read_files=True))
            else:
                yield self.named({name: member})


def _members(cls: type, owner: str | None) -> dict[str, Any]:
    """What the user wrote in a class, without what Python adds, which differs between versions."""

    def is_users_function(member: Any) -> bool:
        member = (
            getattr(member, "__func__", member)
            if isinstance(member, staticmethod | classmethod)
            else member
        )
        return (
            isinstance(member, FunctionType)
            and library(member) is None
            and not member.__code__.co_qualname.startswith("__create_fn__")  # from `dataclass`
            and not str(member.__globals__.get("__name__")).startswith("namedtuple_")
        )

    def counts(name: str, member: Any) -> bool:
        if owner or name.startswith("__") or issubclass(cls, enum.Enum):
            return is_users_function(member)
        if issubclass(cls, tuple) and name in (*_NAMED_TUPLE_MEMBERS, *getattr(cls, "_fields", ())):
            return False
        automatic = name in ("_abc_impl", "_is_protocol", "_is_runtime_protocol")
        return not automatic and not isinstance(member, types.MemberDescriptorType)

    found = {name: member for name, member in vars(cls).items() if counts(name, member)}
    if owner is None and issubclass(cls, enum.Enum):
        found["__members__"] = {name: member.value for name, member in cls.__members__.items()}
    if owner is None and dataclasses.is_dataclass(cls):
        found["__fields__"] = dataclasses.fields(cls)
    return found


def _shared_name(thing: Any) -> Any:
    """The name of something that a library provides and that has no state that counts."""
    if isinstance(thing, ModuleType):
        package = inputs.with_its_code(library(thing))
        return package and (package, thing.__name__)
    if thing is np.random.mtrand._rand or thing is getattr(random, "_inst", ...):
        return "the global generator"  # which no run's seed controls
    if any(thing is it for it in (sys.stdout, sys.stderr, os.environ, dataclasses.MISSING)):
        return type(thing).__name__ if thing is dataclasses.MISSING else "the process's own"
    if type(thing) is object or type(thing).__module__ == "typing":
        return "marker"
    if isinstance(thing, type | types.MethodType) or not callable(thing):
        return None
    if isinstance(thing, FunctionType):  # NumPy moves functions between C and Python
        top = library(thing) == "numpy" and "<locals>" not in thing.__code__.co_qualname
        return top and ("numpy", thing.__name__)
    bound, name = getattr(thing, "__self__", None), getattr(thing, "__name__", None)
    if isinstance(thing, np.ufunc) and "O" not in "".join(thing.types[:1]):
        return "numpy", name
    if isinstance(thing, types.BuiltinFunctionType) and isinstance(bound, ModuleType | None):
        return str(thing.__module__).split(".")[0], name
    compiled = type(thing).__name__ in ("_ArrayFunctionDispatcher", "cython_function_or_method")
    return compiled and (library(thing), name)


def _is_native(cls: type) -> bool:
    """Whether a class is written in C, and so may keep state outside its attributes."""
    if cls in (object, Generic):
        return False
    own_constructor = isinstance(vars(cls).get("__new__"), types.BuiltinFunctionType)
    return own_constructor or cls.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) != _HEAP_TYPE


def _pickled(thing: Any) -> Any:
    try:
        reduce = copyreg.dispatch_table.get(type(thing))
        recipe = reduce(thing) if reduce else thing.__reduce_ex__(4)
    except Exception:
        raise _UnknownError(f"is a {type(thing).__name__}, whose state cannot be read") from None
    if isinstance(recipe, str):
        return recipe
    return [list(piece) if isinstance(piece, Iterator) else piece for piece in recipe[1:]]
