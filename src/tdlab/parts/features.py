"""Feature vectors x(S) (Section 9.4), kept in rows: one for each state, or for each slot."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices, Offsets, frozen, offsets_of
from tdlab.base.errors import Error
from tdlab.jit.lanes import prefetch
from tdlab.jit.part import Constant, Part, address
from tdlab.jit.vectors import as_floats
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels

MOST_STORED = 500_000_000  # the numbers in all rows together
_BEYOND_THE_CACHE = 2**23  # bytes


class Features(Part):
    """A row lists its features that may not be 0: each one's `index` and its `activation`.

    `norm` is the largest x·x so far. Dividing a step size by it makes α mean what it means for a
    table. One number serves all states, since one for each would move the fixed point.
    """

    binary: ClassVar[bool] = True  # whether every activation is 1

    def __init__(self, size: int, norm: float = 1.0) -> None:
        self.size, self.norm = size, norm

    def encode(self, row: int, observation: Any) -> None:
        """From now on, the row holds the features of this observation."""

    def count(self, row: int) -> int:
        raise NotImplementedError

    def index(self, row: int, k: int) -> int:
        raise NotImplementedError

    def activation(self, row: int, k: int) -> float:
        return 1.0

    def note_weights(self, weights: Any) -> None:
        """These are the weights that will be read, as [feature, output]. For Python."""

    def has_constant_sum(self) -> bool:
        """Whether every state has `norm` features that are 1, and no others. For Python."""
        return False

    def warning(self) -> str | None:
        """What the user should know about the observations so far. For Python."""
        return None


class FeatureSet(ABC):
    """A way to make features: the base of `Tiles`, `Fourier`, `Sparse` and the others."""

    @abstractmethod
    def for_box(self, box: Box, rows: int) -> Features:
        """Features that are computed from each observation, with room for so many."""

    @abstractmethod
    def for_table(self, states: Labels, used: Flags) -> Features:
        """The features of every state that is `used`. The others have none."""

    def range_in(self, box: Any) -> Box | None:
        """The box outside which observations are clamped, if there is one."""
        return None


class BinaryFeatures(Features, trusted=True):
    """Each row holds the indices of the `width` features that are 1."""

    saved: ClassVar[tuple[str, ...]] = ("active",)
    not_rewound = ("active",)

    def __init__(self, size: int, rows: int, width: int, stride: int | None = None) -> None:
        super().__init__(size, float(width))
        self.width, self.stride = Constant(width), Constant(stride or width)
        check_stored(rows * self.stride)
        self.active = np.zeros(rows * self.stride, np.int32)
        self.weights_address, self.feature_bytes = 0, Constant(0)

    def note_weights(self, weights: Any) -> None:
        if weights.nbytes > _BEYOND_THE_CACHE:
            self.weights_address, self.feature_bytes = (
                address(weights),
                Constant(weights.strides[0]),
            )

    def fetch_weights(self, row: int) -> None:
        """Start loading a new row's weights, so that the waits for memory overlap other work."""
        for k in range(self.count(row) if self.feature_bytes else 0):
            prefetch(self.weights_address + self.index(row, k) * self.feature_bytes)

    def count(self, row: int) -> int:
        return self.width

    def index(self, row: int, k: int) -> int:
        return int(np.int64(self.active[row * self.stride + k]))

    def has_constant_sum(self) -> bool:
        return True


class DenseFeatures(Features, trusted=True):
    """Each row holds a number for every feature. A subclass computes them."""

    binary = False
    saved, not_rewound = ("numbers", "norm"), ("numbers",)

    def __init__(self, size: int, rows: int) -> None:
        check_stored(rows * size)
        super().__init__(size, np.finfo(float).tiny)
        self.numbers = np.zeros(rows * size)

    def compute(self, first: int, observation: Any) -> None:
        """Write the features of the observation to `numbers`, from `first` on."""
        raise NotImplementedError

    def encode(self, row: int, observation: Any) -> None:
        self.compute(row * self.size, observation)
        squares = 0.0
        for k in range(self.size):
            squares += self.activation(row, k) ** 2
        if not math.isfinite(squares):
            raise Error("A feature is not a finite number.")
        self.norm = max(self.norm, squares)

    def count(self, row: int) -> int:
        return self.size

    def index(self, row: int, k: int) -> int:
        return k

    def activation(self, row: int, k: int) -> float:
        return float(self.numbers[row * self.size + k])


class FunctionFeatures(DenseFeatures, trusted=True):
    """The numbers that a user's function gives."""

    def __init__(self, size: int, rows: int, function: Callable[..., Any], form: Any) -> None:
        super().__init__(size, rows)
        self.function, self.form = function, form

    def compute(self, first: int, observation: Any) -> None:
        numbers = as_floats(self.function(self.form.native(observation)))
        if len(numbers) != self.size:
            raise Error("The features function must give as many numbers for every state.")
        for k in range(len(numbers)):
            self.numbers[first + k] = numbers[k]


class StoredFeatures(Features, trusted=True):
    """The features of every state of a table, without their zeros."""

    binary = False

    def __init__(self, size: int, counts: Offsets, indices: Indices, numbers: Floats) -> None:
        first = offsets_of(counts)
        squares = np.bincount(np.repeat(np.arange(len(counts)), counts), numbers**2)
        super().__init__(size, float(squares.max(initial=0)) or 1.0)
        self.first, self.indices = frozen(first), frozen(indices.astype(np.int32))
        self.numbers = frozen(numbers)

    @staticmethod
    def of(matrix: Floats) -> "StoredFeatures":
        """From an array [state, feature]."""
        present = matrix != 0
        numbers = matrix[present]
        kind = StoredBinaryFeatures if (numbers == 1).all() else StoredFeatures
        return kind(matrix.shape[1], present.sum(axis=1), present.nonzero()[1], numbers)

    def count(self, row: int) -> int:
        return int(self.first[row + 1] - self.first[row])

    def index(self, row: int, k: int) -> int:
        return int(np.int64(self.indices[self.first[row] + k]))

    def activation(self, row: int, k: int) -> float:
        return float(self.numbers[self.first[row] + k])


class StoredBinaryFeatures(StoredFeatures, trusted=True):
    binary = True

    def activation(self, row: int, k: int) -> float:
        return 1.0

    def has_constant_sum(self) -> bool:
        return bool(np.isin(np.diff(self.first), (0, self.norm)).all())


def check_stored(count: int) -> None:
    if count > MOST_STORED:
        raise Error(
            f"The features would fill {count:,} numbers, and the limit is {MOST_STORED:,}. Use "
            "fewer features, or tdlab.Sparse if few of them are on at a time."
        )
