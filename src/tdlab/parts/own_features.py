"""Features that users define: by a function, by an array, or by the indices that are on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels
from tdlab.parts.features import (
    BinaryFeatures,
    Features,
    FeatureSet,
    FunctionFeatures,
    StoredBinaryFeatures,
    StoredFeatures,
    check_stored,
)
from tdlab.parts.state_forms import StateForm, form_of

FeaturesLike = FeatureSet | Callable[[Any], Any] | np.ndarray[Any, Any]
MOST_ACTIVE = 1024  # of a function that gives a different number of indices for each state


@stored("Sparse")
@dataclass(frozen=True)
class Sparse(FeatureSet):
    """Binary features, given by the indices of those that are on.

    A step costs in proportion to the features that are on, however many there are in all.

    Parameters
    ----------
    function : callable
        From a state to a tuple, list or array of integers from 0 to `size` − 1. An index that is
        given twice counts twice. With afterstates, it is given those.
    size : int
        The number of features.

    Examples
    --------
    One feature for each pair of neighbouring states of a walk:

    >>> pairs = tdlab.Sparse(lambda state: (state // 2,), size=11)
    >>> tdlab.train("walk19", tdlab.TD(features=pairs), steps=100, compiled=False).weights.shape
    (11,)
    """

    function: Callable[[Any], Any]
    size: int

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise Error(f"Sparse takes a function from a state to indices, not {self.function!r}.")
        object.__setattr__(self, "size", whole_number("size", self.size, 1, 2**31 - 1))

    def __str__(self) -> str:
        return f"{self.size:,} sparse features"

    def for_box(self, box: Box, rows: int) -> Features:
        function, state = self.function, example_state(box)
        fixed = isinstance(function(state), tuple)
        width = len(self._indices(state)) if fixed else MOST_ACTIVE
        kind = _SparseFunction if fixed and width else _UnevenSparseFunction
        return kind(self.size, rows, width or MOST_ACTIVE, function, form_of(box))

    def for_table(self, states: Labels, used: Flags) -> Features:
        rows = [self._indices(states.observation(at)) for at in np.flatnonzero(used).tolist()]
        counts = np.zeros(len(states), np.int64)
        counts[used], indices = list(map(len, rows)), np.concatenate(rows)
        return StoredBinaryFeatures(self.size, counts, indices, np.ones(len(indices)))

    def _indices(self, state: Any) -> Any:
        indices = np.asarray(given := self.function(state))
        if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
            raise Error(
                f"The features of state {state!r} must be some integers, not {given!r:.80}."
            )
        for index in indices[(indices < 0) | (indices >= self.size)][:1]:
            raise Error(
                f"State {state!r} has the feature {index}, but with size={self.size} the indices "
                f"run from 0 to {self.size - 1}."
            )
        return indices.astype(np.int64)


class _SparseFunction(BinaryFeatures, trusted=True):
    def __init__(
        self, size: int, rows: int, width: int, function: Callable[..., Any], form: StateForm
    ) -> None:
        super().__init__(size, rows, width)
        self.function, self.form = function, form

    def encode(self, row: int, observation: Any) -> None:
        indices = self.function(self.form.native(observation))
        self.set_count(row, len(indices))
        sound = True
        for k in range(len(indices)):
            sound &= (indices[k] >= 0) & (indices[k] < self.size)
            self.active[row * self.width + k] = indices[k]
        if not sound:
            raise Error("A sparse feature's index is out of range: they run from 0 to size - 1.")
        self.fetch_weights(row)

    def set_count(self, row: int, count: int) -> None:
        if count != self.width:
            raise Error("A sparse features function gave tuples of different lengths. Use a list.")


class _UnevenSparseFunction(_SparseFunction, trusted=True):
    saved = "counts", "norm"

    def __init__(
        self, size: int, rows: int, width: int, function: Callable[..., Any], form: StateForm
    ) -> None:
        super().__init__(size, rows, width, function, form)
        self.counts, self.norm = np.zeros(rows, np.int64), 1.0

    def set_count(self, row: int, count: int) -> None:
        if count > self.width:
            raise Error("More than 1,024 sparse features are on. Use a plain features function.")
        self.counts[row], self.norm = count, max(self.norm, float(count))

    def count(self, row: int) -> int:
        return int(self.counts[row])

    def has_constant_sum(self) -> bool:
        return False


@stored("FeatureFunction")
@dataclass(frozen=True)
class _Function(FeatureSet):
    function: Callable[[Any], Any]

    def __str__(self) -> str:
        return f"features {getattr(self.function, '__name__', 'of your own')}"

    def for_box(self, box: Box, rows: int) -> Features:
        size = len(self._numbers(example_state(box)))
        return FunctionFeatures(size, rows, self.function, form_of(box))

    def for_table(self, states: Labels, used: Flags) -> Features:
        places = np.flatnonzero(used).tolist()
        size = len(self._numbers(states.observation(places[0])))
        check_stored(len(states) * size)
        matrix = np.zeros((len(states), size))
        for at in places:
            if len(numbers := self._numbers(states.observation(at))) != size:
                raise Error(
                    f"State {states[at]!r} has {len(numbers)} features, but state "
                    f"{states[places[0]]!r} has {size}. Every state needs the same number."
                )
            matrix[at] = numbers
        return StoredFeatures.of(matrix)

    def _numbers(self, state: Any) -> Floats:
        given = self.function(state)
        try:
            numbers = np.atleast_1d(np.asarray(given, float))
        except (TypeError, ValueError):
            numbers = np.zeros(0)
        if numbers.ndim != 1 or not numbers.size or not np.isfinite(numbers).all():
            raise Error(
                f"The features of state {state!r} must be a tuple or 1-D array of finite numbers, "
                f"not {given!r:.80}."
            )
        return numbers


@dataclass(frozen=True, eq=False)
class _Matrix(FeatureSet):
    matrix: Floats

    def __str__(self) -> str:
        return f"{self.matrix.shape[1]:,} given features"

    def for_box(self, box: Box, rows: int) -> Features:
        raise Error("An array of features needs states that can be listed. Give a function.")

    def for_table(self, states: Labels, used: Flags) -> Features:
        if len(self.matrix) != len(states):
            raise Error(
                f"The features have {len(self.matrix):,} rows, but there are {len(states):,} "
                f"{states.noun}s. Give an array [state, feature], in the order of model.states."
            )
        for at in np.flatnonzero(used & ~np.isfinite(self.matrix).all(axis=1))[:1].tolist():
            raise Error(f"A feature of state {states[at]!r} is not a finite number.")
        return StoredFeatures.of(np.where(used[:, None], self.matrix, 0.0))


def feature_set(given: Any) -> FeatureSet:
    """Any of the forms that `features=` takes."""
    if isinstance(given, FeatureSet):
        return given
    if callable(given) and not isinstance(given, type):
        return _Function(given)
    try:
        matrix = np.asarray(given.toarray() if hasattr(given, "toarray") else given, float)
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    if matrix.ndim != 2 or not matrix.size:
        raise Error(
            "features must be a function from a state to numbers, an array [state, feature], or "
            f"one such as tdlab.Fourier(5) or tdlab.Sparse(function, size), not {given!r:.80}."
        )
    return _Matrix(matrix)


def example_state(box: Box) -> Any:
    """A state to try a user's function on."""
    if box.example is not None:
        return box.decode(box.encode(box.example))
    low, high = np.nan_to_num([box.low, box.high], neginf=-1e30, posinf=1e30)
    return tuple(np.where(high - low < 1e29, (low + high) / 2, np.clip(0, low, high)).tolist())
