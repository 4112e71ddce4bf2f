"""The state of a tree of parts, by name.

A name is a path of attributes, such as `learner.rule.Q.weights`. It holds no class's name, and one
of tdlab's parts gives only the attributes that it declares as `saved`.
"""

import inspect
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from copy import copy, deepcopy
from functools import partial
from logging import Logger
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from tdlab.base.arrays import trimmed
from tdlab.base.stored import Fields
from tdlab.jit.part import Part, is_builtin

# What a wrapper holds has the path of the wrapper, so that no name depends on whether it is there,
# unless the two save attributes of the same name.
_WRAPPED = "inner", "values"
_CODE = type, ModuleType, partial, np.ufunc, Logger


def state_of(root: Part) -> tuple[Fields, Fields]:
    """The values, and the buffers: tdlab's own arrays, flat and without their trailing zeros."""
    values, buffers = Fields(), Fields()
    for path, part in _each_once(root):
        for name in _saved(part):
            value = getattr(part, name)
            assert path + name not in values | buffers, f"two parts both save {path}{name}"
            if isinstance(value, np.ndarray) and is_builtin(type(part)):
                buffers[path + name] = trimmed(value.ravel())
            else:
                values[path + name] = value
    return values, buffers


def set_state(root: Part, values: Fields, buffers: Fields, required: Collection[str]) -> None:
    """Put stored state into a fresh tree. A ValueError says that it does not fit.

    Whatever is not stored keeps its first value, since it was declared after the state was taken.
    Only what is `required` cannot be missing.
    """
    parts, filled = defaultdict(list), set()  # a wrapper shares its path with what it wraps
    for path, part in _paths(root):
        parts[path].append(part)
    for key, value in (values | buffers).items():
        path, dot, name = key.rpartition(".")
        holders = [it for it in parts[path + dot] if hasattr(it, name) or not is_builtin(type(it))]
        if not holders:
            raise ValueError(f"nothing here is called {key}")
        part = holders[-1]
        filled.add((id(part), name))
        if is_builtin(type(part)) and name not in part.saved:
            continue  # it follows from the settings
        if key in buffers:
            _fill(getattr(part, name), value)
        elif is_builtin(type(part)):
            setattr(part, name, _like(getattr(part, name), value))
        else:
            _set_users(part, name, value, root)
    for path, part in _each_once(root):
        for name in _saved(part):
            if path + name in required and (id(part), name) not in filled:
                raise ValueError(f"{path}{name} is missing")
    for _, part in _each_once(root):
        part.recompute_derived()


def _saved(part: Part) -> list[str]:
    if is_builtin(type(part)):
        return [name for name in part.saved if name in vars(part)]
    derived = type(part).derived
    return [name for name, it in vars(part).items() if name not in derived and _is_state(it)]


def _is_state(value: Any) -> bool:
    """Code, parts and tdlab's other objects, such as the setup, are made anew by `__init__`."""
    if isinstance(value, list | tuple | dict) and value:
        return any(map(_is_state, value.values() if isinstance(value, dict) else value))
    is_code = inspect.isroutine(value) or isinstance(value, _CODE) or hasattr(value, "py_func")
    return not (is_code or isinstance(value, Part) or is_builtin(type(value)))


def _parts_in(name: str, value: Any) -> Iterator[tuple[str, Part]]:
    if isinstance(value, Part):
        yield name, value
    elif isinstance(value, list | tuple | dict):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        yield from ((f"{name}.{at}", item) for at, item in items if isinstance(item, Part))


def _paths(part: Part, path: str = "", above: tuple[int, ...] = ()) -> Iterator[tuple[str, Part]]:
    """Every path to every part, so that a shared part is found by any of its names."""
    yield path, part
    above = (*above, id(part))
    for attribute, value in vars(part).items():
        for name, child in _parts_in(attribute, value):
            if id(child) not in above:
                is_wrapped = name in _WRAPPED and is_builtin(type(part))
                is_wrapped = is_wrapped and set(part.saved).isdisjoint(child.saved)
                yield from _paths(child, path if is_wrapped else f"{path}{name}.", above)


def _each_once(root: Part) -> list[tuple[str, Part]]:
    first: dict[int, tuple[str, Part]] = {}
    for path, part in _paths(root):
        first.setdefault(id(part), (path, part))
    return list(first.values())


def _fill(array: Any, head: Any) -> None:
    flat = array.reshape(-1)
    if head.ndim != 1 or len(head) > len(flat):
        raise ValueError(f"an array of shape {head.shape} does not fit {len(flat):,} cells")
    np.copyto(flat[: len(head)], head, casting="equiv")
    rest = flat[len(head) :]
    rest[rest != 0] = 0  # writing to all of a long buffer would make its memory real


def _like(fresh: Any, value: Any) -> Any:
    """A stored number or vector, in the type that compiled code expects."""
    if isinstance(fresh, tuple):
        return tuple(_like(*pair) for pair in zip(fresh, value, strict=True))
    if not isinstance(fresh, int | float | np.generic):
        raise ValueError(f"{value!r:.40} stands where an array should")
    if isinstance(fresh, int):
        np.int64(value)  # which raises if it would overflow a word
    return type(fresh)(value)


def _set_users(part: Part, name: str, value: Any, root: Part) -> None:
    fresh: Any = getattr(part, name, None)
    if not _is_state(fresh):
        raise ValueError(f"{name} is not a part of the rule's state")
    if not _is_viewed(fresh, root):  # a new object, since the fresh one may be the user's global
        setattr(part, name, _in_the_class_of(fresh, deepcopy(value)))
    elif np.shape(value) != fresh.shape:
        setattr(part, name, np.array(value))
    elif fresh.flags.writeable:
        fresh[...] = value


def _is_viewed(value: Any, root: Part) -> bool:
    """Whether it is an array whose memory the tree also holds under another name."""
    if not isinstance(value, np.ndarray):
        return False
    held = (it for _, part in _each_once(root) for it in vars(part).values())
    return sum(isinstance(it, np.ndarray) and np.may_share_memory(it, value) for it in held) > 1


def _in_the_class_of(fresh: Any, value: Any) -> Any:
    """A file holds the contents of a user's object or container, but not its class."""
    if isinstance(value, SimpleNamespace) and hasattr(fresh, "__dict__"):
        made = copy(fresh)
        for name, inside in vars(value).items():
            vars(made)[name] = _in_the_class_of(vars(fresh).get(name), inside)
        return made
    if isinstance(fresh, dict | deque) and isinstance(value, dict | deque):
        made = copy(fresh)
        made.clear()
        (made.extend if isinstance(made, deque) else made.update)(value)
        return made
    return fresh._make(value) if hasattr(fresh, "_make") and isinstance(value, tuple) else value
