"""Whether an environment still runs the code that Gymnasium ships.

A module can be patched at any time, even before tdlab is imported, so no record of it can be
trusted. Instead its file is executed afresh, and the module in use is compared with that.
"""

import importlib.util
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from tdlab.problems.gymnasium.bytecode import names_in

_ENTRY_POINTS = "step", "reset", "__getattribute__", "__setattr__"
_MISSING = object()


def is_original(value: Any, cls: type, name: str) -> bool:
    """Whether `value` is what the source of `cls` defines, or inherits, under that name."""
    return _same(value, _original_member(cls, name))


def changed_code(layer: Any, cls: type) -> str | None:
    """The name of a method, function or constant that `step` or `reset` uses and that was changed.

    `layer` is an instance of `cls`, or of a subclass.
    """
    return next(_Comparison(layer, cls).changes(), None)


def changed_setting(env: Any, ignored: set[str]) -> str | None:
    """The name of an attribute that `step` or `reset` uses, and that a new `env` has otherwise."""
    comparison = _Comparison(env, type(env))
    list(comparison.changes())
    new = _original_class(type(env))()
    for name in sorted((comparison.names & vars(new).keys()) - ignored):
        if not _same(getattr(env, name, _MISSING), getattr(new, name)):
            return name
    return None


class _Comparison:
    """Follows the names that `step` and `reset` use, through methods, functions and modules."""

    def __init__(self, layer: Any, cls: type) -> None:
        self.layer, self.cls = layer, cls
        self.names: set[str] = set()
        self.visited: set[CodeType] = set()

    def changes(self) -> Iterator[str]:
        for name in _ENTRY_POINTS:
            yield from self._in_attribute(name)

    def _in_attribute(self, name: str) -> Iterator[str]:
        if name in self.names or name == "render":
            return
        self.names.add(name)
        used = inspect.getattr_static(self.layer, name, _MISSING)
        original = _original_member(self.cls, name)
        is_code = hasattr(type(used), "__get__") or hasattr(type(original), "__get__")
        if is_code and not _same(used, original):
            yield name
        for base in filter(_is_shipped, self.cls.__mro__):  # which `super()` reaches
            member = vars(base).get(name, _MISSING)
            if not _same(member, vars(_original_class(base)).get(name, _MISSING)):
                yield f"{base.__name__}.{name}"
            yield from self._in_function(getattr(member, "fget", member))

    def _in_function(self, function: Any) -> Iterator[str]:
        if not isinstance(function, FunctionType) or function.__code__ in self.visited:
            return
        self.visited.add(function.__code__)
        if _is_shipped(function):
            names = names_in(function.__code__)
            yield from self._in_module(sys.modules[function.__module__], names)
            for name in names:
                yield from self._in_attribute(name)

    def _in_module(self, module: ModuleType, names: list[str]) -> Iterator[str]:
        for name in names:
            used = vars(module).get(name, _MISSING)
            original = vars(_original_module(module.__name__)).get(name, _MISSING)
            if isinstance(used, FunctionType) and used.__module__ != module.__name__:
                # It was imported, so its own module holds the original.
                own = _original_module(used.__module__) if _is_shipped(used) else None
                original = getattr(own, name, _MISSING)
            if not _same(used, original):
                yield f"{module.__name__.rpartition('.')[2]}.{name}"
            elif isinstance(used, ModuleType) and _is_shipped(used):
                yield from self._in_module(used, [other for other in names if other != name])
            else:
                yield from self._in_function(used)


def _same(used: Any, original: Any) -> bool:
    if used is original:
        return True
    if isinstance(used, FunctionType) and isinstance(original, FunctionType):
        return (used.__code__, used.__defaults__, used.__kwdefaults__) == (
            original.__code__,
            original.__defaults__,
            original.__kwdefaults__,
        )
    if isinstance(used, property) and isinstance(original, property):
        return _same(used.fget, original.fget) and _same(used.fset, original.fset)
    if isinstance(used, type) and isinstance(original, type):
        return (used.__module__, used.__name__) == (original.__module__, original.__name__)
    if isinstance(used, np.ndarray | np.generic) or isinstance(original, np.ndarray):
        return np.array_equal(used, original)
    return bool(used == original)


def _is_shipped(thing: Any) -> bool:
    """Whether a module, class or function belongs to Gymnasium or to tdlab's environments."""
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    return str(module).startswith(("gymnasium.", "tdlab.problems.gymnasium.envs"))


def _original_member(cls: type, name: str) -> Any:
    bases = (_original_class(base) if _is_shipped(base) else base for base in cls.__mro__)
    return next((vars(base)[name] for base in bases if name in vars(base)), _MISSING)


def _original_class(cls: type) -> Any:
    return getattr(_original_module(cls.__module__), cls.__name__)


@cache
def _original_module(name: str) -> ModuleType:
    spec = sys.modules[name].__spec__
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
