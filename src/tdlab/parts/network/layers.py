"""The layers of a network, and the gradient through each.

A layer's weights are a matrix with a vector for each row. It is padded to whole registers with
units whose weights are 0, and stay so since their gradients are 0 too.
"""

import math

import numpy as np

from tdlab.base.arrays import aligned
from tdlab.jit.compilation import inline
from tdlab.jit.part import Constant, Part
from tdlab.jit.simd import (
    LANES,
    Vector,
    lane_products,
    load,
    multiply_add,
    padded,
    square_root,
    store,
    total,
    vector_type,
    where_greater,
)
from tdlab.parts.randomness import Random

# Noisy updates push units to where they are always off. A little weight decay brings them back.
HIDDEN_DECAY = 0.02
_MOMENTUM, _MEMORY = 0.9, 0.999  # Adam's β₁ and β₂
_TINY = 1e-20  # serves as Adam's ε, and keeps its averages clear of slow subnormal numbers


@inline
def activated(sums: Vector) -> Vector:
    """A ReLU with a rounded corner: 0 below 0, x²/2 up to 1, and then x − 1/2.

    Neighbouring actions differ little in value, and sharp corners would often upset their order.
    """
    slope = _slope(sums)
    return slope * multiply_add(slope, np.float32(-0.5), sums)


@inline
def before_activation(sums: Vector, gradient: Vector) -> Vector:
    """From a gradient with respect to `activated(sums)`, that with respect to `sums`."""
    return gradient * _slope(sums)


@inline
def _slope(sums: Vector) -> Vector:
    least, most = np.float32(0), np.float32(1)
    above = where_greater(sums, least, sums, least)
    return where_greater(above, most, most, above)


class Matrix(Part, trusted=True):
    """Weights, the gradient that has been summed for them, and Adam's two running averages."""

    saved = "weights", "gradient", "mean", "mean_square"

    def __init__(self, rows: int, units: int) -> None:
        self.rows, self.units = rows, units
        self.width, self.vector = Constant(padded(units)), vector_type(units)
        self.weights, self.gradient, self.mean, self.mean_square = (
            aligned(rows * self.width, np.float32) for _ in range(4)
        )

    def row(self, row: int) -> Vector:
        return load(self.weights, row * self.width, self.vector)

    def set_row(self, row: int, weights: Vector) -> None:
        store(self.weights, row * self.width, weights)

    def plus_row(self, sums: Vector, row: int, times: np.float32) -> Vector:
        return multiply_add(self.row(row), times, sums)

    def add_gradient(self, row: int, gradient: Vector, times: np.float32) -> None:
        at = row * self.width
        store(
            self.gradient, at, multiply_add(gradient, times, load(self.gradient, at, self.vector))
        )

    def randomise(self, random: Random, variance: float) -> None:
        limit = math.sqrt(3 * variance)
        for row in range(self.rows):
            for unit in range(self.units):
                self.weights[row * self.width + unit] = limit * (2 * random.uniform() - 1)

    def adam_step(self, rate: float, share: float, decay: float) -> None:
        """Climb `share` of the summed gradient, and clear it. The decay is as in AdamW."""
        tiny, kept = np.float32(_TINY), np.float32(1 - rate * decay)
        for row in range(self.rows):
            at = row * self.width
            g = load(self.gradient, at, self.vector) * np.float32(share)
            m = load(self.mean, at, self.vector) * np.float32(_MOMENTUM)
            v = load(self.mean_square, at, self.vector) * np.float32(_MEMORY)
            m = m + g * np.float32(1 - _MOMENTUM) + tiny - tiny
            v = v + g * g * np.float32(1 - _MEMORY) + tiny
            store(self.mean, at, m)
            store(self.mean_square, at, v)
            store(self.gradient, at, g * np.float32(0))
            self.set_row(row, self.row(row) * kept + m * np.float32(rate) / square_root(v))

    def is_finite(self) -> bool:
        nothing = 0.0
        for row in range(self.rows):
            nothing += float(total(lane_products(self.row(row) * np.float32(0), self.row(row))))
        return nothing == 0


class AdamClock(Part):
    """Corrects the step size for averages that started at 0."""

    saved = "unfilled_mean", "unfilled_square"

    def __init__(self) -> None:
        self.unfilled_mean = self.unfilled_square = 1.0  # β₁ᵗ and β₂ᵗ

    def next_rate(self, alpha: float) -> float:
        self.unfilled_mean = max(self.unfilled_mean * _MOMENTUM, _TINY)
        self.unfilled_square = max(self.unfilled_square * _MEMORY, _TINY)
        return alpha * math.sqrt(1 - self.unfilled_square) / (1 - self.unfilled_mean)


class Middle(Part):
    """What lies between the first layer's units and the outputs. This one is nothing."""

    def forward(self, units: Vector) -> Vector:
        return units

    def backward(self, units: Vector, gradient: Vector) -> Vector:
        """After `forward(units)`: add to its own gradient, and give that of the units."""
        return gradient

    def randomise(self, random: Random) -> None:
        pass

    def adam_step(self, rate: float, share: float) -> None:
        pass

    def is_finite(self) -> bool:
        return True


class SecondLayer(Middle, trusted=True):
    """Its matrix has a row for each unit of the first layer, and a last one of biases."""

    derived = "below", "sums", "returned"

    def __init__(self, inputs: int, units: int) -> None:
        self.inputs, self.matrix = inputs, Matrix(inputs + 1, units)
        self.vector = vector_type(inputs)
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.below, self.returned = (aligned(padded(self.inputs), np.float32) for _ in range(2))
        self.sums = aligned(self.matrix.width, np.float32)

    def forward(self, units: Vector) -> Vector:
        matrix = self.matrix
        store(self.below, 0, units)
        sums = matrix.row(self.inputs)
        for k in range(self.inputs):
            sums = matrix.plus_row(sums, k, self.below[k])
        store(self.sums, 0, sums)
        return activated(sums)

    def backward(self, units: Vector, gradient: Vector) -> Vector:
        matrix = self.matrix
        gradient = before_activation(load(self.sums, 0, matrix.vector), gradient)
        matrix.add_gradient(self.inputs, gradient, np.float32(1))
        for k in range(self.inputs):
            matrix.add_gradient(k, gradient, self.below[k])
            self.returned[k] = total(lane_products(matrix.row(k), gradient))
        return load(self.returned, 0, self.vector)

    def randomise(self, random: Random) -> None:
        self.matrix.randomise(random, 2 / self.inputs)  # about half of the units are on

    def adam_step(self, rate: float, share: float) -> None:
        self.matrix.adam_step(rate, share, HIDDEN_DECAY)

    def is_finite(self) -> bool:
        return self.matrix.is_finite()


class OutputLayer(Part, trusted=True):
    """Linear outputs, which start at 0. Several of them also have weights that they all share.

    So what actions have in common is learned from every update, and does not disturb their order.
    An output is found in two halves, `begin` and `finish`, and up to `places` can be under way. The
    processor overlaps many short computations far better than a few long ones.
    """

    derived = ("begun",)

    def __init__(self, outputs: int, units: int, places: int) -> None:
        self.several = Constant(outputs > 1)
        self.shared = outputs if self.several else 0  # the row of the shared weights
        self.matrix, self.biases = Matrix(self.shared + 1, units), Matrix(self.shared + 1, 1)
        self.places, self.lanes = places, vector_type(LANES)
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.begun = aligned(self.places * LANES, np.float32)

    def weights(self, output: int) -> Vector:
        shared = self.matrix.row(self.shared)
        return shared + self.matrix.row(output) if self.several else shared

    def begin(self, place: int, units: Vector, output: int) -> None:
        store(self.begun, place * self.biases.width, lane_products(units, self.weights(output)))

    def finish(self, place: int, output: int) -> float:
        biases = self.biases
        bias = biases.weights[self.shared * biases.width]
        if self.several:
            bias += biases.weights[output * biases.width]
        return float(np.float64(total(load(self.begun, place * biases.width, self.lanes)) + bias))

    def backward(self, units: Vector, output: int, error: np.float32) -> Vector:
        """Add `error` times the output's gradient to its own, and give that of the units."""
        self.add_gradient(self.shared, units, error)
        if self.several:
            self.add_gradient(output, units, error)
        return self.weights(output) * error

    def add_gradient(self, row: int, units: Vector, error: np.float32) -> None:
        self.matrix.add_gradient(row, units, error)
        self.biases.gradient[row * self.biases.width] += error

    def multiply(self, factor: float) -> None:
        """Make every output so many times larger."""
        for row in range(self.matrix.rows):
            self.matrix.set_row(row, self.matrix.row(row) * np.float32(factor))
            self.biases.set_row(row, self.biases.row(row) * np.float32(factor))

    def adam_step(self, rate: float, share: float) -> None:
        self.matrix.adam_step(rate, share, 0.0)
        self.biases.adam_step(rate, share, 0.0)

    def is_finite(self) -> bool:
        return self.matrix.is_finite() and self.biases.is_finite()
