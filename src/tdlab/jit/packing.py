"""Packs a tree of parts into one array of 64-bit words, and works out its `Shape`.

A user's function is packed like a part whose attributes are the values that it reads. So those
values are data, and simulators that differ only in them share their machine code.
"""

import ctypes
import enum
import struct
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from functools import partial
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from tdlab.base.arrays import Offsets
from tdlab.jit import bytecode, shapes, sorting, stand_ins
from tdlab.jit.identity import attributes as attributes_of
from tdlab.jit.part import Constant, Part, address, attributes, is_builtin
from tdlab.jit.shapes import Array, Code, Field, Items, Refused, Shape, fixed
from tdlab.jit.sorting import Site
from tdlab.jit.user_code import GLOBAL_RANDOMNESS, is_global_randomness

_OPERATORS = "__call__", "__getitem__", "__setitem__", "__len__", "__contains__"
_MOST_ITEMS = 1000  # Numba's limit for a tuple


class Packed:
    """A tree of parts as words. Compiled code changes the words; `sync` updates the parts.

    With `checked`, indices are checked even in trusted parts.
    """

    def __init__(self, root: Part, *, checked: bool = False) -> None:
        self._checked = checked
        self._words_in_code: set[str] = set(_OPERATORS)
        self.failure = _failure_word()
        while True:
            varying = len(sorting.varying)
            self._pack(root)
            # Code that was met late may ask for more, or show that an integer varies.
            if not self._left_out & self._words_in_code and varying == len(sorting.varying):
                break
        self._format = struct.Struct("".join(self._codes))
        self.words: Offsets = np.frombuffer(self._format.pack(*self._values), np.int64).copy()

    def sync(self) -> None:
        for part, name, value in self._read(self._format.unpack(self.words.data)):
            if name in vars(part) or value != getattr(part, name):  # else it is still the class's
                setattr(part, name, value)

    def numbers(self) -> list[tuple[Part, str, Any]]:
        """What compiled code holds for each number, in trees that were packed already too."""
        values = self._format.unpack(self.words.data)
        inner = (it for start, packed in self._inner for it in packed._read(values[start:]))
        return [*self._read(values), *inner]

    def writable_arrays(self) -> list[tuple[Part, str, Any]]:
        """The arrays that a run may change, in trees that were packed already too."""
        everything = [
            it for packed in (self, *(it for _, it in self._inner)) for it in packed.arrays
        ]
        return [(part, name, array) for part, name, array, _ in everything if array.flags.writeable]

    def _read(self, values: tuple[Any, ...]) -> Iterator[tuple[Part, str, Any]]:
        for part, name, at, kind in self._numbers:
            if isinstance(kind, Items):
                items = [item.kind(values[word]) for word, item in enumerate(kind.fields, at)]
                yield part, name, getattr(kind.cls, "_make", tuple)(items)
            else:
                yield part, name, kind(values[at])

    def _pack(self, root: Part) -> None:
        self._values: list[Any] = []
        self._codes: list[str] = []
        self._numbers: list[tuple[Part, str, int, Any]] = []
        self._placed: dict[int, tuple[int, Any]] = {}
        self._left_out: set[str] = set()
        self._alive: list[Any] = []  # what must keep its address or its id
        self.arrays: list[tuple[Part, str, Any, int]] = []  # those of parts, with their addresses
        self.functions: list[FunctionType] = []  # those that are compiled as users' code
        self._inner: list[tuple[int, Packed]] = []  # trees that were packed already
        self.shape: Shape = self._part(root)[1]

    def _part(self, part: Part) -> tuple[int, Shape]:
        start, cls, fields = len(self._values), type(part), []
        if (packed := part._packed) is not None:  # Python never reads its numbers again
            self._values += packed._values
            self._codes += packed._codes
            self.functions += packed.functions
            self._inner.append((start, packed))
            self._placed[id(part)] = start, packed.shape
            return self._placed[id(part)]
        self._placed[id(part)] = start, Refused("refers back to its own holder")
        members = [] if is_builtin(cls) else self._members(part, cls)
        # Runs share what is on the class, so they may only read it, unless it is a number.
        numbers = [it for it in members if type(it[1]) in sorting.NUMBER_KINDS]
        for name, value in attributes(part) + numbers:
            at, kind = self._attribute(part, name, value)
            fields.append(Field(name, at - start, _from_start(kind, start)))
        shared = [it for it in members if type(it[1]) not in sorting.NUMBER_KINDS]
        fields += self._fields(shared, (cls,), start)
        self._placed[id(part)] = start, Shape(cls, (*fields,), len(self._values) - start)
        return self._placed[id(part)]

    def _attribute(self, part: Part, name: str, value: Any) -> tuple[int, Any]:
        """Add the words of something that compiled code may change. Give its place and kind."""
        at = len(self._values)
        if type(value) in sorting.NUMBER_KINDS or (
            isinstance(value, tuple) and sorting.are_numbers(value)
        ):
            kind = self._flat(value)
            if not isinstance(kind, Refused):
                self._numbers.append((part, name, at, kind))
            return at, kind
        if isinstance(value, np.ndarray):
            if not value.flags.c_contiguous:
                return at, Refused("is not contiguous. Make it with np.ascontiguousarray")
            self.arrays.append((part, name, value, address(value)))
            return at, self._array(value, checked=self._checked or not type(part).trusted)
        if isinstance(value, np.random.Generator):
            self._alive.append(value)
            self._extend("q", *_generator_addresses(value))
            return at, np.random.Generator
        if isinstance(value, Part):
            return self._placed.get(id(value)) or self._part(value)
        if isinstance(value, tuple):
            inside = [
                self._attribute(part, name, it)
                if isinstance(it, Part | np.ndarray)
                else self._value(it, None)
                for it in value
            ]
            return at, _items(value, inside)
        return self._value(value, (type(part), name))

    def _flat(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return _items(value, [(len(self._values), self._flat(item)) for item in value])
        kind = sorting.NUMBER_KINDS[type(value)]
        if kind is int and not -(2**63) <= value < 2**63:
            return Refused("does not fit in 64 bits. Make it a float")
        self._values.append(kind(value))
        self._codes.append("d" if kind is float else "q")
        return kind

    def _value(self, value: Any, site: Site | None) -> tuple[int, Any]:
        """Add the words of something that compiled code only reads. Give its place and kind."""
        at = len(self._values)
        if isinstance(value, Constant | enum.IntEnum):
            return at, fixed(int(value))
        if sorting.is_constant(value) and (
            not sorting.has_integers(value) or sorting.is_steady(site, value)
        ):
            return at, fixed(value)
        if type(value) in (float, np.float64, int, np.int64):
            return at, self._flat(value)
        if isinstance(value, np.ndarray):
            return at, self._array(value, checked=True, read_only=True)
        if isinstance(value, Part):
            return self._placed.get(id(value)) or self._part(value)
        if is_global_randomness(value):
            return at, Refused(GLOBAL_RANDOMNESS)
        if id(value) not in self._placed:
            self._alive.append(value)
            self._placed[id(value)] = at, sorting.circular(value)
            self._placed[id(value)] = self._compound(value, site)
        return self._placed[id(value)]

    def _compound(self, value: Any, site: Site | None) -> tuple[int, Any]:
        at = len(self._values)
        if isinstance(value, list | range) or (
            type(value) is tuple and len(value) > stand_ins.LONGEST_TUPLE
        ):
            value = stand_ins.as_sequence(value)
            if isinstance(value, np.ndarray):
                return self._value(value, None)
        if isinstance(value, tuple):
            if len(value) > _MOST_ITEMS:
                return at, Refused(
                    f"holds over {_MOST_ITEMS:,} things. Make it an array of numbers"
                )
            return at, _items(value, [self._value(item, None) for item in value])
        if type(value) in (dict, OrderedDict, MappingProxyType, set, frozenset):
            self._in_code([key for key in (*value, "items") if isinstance(key, str)])
            lookup = stand_ins.as_lookup(value, self._words_in_code)
            return self._record(type(lookup), vars(lookup).items(), site)
        if isinstance(value, MethodType):
            return self._applied(value.__func__, (value.__self__,), {}, site)
        if isinstance(value, partial):
            return self._applied(value.func, value.args, value.keywords, site)
        if hasattr(type(value), "nopython_signatures"):
            return self._function(value.py_func, wraps=True)
        if isinstance(value, FunctionType) and not sorting.has_compiled_form(value):
            return self._function(value)
        if sorting.is_record(value):
            return self._object(value, site)
        if callable(value) or isinstance(value, ModuleType | np.dtype | np.generic):
            return at, fixed(value)
        return at, Refused(f"is a {type(value).__name__}. Use numbers and NumPy arrays")

    def _array(self, array: Any, *, checked: bool, read_only: bool = False) -> Any:
        dtype, was_list = array.dtype, isinstance(array, stand_ins.ListArray)
        if not sorting.is_plain(array):
            return Refused(f"is a {type(array).__name__} of {dtype}. Use a plain array of numbers")
        if read_only:
            array = np.require(array, requirements=["C", "A"])
            self._alive.append(array)
        self._extend("q", address(array), *array.shape)
        return Array(dtype, array.ndim, checked, read_only, was_list)

    def _function(
        self, function: FunctionType, *, wraps: bool = False, preset: Any = ()
    ) -> tuple[int, Shape]:
        code, start = function.__code__, len(self._values)
        self.functions.append(function)
        self._words_in_code |= bytecode.words(code)
        with_defaults = code.co_varnames[: code.co_argcount][::-1]
        defaults = dict(zip(with_defaults, (function.__defaults__ or ())[::-1], strict=False))
        defaults |= (function.__kwdefaults__ or {}) | dict(preset)
        read = bytecode.values_read(function, through=(ModuleType, type, enum.Enum))
        for name in read.keys() & bytecode.subscripts(code):  # a tuple's index must be a constant
            read[name] = Constant(read[name]) if type(read[name]) is int else read[name]
        read |= {shapes.default_field(name): value for name, value in defaults.items()}
        failure = Field(shapes.FAILURE, 0, self._array(self.failure, checked=False))
        fields = failure, *self._fields(read.items(), (code,), start)
        owner = bytecode.closed_over(function).get("__class__")
        described = Code(code, code.co_filename, tuple(defaults), owner, wraps)
        return start, Shape(FunctionType, fields, len(self._values) - start, described, True)

    def _applied(
        self, function: Any, first: Any, keywords: Any, site: Site | None
    ) -> tuple[int, Any]:
        start = len(self._values)
        if not keywords:
            at, kind = self._value(function, site)
        elif isinstance(function, FunctionType):
            at, kind = self._function(function, preset=keywords)
        else:
            return start, Refused("gives keywords to something that is not a plain function")
        fields = (
            Field("function", at - start, _from_start(kind, start)),
            *self._fields([("first", first)], site, start),
        )
        return start, Shape(stand_ins.Applied, fields, len(self._values) - start, read_only=True)

    def _object(self, thing: Any, site: Site | None) -> tuple[int, Shape]:
        """A module, class or instance, with just the attributes that some code names."""
        if isinstance(thing, type):
            found = {name: getattr(thing, name) for name in dir(thing) if name[:2] != "__"}
        else:
            found = vars(thing) if isinstance(thing, ModuleType) else attributes_of(thing)
        named = [(name, found[name]) for name in self._in_code(found)]
        return self._record(type(thing), named + self._members(thing, type(thing)), site)

    def _record(
        self, cls: type, values: Iterable[tuple[str, Any]], site: Site | None
    ) -> tuple[int, Shape]:
        start = len(self._values)
        fields = tuple(self._fields(values, site, start))
        return start, Shape(cls, fields, len(self._values) - start, read_only=True)

    def _fields(
        self, values: Iterable[tuple[str, Any]], site: Site | None, start: int
    ) -> Iterator[Field]:
        for name, value in values:
            at, kind = self._value(value, site and (*site, name))
            yield Field(name, at - start, _from_start(kind, start))

    def _members(self, thing: Any, cls: type) -> list[tuple[str, Any]]:
        """The functions and shared values that a user wrote in an object's classes."""
        found, own = [], shapes.own_bases(cls)
        hidden = {*getattr(thing, "__dict__", ()), *(vars(Part) if own else ())}
        for index, base in enumerate(cls.__mro__):
            if base not in own and bytecode.library(base) not in sorting.NOT_COMPILED:
                names = [it for it in vars(base) if it[:2] != "__" or it in _OPERATORS]
                for name in names if own else self._in_code(names):  # tdlab calls a part's methods
                    if roles := sorting.roles(vars(base)[name]):
                        found += [(shapes.member_field(name, it, index), f) for it, f in roles if f]
                    elif name not in hidden and not hasattr(vars(base)[name], "__get__"):
                        found.append((name, vars(base)[name]))
            hidden |= vars(base).keys()
        return found

    def _in_code(self, names: Iterable[str]) -> list[str]:
        self._left_out |= set(names) - self._words_in_code
        return [name for name in names if name in self._words_in_code]

    def _extend(self, code: str, *values: Any) -> None:
        self._codes.append(code * len(values))
        self._values += values


def _items(value: tuple[Any, ...], placed: list[tuple[int, Any]]) -> Any:
    """A tuple's kind. Its offsets count from the first word of all, until `_from_start`."""
    refused = [kind for _, kind in placed if isinstance(kind, Refused)]
    cls = type(value) if hasattr(value, "_fields") else tuple
    return refused[0] if refused else Items(cls, tuple(Field("", *item) for item in placed))


def _from_start(kind: Any, start: int) -> Any:
    if not isinstance(kind, Items):
        return kind
    moved = (Field("", it.offset - start, _from_start(it.kind, start)) for it in kind.fields)
    return Items(kind.cls, tuple(moved))


_of_thread = threading.local()


def _failure_word() -> Offsets:
    """Where users' code notes the line that failed. All that one thread packs shares it."""
    word: Offsets = vars(_of_thread).setdefault("failure", np.zeros(1, np.int64))
    return word


def _generator_addresses(generator: np.random.Generator) -> list[int]:
    bits: Any = generator.bit_generator.ctypes
    pointers = bits.state, bits.next_uint64, bits.next_uint32, bits.next_double
    return [ctypes.cast(pointer, ctypes.c_void_p).value or 0 for pointer in pointers]
