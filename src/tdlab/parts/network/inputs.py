"""What a network is shown of a state, and the layer that takes it in."""

from numbers import Real
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, frozen
from tdlab.jit.part import Constant, Part
from tdlab.jit.primitives import lowest_bit
from tdlab.jit.simd import Vector
from tdlab.jit.vectors import as_floats, copy_into
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels
from tdlab.parts.features import (
    DenseFeatures,
    Features,
    FeatureSet,
    StoredBinaryFeatures,
    StoredFeatures,
    check_stored,
)
from tdlab.parts.network.layers import Matrix
from tdlab.parts.network.scaling import InputScales, is_off
from tdlab.parts.randomness import Random

_MOST_SEPARATE_TUPLES, _MOST_SEPARATE_NUMBERS = 200, 2000
_FIRST_VARIANCE = 0.1  # of the units' sums: small, so that the values start out smooth
_MASK_BITS = 32
_SETTLING = 4096  # samples


class StateNumbers(FeatureSet):
    """A state's own numbers. Where states are few, or not numbers, each has an input to itself.

    Few means up to 200 tuples, or 2,000 lone numbers, since those may be only names, as in Taxi.
    """

    def for_box(self, box: Box, rows: int) -> Features:
        return _ObservedNumbers(len(box.low), rows)

    def for_table(self, states: Labels, used: Flags) -> Features:
        labels = [states.observation(at) for at in np.flatnonzero(used).tolist()]
        rows = [it if isinstance(it, tuple | np.ndarray) else (it,) for it in labels]
        lengths = set(map(len, rows))
        numeric = len(lengths) == 1 and all(isinstance(x, Real) for row in rows for x in row)
        few = _MOST_SEPARATE_NUMBERS if lengths == {1} else _MOST_SEPARATE_TUPLES
        if numeric and len(rows) > few:
            numbers = np.zeros((len(states), *lengths))
            numbers[used] = rows
            if np.isfinite(numbers).all():
                return _ListedNumbers(numbers)
        own = np.arange(len(rows), dtype=np.int32)
        return StoredBinaryFeatures(len(rows), used.astype(np.int64), own, np.ones(len(rows)))


class _ObservedNumbers(DenseFeatures, trusted=True):
    def __init__(self, size: int, rows: int) -> None:
        super().__init__(Constant(size), rows)

    def encode(self, row: int, observation: Any) -> None:
        copy_into(self.numbers, row * self.size, as_floats(observation))


class _ListedNumbers(Features, trusted=True):
    binary = False

    def __init__(self, matrix: Floats) -> None:
        super().__init__(matrix.shape[1])
        self.numbers = frozen(matrix.ravel())

    def activation(self, row: int, k: int) -> float:
        return float(self.numbers[row * self.size + k])


class InputLayer(Part):
    """The first layer, over features that are 0 or 1. The last row of its matrix is the biases."""

    def __init__(self, features: Features, units: int) -> None:
        self.features, self.matrix = features, Matrix(features.size + 1, units)

    def sums(self, row: int) -> Vector:
        """What the units take in from this row of the features."""
        features, sums = self.features, self.matrix.row(self.features.size)
        for k in range(features.count(row)):
            sums = sums + self.matrix.row(features.index(row, k))
        return sums

    def sums_beside(self, row: int, other: int, its_sums: Vector) -> Vector:
        """`sums(row)`, given those of a row that may have much in common with it."""
        return self.sums(row)

    def backward(self, row: int, gradient: Vector) -> None:
        features = self.features
        self.matrix.add_gradient(features.size, gradient, np.float32(1))
        for k in range(features.count(row)):
            self.matrix.add_gradient(features.index(row, k), gradient, np.float32(1))

    def randomise(self, random: Random) -> None:
        self.matrix.randomise(random, _FIRST_VARIANCE / (self.features.norm + 1))

    def measure(self, row: int) -> None:
        """Let the scaling of the inputs learn from this row."""


class ScaledInputLayer(InputLayer):
    """Over features that are any numbers. Each is scaled to about mean 0 and variance 1."""

    def __init__(self, features: Features, units: int) -> None:
        super().__init__(features, units)
        self.scales = InputScales(features.size)

    def input(self, row: int, k: int) -> np.float32:
        return self.scales.scaled(k, self.features.activation(row, k))

    def sums(self, row: int) -> Vector:
        sums = self.matrix.row(self.features.size)
        for k in range(self.features.size):
            sums = self.matrix.plus_row(sums, k, self.input(row, k))
        return sums

    def sums_beside(self, row: int, other: int, its_sums: Vector) -> Vector:
        features, sums = self.features, its_sums
        for first in range(0, features.size, _MASK_BITS):
            differing = 0  # a bit for each input, so that comparing them takes no branches
            for bit in range(min(_MASK_BITS, features.size - first)):
                same = features.activation(row, first + bit) == features.activation(
                    other, first + bit
                )
                differing |= (0 if same else 1) << bit
            while differing:
                k, differing = first + lowest_bit(differing), differing & (differing - 1)
                gap = features.activation(row, k) - features.activation(other, k)
                sums = self.matrix.plus_row(sums, k, np.float32(gap * self.scales.factor[k]))
        return sums

    def backward(self, row: int, gradient: Vector) -> None:
        self.matrix.add_gradient(self.features.size, gradient, np.float32(1))
        for k in range(self.features.size):
            self.matrix.add_gradient(k, gradient, self.input(row, k))

    def randomise(self, random: Random) -> None:
        self.matrix.randomise(random, _FIRST_VARIANCE / (self.features.size + 1))

    def measure(self, row: int) -> None:
        """At first the scales just follow. Later the weights make up for each change of them."""
        scales = self.scales
        scales.samples += 1
        for k in range(self.features.size):
            scales.measure(k, self.features.activation(row, k))
            centre, factor = scales.mean[k], scales.wanted_factor(k)
            if scales.samples > _SETTLING:
                shift = (centre - scales.centre[k]) * scales.factor[k]
                if abs(shift) < 0.5 and not is_off(scales.factor[k], factor):
                    continue
                self.make_up_for(k, shift, scales.factor[k] / factor)
            scales.centre[k], scales.factor[k] = centre, factor

    def make_up_for(self, k: int, shift: float, ratio: float) -> None:
        """Keep the sums as they are, though input k is about to become (itself − shift) / ratio."""
        matrix, biases = self.matrix, self.features.size
        matrix.set_row(biases, matrix.plus_row(matrix.row(biases), k, np.float32(shift)))
        matrix.set_row(k, matrix.row(k) * np.float32(ratio))


def input_layer(features: Features, units: int) -> InputLayer:
    if features.binary:
        return InputLayer(features, units)
    if isinstance(features, StoredFeatures):  # centring makes their zeros count
        counts = np.diff(features.first)
        check_stored(len(counts) * features.size)
        matrix = np.zeros((len(counts), features.size))
        matrix[np.repeat(np.arange(len(counts)), counts), features.indices] = features.numbers
        features = _ListedNumbers(matrix)
    return ScaledInputLayer(features, units)
