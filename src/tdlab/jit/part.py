"""Parts: plain Python objects whose methods also run as compiled code.

A part's attributes are numbers, arrays, functions and other parts. To compile a tree of parts, its
numbers and array addresses are packed into one array of 64-bit words. Its `Shape` says what each
word is, and is all that the machine code depends on.
"""

import struct
from types import FunctionType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tdlab.base.arrays import Compact, Offsets
from tdlab.base.errors import Error

_LONG_ARRAY = 4096  # a longer one is copied without its trailing zeros
_DECLARATIONS = "saved", "derived", "python_only", "not_rewound", "traced"


class Part:
    """The base of everything that runs inside the compiled loop.

    A subclass declares the roles of its attributes in the tuples below, which add to those of its
    bases. Indices into its arrays are checked, unless its class statement says `trusted=True`.
    That is not inherited, so a user's subclass is always checked.
    """

    trusted: ClassVar[bool] = False
    # The state that a saved run holds, under these names. A user's rule saves every attribute.
    saved: ClassVar[tuple[str, ...]] = ()
    # What `recompute_derived` works out from the other attributes. It is never stored.
    derived: ClassVar[tuple[str, ...]] = ()
    # What compiled code never sees.
    python_only: ClassVar[tuple[str, ...]] = ("_packed",)
    # Buffers that are always written before they are read, and so need no reset between runs.
    not_rewound: ClassVar[tuple[str, ...]] = ()
    # Buffers through which `explain` follows rewards and states.
    traced: ClassVar[tuple[str, ...]] = ()

    _packed: "Packed | None" = None  # set by a `Rewinder`, which has packed this part already

    def __init_subclass__(cls, *, trusted: bool = False) -> None:
        cls.trusted = trusted
        for role in _DECLARATIONS:
            if isinstance(getattr(cls, role), tuple):  # a user's setting may have the same name
                names = (name for base in cls.__mro__[::-1] for name in vars(base).get(role, ()))
                setattr(cls, role, tuple(dict.fromkeys(names)))

    def recompute_derived(self) -> None:
        """Set the attributes that are declared as `derived`."""

    def __reduce__(self) -> tuple[Any, ...]:
        cls = type(self)
        state = {name: value for name, value in vars(self).items() if name not in cls.derived}
        for name in cls.saved if cls.trusted else ():
            if np.ndim(state.get(name)) == 1 and len(state[name]) > _LONG_ARRAY:
                state[name] = Compact(state[name])
        return _rebuilt, (cls, state)


def _rebuilt(cls: type[Part], state: dict[str, Any]) -> Part:
    part = object.__new__(cls)
    vars(part).update(state)
    part.recompute_derived()
    return part


class Constant(int):
    """An integer that is built into the machine code, which can then unroll and fold it."""


class Field(NamedTuple):
    name: str
    offset: int  # in words from its part's start; negative for a part that was placed earlier
    kind: Any  # bool, int, float, a Shape, or a tuple that begins with one of the tags below


CONSTANT, ARRAY, VECTOR, FUNCTION, GENERATOR = "constant", "array", "vector", "function", "rng"


class Shape(NamedTuple):
    """A part's class and the layout of its words."""

    cls: type
    fields: tuple[Field, ...]
    size: int


def is_builtin(thing: Any) -> bool:
    """Whether a class or function is tdlab's own, rather than a user's."""
    return str(thing.__module__).startswith("tdlab.")


def user_functions(shape: Shape) -> list[FunctionType]:
    """The methods and functions in a shape that are not tdlab's own."""
    found = [value for cls in shape.cls.__mro__ for value in vars(cls).values()]
    for field in shape.fields:
        if isinstance(field.kind, Shape):
            found += user_functions(field.kind)
        elif isinstance(field.kind, tuple) and field.kind[0] == FUNCTION:
            found.append(field.kind[1])
    return [it for it in found if isinstance(it, FunctionType) and not is_builtin(it)]


def attributes(part: Part) -> list[tuple[str, Any]]:
    return [item for item in vars(part).items() if item[0] not in type(part).python_only]


def walk(root: Part) -> dict[str, Part]:
    """Every part of a tree once, by its dotted path."""
    found: dict[int, tuple[str, Part]] = {}

    def visit(path: str, part: Part) -> None:
        found[id(part)] = path, part
        for name, value in attributes(part):
            if isinstance(value, Part) and id(value) not in found:
                visit(f"{path}{name}.", value)

    visit("", root)
    return dict(found.values())


class Packed:
    """A tree of parts as words. Compiled code changes the words; `sync` updates the parts.

    With `checked`, indices are checked even in trusted parts.
    """

    def __init__(self, root: Part, *, checked: bool = False) -> None:
        self._checked = checked
        self._values: list[Any] = []
        self._codes: list[str] = []
        self._numbers: list[tuple[Part, str, int, Any]] = []
        self._placed: dict[int, tuple[int, Shape]] = {}
        self.arrays: list[tuple[Part, str, Any, int]] = []  # with addresses; keeps them alive
        self.shape = self._place(root)[1]
        self._format = struct.Struct("".join(self._codes))
        self.words: Offsets = np.frombuffer(self._format.pack(*self._values), np.int64).copy()

    def sync(self) -> None:
        values = self._format.unpack(self.words.data)
        for part, name, at, kind in self._numbers:
            value = values[at : at + kind[1]] if isinstance(kind, tuple) else kind(values[at])
            setattr(part, name, value)

    def _place(self, part: Part) -> tuple[int, Shape]:
        start, fields = len(self._values), []
        if (packed := part._packed) is not None:  # Python never reads its numbers again
            self._values += packed._values
            self._codes += packed._codes
            self._placed[id(part)] = start, packed.shape
            return self._placed[id(part)]
        for name, value in attributes(part):
            at = len(self._values)
            if isinstance(value, Part):
                at, kind = self._placed.get(id(value)) or self._place(value)
            else:
                kind = self._append(part, name, value)
            fields.append(Field(name, at - start, kind))
        self._placed[id(part)] = start, Shape(type(part), (*fields,), len(self._values) - start)
        return self._placed[id(part)]

    def _append(self, part: Part, name: str, value: Any) -> Any:
        """Add one attribute's words, and return its kind."""
        kind: Any = _NUMBER_KINDS.get(type(value))
        if kind is not None:
            self._numbers.append((part, name, len(self._values), kind))
            self._values.append(kind(value))
            self._codes.append("d" if kind is float else "q")
            return kind
        if isinstance(value, Constant):
            return CONSTANT, int(value)
        if (
            isinstance(value, np.ndarray)
            and value.flags.c_contiguous
            and value.dtype.kind in "biuf"
        ):
            self.arrays.append((part, name, value, address(value)))
            self._extend("q", self.arrays[-1][-1], *value.shape)
            return ARRAY, value.dtype.char, value.ndim, self._checked or not type(part).trusted
        if isinstance(value, tuple) and value and all(isinstance(x, int | float) for x in value):
            self._numbers.append((part, name, len(self._values), (VECTOR, len(value))))
            self._extend("d", *value)
            return VECTOR, len(value)
        if isinstance(value, FunctionType):
            return FUNCTION, value
        if isinstance(value, np.random.Generator):
            self._extend("q", *_generator_addresses(value))
            return (GENERATOR,)
        raise Error(
            f"{type(part).__name__}.{name} is a {type(value).__name__}, which compiled code cannot "
            "hold. Use numbers and contiguous NumPy arrays of numbers."
        )

    def _extend(self, code: str, *values: Any) -> None:
        self._codes.append(code * len(values))
        self._values += values


_NUMBER_KINDS: dict[type, type] = {
    **{bool: bool, np.bool_: bool, float: float, np.float64: float, np.float32: float},
    **{int: int, np.int64: int, np.int32: int},
}


def address(array: Any) -> int:
    return int(array.ctypes.data)


def _generator_addresses(generator: np.random.Generator) -> list[int]:
    import ctypes

    bits: Any = generator.bit_generator.ctypes
    pointers = bits.state, bits.next_uint64, bits.next_uint32, bits.next_double
    return [ctypes.cast(pointer, ctypes.c_void_p).value or 0 for pointer in pointers]
