"""Gymnasium's spaces as their class's name and their constructor's arguments."""

from typing import Any

from gymnasium import spaces

from tdlab.base.stored import Fields

# Each argument is also an attribute.
_ARGUMENTS = {
    "Discrete": ("n", "start"),
    "MultiDiscrete": ("nvec", "start", "dtype"),
    "MultiBinary": ("n",),
    "Box": ("low", "high", "dtype"),
    "Tuple": ("spaces",),
    "Dict": ("spaces",),
}


def described(space: Any) -> tuple[str, Fields]:
    name = next(name for name in _ARGUMENTS if isinstance(space, getattr(spaces, name)))
    arguments = {argument: getattr(space, argument) for argument in _ARGUMENTS[name]}
    if "dtype" in arguments:
        arguments["dtype"] = space.dtype.name
    if name == "Dict":  # a plain dict would be sorted by its keys
        arguments["spaces"] = list(space.spaces.items())
    return name, arguments


def built(name: str, arguments: Fields) -> Any:
    return getattr(spaces, name)(**{argument: arguments[argument] for argument in _ARGUMENTS[name]})
