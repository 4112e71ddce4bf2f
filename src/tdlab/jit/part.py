"""Parts: plain Python objects whose methods also run as compiled code.

A part's attributes are numbers, tuples, arrays, functions and other parts. Compiled code may assign
numbers and flat tuples of numbers, and may change the contents of arrays. None and strings are
constants to it. An attribute of any other kind is an error only if compiled code uses it.
"""

from typing import Any, ClassVar

from tdlab.base.arrays import Compact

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

    _packed: Any = None  # set by a `Rewinder`, which has packed this part already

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
            if getattr(state.get(name), "ndim", 0) == 1 and len(state[name]) > _LONG_ARRAY:
                state[name] = Compact(state[name])
        return _rebuilt, (cls, state)


def _rebuilt(cls: type[Part], state: dict[str, Any]) -> Part:
    part = object.__new__(cls)
    vars(part).update(state)
    part.recompute_derived()
    return part


class Constant(int):
    """An integer that is built into the machine code, which can then unroll and fold it."""


def is_builtin(thing: Any) -> bool:
    """Whether a class or function is tdlab's own, rather than a user's."""
    return str(thing.__module__).startswith("tdlab.")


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


def address(array: Any) -> int:
    return int(array.ctypes.data)
