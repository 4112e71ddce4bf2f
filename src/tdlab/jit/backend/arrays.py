"""NumPy's and Python's functions on short vectors, where Numba's are missing or slow.

A vector is a 1-D array, a tuple of numbers or a list. Other arguments go on to Numba's version.
"""

import builtins
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload
from numba.np.numpy_support import as_dtype

from tdlab.jit.backend.conversions import SCALARS, SUBSTITUTES, are_numbers
from tdlab.jit.backend.conversions import uniform as _uniform
from tdlab.jit.backend.part_types import ListType

uniform: Any = _uniform


def compiled_by_type(choose: Callable[..., Any]) -> Any:
    """A function for compiled code alone, whose body `choose` picks from its arguments' types."""

    def function(*arguments: Any) -> Any:
        raise NotImplementedError("only compiled code calls this")

    function.__name__ = function.__qualname__ = choose.__name__.lstrip("_")
    overload(function, strict=False, prefer_literal=False, jit_options={"forceinline": True})(
        choose
    )
    return function


def _in_place_of(theirs: Any, *counts: int) -> Callable[[Callable[..., Any]], Any]:
    """Use this for calls of their function with so many arguments, and no keywords."""

    def register(choose: Callable[..., Any]) -> Any:
        ours = compiled_by_type(choose)
        ours.stands_for = theirs
        SUBSTITUTES.update({(theirs, count): ours for count in counts})
        return ours

    return register


def is_vector(of: Any) -> bool:
    if isinstance(of, types.Array | types.List):
        return getattr(of, "ndim", 1) == 1 and isinstance(of.dtype, SCALARS)
    return are_numbers(of) and len(of) > 0


def dtype_of(*kinds: Any) -> Any:
    """The type that NumPy gives to a mixture of these numbers and vectors."""

    def items(of: Any) -> Any:
        return of if isinstance(of, types.BaseTuple) else [getattr(of, "dtype", of)]

    return np.result_type(*(as_dtype(types.unliteral(it)) for of in kinds for it in items(of))).type


@compiled_by_type
def _item(values: Any, at: Any) -> Any:
    """An item of a vector, or a number that stands for all of them."""
    if isinstance(values, SCALARS):
        return lambda values, at: values
    return lambda values, at: uniform(values)[at]


@compiled_by_type
def _as_vector(values: Any) -> Any:
    return (lambda values: (values,)) if isinstance(values, SCALARS) else lambda values: values


@compiled_by_type
def _total_length(pieces: Any) -> Any:
    if len(pieces) == 1:
        return lambda pieces: len(pieces[0])
    return lambda pieces: len(pieces[0]) + _total_length(pieces[1:])


@compiled_by_type
def _write_in_turn(result: Any, start: Any, pieces: Any) -> Any:
    def write(result: Any, start: int, pieces: Any) -> None:
        piece = uniform(pieces[0])
        for at in range(len(piece)):
            result[start + at] = piece[at]
        _write_in_turn(result, start + len(piece), pieces[1:])

    return write if len(pieces) else lambda result, start, pieces: None


@_in_place_of(np.concatenate, 1)
def _concatenate(pieces: Any) -> Any:
    kinds: Any = pieces if isinstance(pieces, types.BaseTuple) else ()
    if not (kinds and all(map(is_vector, kinds))):
        return lambda pieces: np.concatenate(pieces)
    dtype = dtype_of(*kinds)

    def join(pieces: Any) -> Any:
        result = np.empty(_total_length(pieces), dtype)
        _write_in_turn(result, 0, pieces)
        return result

    return join


@_in_place_of(np.append, 2)
def _append(first: Any, second: Any) -> Any:
    if all(is_vector(it) or isinstance(it, SCALARS) for it in (first, second)):
        return lambda first, second: _concatenate((_as_vector(first), _as_vector(second)))
    return lambda first, second: np.append(first, second)


@_in_place_of(np.roll, 2)
def _roll(values: Any, shift: Any) -> Any:
    if not (is_vector(values) and isinstance(shift, types.Integer)):
        return lambda values, shift: np.roll(values, shift)
    dtype = dtype_of(values)

    def roll(values: Any, shift: int) -> Any:
        items, count = uniform(values), len(values)
        result = np.empty(count, dtype)
        to = shift + count if -count <= shift < 0 else shift % max(count, 1)
        for at in range(count):
            result[to] = items[at]
            to = 0 if to == count - 1 else to + 1
        return result

    return roll


@_in_place_of(np.asarray, 1)
def _asarray(values: Any) -> Any:
    if isinstance(values, ListType):
        return lambda values: values[:]  # which is a plain array
    return lambda values: np.asarray(uniform(values))


@_in_place_of(np.rot90, 1, 2)
def _rot90(grid: Any, turns: Any = 1) -> Any:
    def rotate(grid: Any, turns: int = 1) -> Any:
        if turns % 2:
            return grid[:, ::-1].T[::1] if turns % 4 == 1 else grid.T[:, ::-1]
        return grid[::-1, ::-1] if turns % 4 else grid[::1, ::1]

    flat = isinstance(grid, types.Array) and grid.ndim == 2
    return rotate if flat else lambda grid, turns=1: np.rot90(grid, turns)


@_in_place_of(np.clip, 3)
def _clip(value: Any, low: Any, high: Any) -> Any:
    if types.none in (low, high):
        return lambda value, low, high: np.clip(value, low, high)
    return lambda value, low, high: np.minimum(np.maximum(value, low), high)


@_in_place_of(np.where, 3)
def _where(condition: Any, yes: Any, no: Any) -> Any:
    if all(isinstance(it, SCALARS) for it in (condition, yes, no)):
        return lambda condition, yes, no: yes if condition else no
    if not (
        is_vector(condition) and all(is_vector(it) or isinstance(it, SCALARS) for it in (yes, no))
    ):
        return lambda condition, yes, no: np.where(condition, yes, no)
    dtype = dtype_of(yes, no)

    def choose(condition: Any, yes: Any, no: Any) -> Any:
        count = len(condition)
        yeses, noes = len(_as_vector(yes)), len(_as_vector(no))
        if yeses not in (1, count) or noes not in (1, count):
            raise ValueError("the arguments of np.where differ in length")
        result = np.empty(count, dtype)
        for at in range(count):
            if _item(condition, at):
                result[at] = _item(yes, at if yeses > 1 else 0)
            else:
                result[at] = _item(no, at if noes > 1 else 0)
        return result

    return choose


@_in_place_of(np.dot, 2)
def _dot(left: Any, right: Any) -> Any:
    if not (is_vector(left) and is_vector(right)):
        return lambda left, right: np.dot(left, right)
    zero = dtype_of(left, right, types.int8)(0)

    def dot(left: Any, right: Any) -> Any:
        if len(left) != len(right):
            raise ValueError("the vectors of a dot product differ in length")
        total = zero
        for at in range(len(left)):
            total += _item(left, at) * _item(right, at)
        return total

    return dot


SUBSTITUTES[operator.matmul, 2] = _dot


def _extend_to_sequences(function: Any) -> None:
    """Let a function that Numba has for arrays take tuples and lists too."""

    def choose(values: Any) -> Any:
        if is_vector(values) and not isinstance(values, types.Array):
            return lambda values: function(np.array(uniform(values)))
        return lambda values: function(values)

    choose.__name__ = function.__name__
    _in_place_of(function, 1)(choose)


for _function in np.sum, np.mean, np.min, np.max, np.argmin, np.argmax, np.prod, np.cumsum:
    _extend_to_sequences(_function)


@_in_place_of(builtins.sum, 1)
def _sum(values: Any) -> Any:
    def add_up(values: Any) -> Any:
        total = 0
        for value in uniform(values):
            total += value
        return total

    return add_up


@_in_place_of(builtins.any, 1)
def _any(values: Any) -> Any:
    def any_of(values: Any) -> bool:
        for value in uniform(values):  # noqa: SIM110  (this is what `any` compiles to)
            if value:
                return True
        return False

    return any_of


@_in_place_of(builtins.all, 1)
def _all(values: Any) -> Any:
    def all_of(values: Any) -> bool:
        for value in uniform(values):  # noqa: SIM110
            if not value:
                return False
        return True

    return all_of


@_in_place_of(math.log, 2)
def _log(number: Any, base: Any) -> Any:
    def log(number: float, base: float) -> float:
        if number <= 0 or base <= 0 or base == 1:
            raise ValueError("math domain error")
        return math.log(number) / math.log(base)

    return log
