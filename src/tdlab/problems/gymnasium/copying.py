"""Copies of environments that keep every attribute.

An `EzPickle` object is copied by calling its constructor again, which loses whatever was set on
it afterwards. So its attributes travel beside it, and are put back on the copy.
"""

import io
import pickle
from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle
from gymnasium.utils import EzPickle

Attribute = tuple[Any, tuple[str, ...], Any]  # an object, a path of names from it, and the value

PICKLING_ERRORS = TypeError, ValueError, RuntimeError, AttributeError, pickle.PickleError
_CLASSES: WeakValueDictionary[int, type] = WeakValueDictionary()


def copied(env: Any) -> Any:
    """An independent copy, for use in this process."""
    twin, attributes = pickle.loads(_Pickled((env, lost_attributes(env))).data)
    restore(attributes)
    return twin


def lost_attributes(env: Any) -> list[Attribute]:
    """The attributes that a pickle of `env` would leave out, and that can be pickled."""
    rebuilt = {id(it): it for it in _Pickled(env).rebuilt}
    lost: list[Attribute] = []
    while unvisited := [it for it in rebuilt.values() if it is not None]:
        rebuilt = dict.fromkeys(rebuilt)
        for owner in unvisited:
            for path, value, pickled in _picklable(owner, (), {id(owner)}):
                lost.append((owner, path, value))
                rebuilt = {id(it): it for it in pickled.rebuilt} | rebuilt
    return lost


def restore(attributes: list[Attribute]) -> None:
    """Set the attributes that came out of the constructor differently."""
    for owner, (*parents, name), value in attributes:
        for parent in parents:
            owner = getattr(owner, parent, None)
        if not hasattr(owner, "__dict__"):
            continue  # a resource that the copy has not opened yet
        # An equal value stays, since the constructor may have shared it with other objects.
        if name not in owner.__dict__ or not _equal(owner.__dict__[name], value):
            owner.__dict__[name] = value


def _picklable(
    thing: Any, path: tuple[str, ...], seen: set[int]
) -> Iterator[tuple[tuple[str, ...], Any, "_Pickled"]]:
    """Each attribute that can be pickled, or else the attributes of that one, and so on."""
    for name, value in vars(thing).items():
        try:
            pickled = _Pickled(value)
        except PICKLING_ERRORS:
            if id(value) not in seen and hasattr(value, "__dict__"):
                yield from _picklable(value, (*path, name), seen | {id(value)})
        else:
            yield (*path, name), value, pickled


def _equal(first: Any, second: Any) -> bool:
    try:
        return _Pickled(first).data == _Pickled(second).data
    except PICKLING_ERRORS:
        return False


class _Pickled(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickle for this process alone, with a list of the `EzPickle` objects in it."""

    def __init__(self, thing: Any) -> None:
        super().__init__(file := io.BytesIO())
        self.rebuilt: list[Any] = []
        self.dump(thing)
        self.data = file.getvalue()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type):
            # Left to itself, cloudpickle rewrites a notebook's class when it loads one, and the
            # methods then read a frozen copy of the notebook's variables.
            _CLASSES[id(thing)] = thing
            return _class_with_id, (id(thing),)
        if isinstance(thing, EzPickle):
            self.rebuilt.append(thing)
        return super().reducer_override(thing)


def _class_with_id(key: int) -> type:
    return _CLASSES[key]
