"""Converts between a state as users write it and as compiled code keeps it: a tuple of numbers."""

from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.jit.part import Part
from tdlab.jit.vectors import (
    FRACTION,
    NOT_FINITE,
    OTHER_LENGTH,
    as_floats,
    cast_like,
    copy_into,
    fits,
)
from tdlab.mdp.box import Box


class StateForm(Part):
    """The user's state is a tuple."""

    def __init__(self, types: tuple[type, ...]) -> None:
        self.template = tuple(kind() for kind in types)

    def native(self, state: Any) -> Any:
        """An encoded state, as the user's functions take it."""
        return state

    def encode(self, state: Any) -> Any:
        """A state that one of the user's functions gave."""
        fit = fits(state, self.template)
        if fit == OTHER_LENGTH:
            raise Error("The simulator gave states of different lengths.")
        if fit == NOT_FINITE:
            raise Error("The simulator gave a state that is not finite.")
        if fit == FRACTION:
            raise Error(
                "The simulator gave a fraction in a part of the state that had always been an "
                "integer. Make it a float from the start, in reset: 0.0 in place of 0."
            )
        return cast_like(state, self.template)


class NumberForm(StateForm):
    """The user's state is one number."""

    def native(self, state: Any) -> Any:
        return state[0]


class ArrayForm(StateForm):
    """The user's state is an array. It is filled afresh for each call, which may thus change it."""

    def __init__(self, types: tuple[type, ...]) -> None:
        super().__init__(types)
        self.array = np.array(self.template)

    def native(self, state: Any) -> Any:
        copy_into(self.array, 0, state)
        return self.array


def form_of(box: Box) -> StateForm:
    if isinstance(box.example, np.ndarray):
        return ArrayForm(box.encoded_type)
    return (StateForm if isinstance(box.example, tuple | None) else NumberForm)(box.encoded_type)


class IndexForm(Part):
    """The user's state is an integer below `size`, which is its index in the table."""

    def __init__(self, size: int) -> None:
        self.size = size

    def native(self, S: int) -> Any:
        return S

    def index(self, state: Any) -> int:
        """The state's index, or -1 if it is not in the table."""
        return int(state) if 0 <= state < self.size and state == int(state) else -1


class ProductForm(IndexForm):
    """The user's state is some integers, each below its size. The last varies fastest."""

    def __init__(self, sizes: tuple[int, ...], *, as_array: bool) -> None:
        self.sizes, self.digits = sizes, np.zeros(len(sizes), np.int64)
        self.form = (ArrayForm if as_array else StateForm)((int,) * len(sizes))

    def native(self, S: int) -> Any:
        for axis in range(len(self.sizes) - 1, -1, -1):
            S, self.digits[axis] = divmod(S, self.sizes[axis])
        return self.form.native(cast_like(self.digits, self.sizes))

    def index(self, state: Any) -> int:
        parts, S = as_floats(state), 0
        if len(parts) != len(self.sizes):
            return -1
        for axis in range(len(self.sizes)):
            if not (0 <= parts[axis] < self.sizes[axis] and parts[axis] == int(parts[axis])):
                return -1
            S = S * self.sizes[axis] + int(parts[axis])
        return S
