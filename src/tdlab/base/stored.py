"""Declares the classes that pickles and saved files may hold.

Such an object is stored as its *kind* and its *fields*, never by its module or its attributes, so
the class is free to move and to change. `training/storage` holds the formats and their migrations.
"""

import inspect
import sys
from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

VERSION = 3  # of saved runs, saved agents and pickles alike
UNVERSIONED = 2  # what a pickle of tdlab 0.1.0, which names no version, is taken to be

Fields = dict[str, Any]
BY_KIND: dict[str, Any] = {}
KIND_OF: dict[Any, str] = {}
_RECIPES: WeakKeyDictionary[FunctionType, tuple[Any, ...]] = WeakKeyDictionary()

_Declared = TypeVar("_Declared", bound=Callable[..., Any])


def stored(kind: str) -> Callable[[_Declared], _Declared]:
    """A decorator that stores a class's instances under this name, which must never change.

    The fields are the constructor's parameters, read from the attributes of the same names. So a
    new parameter needs only a default, while renaming or removing one needs a migration. A class
    whose attributes are not its parameters defines `_stored_fields(self)` and the class method
    `_from_stored(cls, **fields)`. A subclass is declared in its own right.

    On a function, it gives the name under which a field may hold that function.
    """

    def declare(thing: Any) -> Any:
        if (known := BY_KIND.get(kind)) and _full_name(known) == _full_name(thing):
            return thing  # its module is being run again, and the first class is the one in use
        BY_KIND[kind], KIND_OF[thing] = thing, kind
        if isinstance(thing, type):
            thing.__reduce_ex__ = _reduce  # type: ignore[assignment]
            if not issubclass(thing, BaseException | tuple):
                thing.__setstate__ = _set_state  # type: ignore[attr-defined]
        return thing

    return declare


def stored_closures(kind: str) -> Callable[[_Declared], _Declared]:
    """A decorator for a function that makes a problem out of closures, which pickle cannot name.

    Each is stored as this kind and the call's arguments, and is made again by the same call.
    """

    def declare(make: _Declared) -> _Declared:
        @wraps(make)
        def making(*arguments: Any, **options: Any) -> Any:
            made = make(*arguments, **options)
            for name, value in fields_of(made).items():
                if isinstance(value, FunctionType) and "<locals>" in value.__qualname__:
                    _RECIPES[value] = kind, arguments, options, name
            return made

        return cast(_Declared, stored(kind)(making))

    return declare


@cache
def parameters(cls: Any) -> dict[str, inspect.Parameter]:
    """What a declared class is rebuilt from, by each field's name, which has no underscore."""
    declared = inspect.signature(getattr(cls, "_from_stored", None) or cls.__init__).parameters
    if issubclass(cls, tuple):
        declared = inspect.signature(cls).parameters
    return {
        name.lstrip("_"): parameter
        for name, parameter in declared.items()
        if name != "self" and parameter.kind is not parameter.VAR_KEYWORD
    }


def fields_of(thing: Any) -> Fields:
    """The fields of an instance of a declared class."""
    if hasattr(thing, "_stored_fields"):
        return dict(thing._stored_fields())
    return {name: getattr(thing, it.name) for name, it in parameters(thing.__class__).items()}


def _full_name(thing: Any) -> tuple[str, str]:
    return thing.__module__, thing.__qualname__


def _reduce(thing: Any, protocol: int) -> Any:
    if (kind := KIND_OF.get(type(thing))) is None:  # a user's subclass
        return object.__reduce_ex__(thing, protocol)
    fields = fields_of(thing)
    functions = {
        name: recipe
        for name, value in fields.items()
        if isinstance(value, FunctionType) and (recipe := KIND_OF.get(value, _RECIPES.get(value)))
    }
    if functions:
        return _unpickle(), (kind, VERSION, fields | functions, tuple(functions))
    return _unpickle(), (kind, VERSION, fields)


def _set_state(thing: Any, attributes: Fields) -> None:
    """Today's pickles of a declared class set no state, so this one was written by 0.1.0."""
    if type(thing) in KIND_OF:
        current = _unpickle()(KIND_OF[type(thing)], UNVERSIONED, attributes)
        object.__setattr__(thing, "__dict__", vars(current))
    else:
        vars(thing).update(attributes)


def _unpickle() -> Any:
    """The one function of tdlab's that a pickle names."""
    return sys.modules["tdlab"].unpickle
