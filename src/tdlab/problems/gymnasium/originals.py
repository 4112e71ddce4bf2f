"""Whether an environment still runs the code that Gymnasium ships.

A module can be patched at any time, even before tdlab is imported, so no record of it can be
trusted. Instead its file is executed afresh, and the module in use is compared with that.
"""

import importlib.util
import inspect
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from tdlab.jit.bytecode import nested

_ENTRY_POINTS = "step", "reset", "__getattribute__", "__setattr__"
_MISSING = object()


def is_original(value: Any, cls: type, name: str) -> bool:
    """Whether `value` is what the source of `cls` defines, or inherits, under that name."""
    return _same(value, _original_member(cls, name))


def changed_code(layer: Any) -> dict[str, Any]:
    """The methods, functions and constants that `step` or `reset` use and that were changed.

    An overriding method of a subclass counts as a change.
    """
    return dict(_Comparison(layer).changes())


def changed_setting(env: Any, ignored: set[str]) -> str | None:
    """The name of an attribute that `step` or `reset` uses, whose value is not the usual one."""
    comparison = _Comparison(env)
    list(comparison.changes())
    used = comparison.names | {"observation_space", "action_space"}
    new = _original_class(type(env))()
    for name in sorted(used & vars(new).keys() - ignored):
        if not _same(getattr(env, name, _MISSING), getattr(new, name)):
            return str(name)
    return None


class _Comparison:
    """Follows the names that `step` and `reset` use, through methods, functions and modules."""

    def __init__(self, layer: Any) -> None:
        self.layer, self.cls = layer, next(filter(_is_shipped, type(layer).__mro__))
        self.names: set[str] = set()
        self.visited: set[CodeType] = set()

    def changes(self) -> Iterator[tuple[str, Any]]:
        for name in _ENTRY_POINTS:
            yield from self._in_attribute(name)

    def _in_attribute(self, name: str) -> Iterator[tuple[str, Any]]:
        if name in self.names or name == "render":
            return
        self.names.add(name)
        used = inspect.getattr_static(self.layer, name, _MISSING)
        original = _original_member(self.cls, name)
        if isinstance(original, cached_property):  # the instance holds its result
            used = inspect.getattr_static(type(self.layer), name, _MISSING)
        is_code = hasattr(type(used), "__get__") or hasattr(type(original), "__get__")
        if is_code and not _same(used, original):
            yield name, used
        for base in filter(_is_shipped, self.cls.__mro__):  # which `super()` reaches
            member = vars(base).get(name, _MISSING)
            if not _same(member, vars(_original_class(base)).get(name, _MISSING)):
                yield f"{base.__name__}.{name}", member
            yield from self._in_function(getattr(member, "fget", member))

    def _in_function(self, function: Any) -> Iterator[tuple[str, Any]]:
        if not isinstance(function, FunctionType) or function.__code__ in self.visited:
            return
        self.visited.add(function.__code__)
        if _is_shipped(function):
            names = [name for code in nested(function.__code__) for name in code.co_names]
            yield from self._in_module(sys.modules[function.__module__], names)
            for name in names:
                yield from self._in_attribute(name)

    def _in_module(self, module: ModuleType, names: list[str]) -> Iterator[tuple[str, Any]]:
        for name in names:
            used = vars(module).get(name, _MISSING)
            original = vars(_original_module(module.__name__)).get(name, _MISSING)
            if isinstance(used, FunctionType) and used.__module__ != module.__name__:
                # It was imported, so its own module holds the original.
                own = _original_module(used.__module__) if _is_shipped(used) else None
                original = getattr(own, name, original)
            elif isinstance(used, ModuleType) and used.__name__ == f"{module.__name__}.{name}":
                original = used  # a package gains its submodules as they are imported
            if not _same(used, original):
                yield f"{module.__name__.rpartition('.')[2]}.{name}", used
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
    if isinstance(used, cached_property) and isinstance(original, cached_property):
        return _same(used.func, original.func)
    if isinstance(used, property) and isinstance(original, property):
        return _same(used.fget, original.fget) and _same(used.fset, original.fset)
    if isinstance(used, type) and isinstance(original, type):
        return (used.__module__, used.__name__) == (original.__module__, original.__name__)
    if isinstance(used, np.ndarray | np.generic) or isinstance(original, np.ndarray):
        return np.array_equal(used, original)
    try:
        return bool(used == original)
    except ValueError:  # such as lists of arrays
        return False


def _is_shipped(thing: Any) -> bool:
    """Whether a module, class or function belongs to Gymnasium or to tdlab's environments."""
    module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    shipped = str(module).startswith(("gymnasium.", "tdlab.problems.gymnasium.envs"))
    return shipped and module != "gymnasium.logger"  # whose level is often set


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
