"""`Model.from_arrays`: dense and sparse arrays, in the layouts of other libraries."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.errors import Error
from tdlab.mdp.labels import Labels, compact, in_columns
from tdlab.mdp.outcomes import ModelArrays, check_size, checked_dynamics

if TYPE_CHECKING:  # slow to import, and dense arrays do not need it
    from scipy.sparse import sparray, spmatrix

MatrixLike: TypeAlias = Union[
    ArrayLike, "sparray", "spmatrix", Sequence[Union["sparray", "spmatrix"]]
]
"""An array, a sparse array, or a list of sparse matrices."""

_AXIS_NAMES = {"s": "states", "a": "actions", "n": "states"}


def dynamics_from_arrays(
    P: Any,
    R: Any,
    axes: str,
    start: Any,
    terminal: Any,
    pairs: tuple[Any, Any] | None,
    states: Sequence[Hashable] | None,
    actions: Sequence[Hashable] | None,
    columns: Sequence[str] | None,
    costs: bool,
) -> ModelArrays:
    order = _axis_order(axes)
    transitions, rewards = _Matrix("P", P), _Matrix("R", R)
    if pairs is None:
        _check_shape(transitions, axes, order)
    elif not order.endswith("n"):
        raise Error(
            "With pairs, P has a row for each pair and the next state last: give axes='sas'."
        )
    if not order.endswith("n"):
        permutation = [order.index(letter) for letter in "san"]
        if rewards.shape == transitions.shape:
            rewards = rewards.transposed(permutation)
        transitions, order = transitions.transposed(permutation), "san"
    row_state, row_action = _meaning_of_rows(transitions, order, pairs)
    shape = transitions.shape[-1], int(row_action.max()) + 1
    sign = -1.0 if costs else 1.0

    row, next_state, probability = transitions.entries()
    if rewards.shape == transitions.shape and (len(rewards.shape) == 3 or pairs is not None):
        reward = sign * rewards.at(row, next_state) + 0.0  # adding 0 turns -0 into 0
    else:
        row_reward = _reward_of_rows(rewards, shape, row_state, row_action, pairs is not None)
        reward = (sign * row_reward + 0.0)[row]
        probability = np.where(reward == -np.inf, 0.0, probability)  # QuantEcon's "not offered"
        reward[reward == -np.inf] = 0.0

    state_labels = in_columns(_labels(states, shape[0], "state"), columns)
    if isinstance(start, list | tuple | np.ndarray) and not _is_label(start, states):
        start = _numbers("start", start)
    action_labels, ends = _labels(actions, shape[1], "action"), np.zeros(len(row), bool)
    outcomes = row_state[row], row_action[row], next_state, probability, reward, ends
    return checked_dynamics(state_labels, action_labels, outcomes, start, terminal, costs)


def _axis_order(axes: object) -> str:
    """`axes` as an order of s, a and n. Of two letters s, the second is the next state."""
    if isinstance(axes, str):
        order = "n".join(axes.rsplit("s", 1)) if axes.count("s") == 2 else axes
        if sorted(order) == sorted("san"):
            return order
    raise Error(
        f"Unknown axes {axes!r}. Give 'sas' for P[s, a, s'], 'ass' for P[a][s, s'] or 'ssa' for "
        "P[s, s', a]. For any other order, write n for the next state, as in 'nsa' for P[s', s, a]."
    )


class _Matrix:
    """An array, a sparse array or a list of sparse matrices, as a matrix over its last axis."""

    def __init__(self, name: str, given: Any) -> None:
        listed = isinstance(given, list | tuple) or getattr(given, "dtype", None) == np.object_
        self.name = name
        self.matrix: Any
        if listed and any(map(_is_sparse, given)):
            from scipy import sparse

            if len(shapes := {np.shape(part) for part in given}) > 1:
                raise Error(f"The matrices of {name} differ in shape: {sorted(shapes)}.")
            self.shape: tuple[int, ...] = (len(given), *shapes.pop())
            check_size(self.shape[-1], 0)
            self.matrix = sparse.vstack([sparse.csr_array(part) for part in given], format="csr")
        elif _is_sparse(given):
            self.shape = given.shape
            check_size(self.shape[-1], given.nnz)
            self.matrix = given.reshape((-1, self.shape[-1])).tocsr()
        else:
            array = np.atleast_1d(_numbers(name, given))
            self.shape = array.shape
            self.matrix = array.reshape(-1, self.shape[-1]) if array.size else array
        if 0 in self.shape:
            raise Error(f"{name} is empty.")

    def transposed(self, permutation: list[int]) -> "_Matrix":
        """A three-dimensional array with its axes in another order."""
        matrix = self.matrix.tocoo() if _is_sparse(self.matrix) else self.matrix
        return _Matrix(self.name, matrix.reshape(self.shape).transpose(permutation))

    def entries(self) -> tuple[Offsets, Offsets, Floats]:
        """The row, column and value of each entry that is not zero."""
        matrix = self.matrix
        if _is_sparse(matrix):
            row = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
            kept = slice(None) if matrix.data.all() else matrix.data != 0
            return row[kept], matrix.indices[kept].copy(), matrix.data[kept]
        present = matrix != 0
        flat = np.flatnonzero(present)
        check_size(self.shape[-1], len(flat))
        row = np.arange(len(matrix)).repeat(np.count_nonzero(present, axis=1))
        return row, flat - row * self.shape[-1], matrix.ravel()[flat]

    def at(self, row: Offsets, column: Offsets) -> Floats:
        return np.asarray(self.matrix[row, column], np.float64).ravel()


def _is_sparse(array: Any) -> bool:
    return hasattr(array, "tocsr")  # without importing SciPy


def _numbers(name: str, given: Any) -> Floats:
    try:
        return np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise Error(f"{name} must be a rectangular array of numbers: {error}") from None


def _is_label(given: Any, states: Sequence[Hashable] | None) -> bool:
    return isinstance(given, tuple) and states is not None and given in list(states)


def _check_shape(P: _Matrix, axes: str, order: str) -> None:
    if len(P.shape) == 3 and P.shape[order.index("s")] == P.shape[order.index("n")]:
        return
    stacked = len(P.shape) == 2 and _is_sparse(P.matrix) and P.shape[0] % P.shape[1] == 0
    if not (stacked and order.endswith("n")):
        wanted = ", ".join(_AXIS_NAMES[letter] for letter in order)
        raise Error(f"With axes={axes!r}, P must have the shape ({wanted}), not {P.shape}.")


def _meaning_of_rows(P: _Matrix, order: str, pairs: tuple[Any, Any] | None) -> tuple[Any, Any]:
    """The state and the action of each row of P."""
    rows, states = P.matrix.shape[0], P.shape[-1]
    if pairs is not None:
        given = _numbers("pairs", pairs)
        if given.shape != (2, rows) or not ((given >= 0) & (given < [[states], [rows]])).all():
            raise Error(f"pairs must hold a state and an action index for each of {rows:,} rows.")
        state, action = given.astype(np.int32)
        return state, action
    row = np.arange(rows, dtype=np.int32)
    return np.divmod(row, rows // states) if order == "san" else np.divmod(row, states)[::-1]


def _reward_of_rows(
    R: _Matrix, shape: tuple[int, int], state: Offsets, action: Offsets, by_pair: bool
) -> Floats:
    if R.shape == shape:
        return R.at(state, action)
    if R.shape == (len(state) if by_pair else shape[0],):
        return R.at(np.zeros_like(state), np.arange(len(state)) if by_pair else state)
    raise Error(
        f"R has the shape {R.shape}. It must be R[s, a] with the shape {shape}, "
        f"have an entry for each {'pair' if by_pair else 'state'}, or be shaped like P."
    )


def _labels(names: Any, count: int, noun: str) -> Labels:
    if names is None:
        return Labels(range(count), noun)
    with suppress(TypeError):  # not a collection, or a label that cannot be hashed
        names = compact(names.tolist() if hasattr(names, "tolist") else names)
        if len(names) == len(set(names)) == count:
            return Labels(names, noun)
    raise Error(f"{noun}s must be {count:,} different hashable labels.")
