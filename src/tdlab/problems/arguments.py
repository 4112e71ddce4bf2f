"""Checks the arguments that a user gives to code that does not check them, such as an environment.

To `FrozenLakeEnv`, `is_slippery="no"` is true. An argument's default shows what kind is due.
"""

import inspect
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.problems.options import parameters_of


def check_arguments(maker: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
    """Refuse an argument of a class or a function that is of the wrong kind for its parameter."""
    kinds = {name: _kind(parameter) for name, parameter in parameters_of(maker).items()}
    for name, value in arguments.items():
        kind, is_flag = kinds.get(name), isinstance(value, bool | np.bool_)
        if kind is bool and not (is_flag or value is None or _is_zero_or_one(value)):
            raise Error(f"{name} must be true or false, not {value!r:.80}.")
        if kind in (int, float, Real) and (
            isinstance(value, str) or (is_flag and kind is not Real)
        ):
            raise Error(f"{name} must be a number, not {value!r:.80}.")
        if kind is str and is_flag:
            raise Error(
                f"{name} must be text, not {value}. On the command line, keep a word such as off "
                f"as text with quotes: -o \"{name}='off'\"."
            )


def _is_zero_or_one(value: Any) -> bool:
    return isinstance(value, Real) and value in (0, 1)


def _kind(parameter: inspect.Parameter) -> type | None:
    """The one type that the annotation allows besides None or, with none, the default's type."""
    if parameter.annotation is parameter.empty:
        either = type(parameter.default) is int and parameter.default in (0, 1)  # may be a flag
        return Real if either else type(parameter.default)
    written = parameter.annotation
    text = written if isinstance(written, str) else inspect.formatannotation(written)
    name = text.removeprefix("Optional[").removesuffix("]").removesuffix(" | None")
    return {"bool": bool, "int": int, "float": float, "str": str}.get(name)
