"""The polynomial and Fourier bases (Sections 9.5.1 and 9.5.2)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, frozen
from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.jit.machine import Machine
from tdlab.jit.part import Part
from tdlab.jit.vectors import as_floats, cast_like
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels
from tdlab.parts.features import DenseFeatures, Features, FeatureSet, StoredFeatures
from tdlab.parts.ranges import Bounds, Range, checked_bounds, finite_box

MOST_FEATURES = 1_000_000
_WORTH_COMPILING = 200_000  # numbers


class _ProductFeatures(DenseFeatures, trusted=True):
    """A feature for each choice of an order from 0 to n on every axis, the last varying fastest.

    Each is one multiplication away from an earlier one, so an axis costs one `factor` in all.
    """

    def __init__(self, box: Box, order: int, rows: int) -> None:
        super().__init__((order + 1) ** len(box.low), rows)
        self.order, self.range = order, Range(box)
        self.imaginary = np.zeros(self.size)

    def factor(self, s: float) -> tuple[float, float]:
        """The complex number whose powers are the features of one axis, for s from 0 to 1."""
        raise NotImplementedError

    def compute(self, first: int, observation: Any) -> None:
        point, low, high = as_floats(observation), self.range.low, self.range.high
        self.range.count(point)
        real, imaginary, done = self.numbers, self.imaginary, 1
        real[first], imaginary[0] = 1.0, 0.0
        for axis in range(len(low) - 1, -1, -1):
            s = (point[axis] - low[axis]) / (high[axis] - low[axis] or 1.0)
            a, b = self.factor(min(max(s, 0.0), 1.0))
            for k in range(done * self.order):
                x, y = real[first + k], imaginary[k]
                real[first + done + k], imaginary[done + k] = a * x - b * y, a * y + b * x
            done *= self.order + 1

    def warning(self) -> str | None:
        return self.range.warning()


class _FourierFeatures(_ProductFeatures, trusted=True):
    def factor(self, s: float) -> tuple[float, float]:
        return math.cos(math.pi * s), math.sin(math.pi * s)


class _PolynomialFeatures(_ProductFeatures, trusted=True):
    def factor(self, s: float) -> tuple[float, float]:
        return s, 0.0


@dataclass(frozen=True)
class _Basis(FeatureSet):
    order: int
    low: Bounds = None
    high: Bounds = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", whole_number("order", self.order, 0, MOST_FEATURES))
        for side in "low", "high":
            object.__setattr__(self, side, checked_bounds(side, getattr(self, side)))

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()}:{self.order}"

    def range_in(self, box: Any) -> Box:
        return finite_box(box, self.low, self.high, f"{type(self).__name__} features")

    def for_box(self, box: Box, rows: int) -> DenseFeatures:
        name, dimensions = type(self).__name__, len(box.low)
        if (self.order + 1) ** dimensions > MOST_FEATURES:
            raise Error(
                f"{name}(order={self.order}) in {dimensions} dimensions has {self.order + 1}^"
                f"{dimensions} features; the limit is {MOST_FEATURES:,}. Lower the order."
            )
        kind = _FourierFeatures if isinstance(self, Fourier) else _PolynomialFeatures
        return kind(self.range_in(box), self.order, rows)

    def for_table(self, states: Labels, used: Flags) -> Features:
        points = coordinates(states, used, type(self).__name__)
        features = self.for_box(Box(points.min(axis=0), points.max(axis=0), states), len(points))
        compiled = features.numbers.size > _WORTH_COMPILING
        Machine(_EveryPoint(features, points), compiled=compiled).method("encode")(())
        matrix = np.zeros((len(states), features.size))
        matrix[used] = features.numbers.reshape(len(points), -1)
        return StoredFeatures.of(matrix)


@stored("Fourier")
class Fourier(_Basis):
    """The Fourier cosine basis: cos(π c·s), for every vector c of integers from 0 to `order`.

    The state s is first scaled to run from 0 to 1. In k dimensions there are (order + 1)^k
    features.

    Parameters
    ----------
    order : int
        The highest frequency.
    low, high : sequence of float or None, default None
        The range to scale from. By default, and where an entry is None, it is the problem's own.

    Examples
    --------
    >>> method = tdlab.TD(features=tdlab.Fourier(order=5))
    >>> tdlab.train("walk19", method, steps=100, compiled=False).weights.shape
    (6,)
    """


@stored("Polynomial")
class Polynomial(_Basis):
    """The polynomial basis: s₁^c₁ · s₂^c₂ · …, for all integers c from 0 to `order`.

    The state s is first scaled to run from 0 to 1. In k dimensions there are (order + 1)^k
    features.

    Parameters
    ----------
    order : int
        The highest power of each coordinate.
    low, high : sequence of float or None, default None
        The range to scale from. By default, and where an entry is None, it is the problem's own.

    Examples
    --------
    >>> method = tdlab.TD(features=tdlab.Polynomial(order=1))
    >>> tdlab.train("walk19", method, steps=100, compiled=False).weights.shape
    (2,)
    """


class _EveryPoint(Part):
    def __init__(self, features: Features, points: Floats) -> None:
        self.features, self.points = features, frozen(points)
        self.template = (0.0,) * points.shape[1]

    def encode(self) -> None:
        for row in range(len(self.points)):
            self.features.encode(row, cast_like(self.points[row], self.template))


def coordinates(states: Labels, used: Flags, needed_by: str) -> Floats:
    """The labels of the `used` states, as an array [state, axis]."""
    labels = [states[at] for at in np.flatnonzero(used).tolist()]
    try:
        points = np.array(labels)
    except ValueError:  # tuples of different lengths
        points = np.array(None)
    if points.dtype.kind not in "biuf":
        raise Error(
            f"{needed_by} needs states that are numbers, or tuples of numbers, and these are like "
            f"{labels[0]!r}. Give features=, a function from a state to its numbers."
        )
    return np.ascontiguousarray(points.reshape(len(labels), -1), float)
