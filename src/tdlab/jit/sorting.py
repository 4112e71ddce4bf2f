"""Sorts the values that users' code reads: constants, holders of settings, functions to compile."""

import enum
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from tdlab.jit import bytecode, shapes
from tdlab.jit.compilation import INLINE
from tdlab.jit.shapes import Refused, fixed
from tdlab.jit.stand_ins import LONGEST_TUPLE, ListArray

NUMBER_KINDS: dict[type, type] = {
    **{bool: bool, np.bool_: bool, float: float, np.float64: float, np.float32: float},
    **{int: int, np.int64: int, np.int32: int},
}
# Numba has its own versions of these libraries' functions, or none.
NOT_COMPILED = "python", "numpy", "numba", "scipy", "pandas", "matplotlib", "gymnasium"

Site = tuple[Any, ...]  # where a value is read: a function's code, then names


def are_numbers(items: tuple[Any, ...]) -> bool:
    return all(type(item) in NUMBER_KINDS for item in items)


def is_constant(value: Any) -> bool:
    """Whether the compiler gains from knowing a value. It gains little from a float."""
    if isinstance(value, tuple):
        return len(value) <= LONGEST_TUPLE and all(map(is_constant, value))
    if type(value) is int:
        return -(2**63) <= value < 2**64
    return value is None or isinstance(value, bool | np.bool_ | str | bytes | complex | enum.Enum)


def has_integers(value: Any) -> bool:
    """Whether a constant holds integers that could be data instead."""
    if isinstance(value, tuple):
        return any(map(has_integers, value))
    return type(value) is int and value < 2**63


_first_values: dict[Site, Any] = {}
varying: set[Site] = set()


def is_steady(site: Site | None, value: Any) -> bool:
    """Whether integers have had this value whenever they were read here.

    As constants they let loops unroll and divisions fold. Once one is seen to change it becomes
    data, so that a sweep over it compiles twice, and not once for each value.
    """
    if site is not None and _first_values.setdefault(site, value) != value:
        varying.add(site)
    return site is not None and site not in varying


def circular(value: Any) -> Any:
    """The kind of something that is met again while it is being packed."""
    if hasattr(type(value), "nopython_signatures"):  # Numba can compile its own recursion
        return fixed(value)
    if isinstance(value, FunctionType):
        return Refused("calls itself. Write it as a loop")
    return Refused("refers back to its own holder")


def has_compiled_form(function: FunctionType) -> bool:
    own = function in INLINE or str(function.__module__).startswith("tdlab.jit.")
    return own or bytecode.library(function) in NOT_COMPILED


def is_record(value: Any) -> bool:
    """Whether something is a holder of settings, whose attributes compiled code can read."""
    if isinstance(value, type):
        called = issubclass(value, tuple | enum.Enum | BaseException) or hasattr(
            value, "class_type"
        )
        return not (called or bytecode.library(value))
    if isinstance(value, ModuleType):
        return bytecode.library(value) not in NOT_COMPILED
    if isinstance(value, dict | set | FunctionType):
        return False
    if callable(value):
        return bytecode.library(type(value)) in (None, "tdlab")
    return hasattr(value, "__dict__") or hasattr(type(value), "__slots__")


def roles(member: Any) -> list[tuple[str, Any]]:
    if isinstance(member, property):
        return [(shapes.GETTER, member.fget), (shapes.SETTER, member.fset)]
    if isinstance(member, cached_property):
        return [(shapes.GETTER, member.func)]
    if isinstance(member, staticmethod):
        return [(shapes.STATIC, member.__func__)]
    function = member.__func__ if isinstance(member, classmethod) else member
    return [(shapes.METHOD, function)] if isinstance(function, FunctionType) else []


def is_plain(array: Any) -> bool:
    """Whether an array's memory holds just its items, in a form that Numba knows."""
    dtype = array.dtype
    known = dtype.kind in "biufcSUV" and dtype.char not in "egG" and not dtype.hasobject
    return type(array) in (np.ndarray, np.memmap, ListArray) and known and dtype.isnative
