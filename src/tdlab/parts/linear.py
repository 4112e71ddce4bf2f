"""Values that are linear in their features (Sections 9.4 and 10.1)."""

import numpy as np

from tdlab.base.arrays import Floats, aligned
from tdlab.base.errors import Error
from tdlab.jit.part import Constant
from tdlab.parts.features import Features
from tdlab.parts.offers import Offers
from tdlab.parts.rows import Rows
from tdlab.parts.values import LinearValues

MOST_WEIGHTS = 2**30
_MOST_IN_FLOAT64 = 2**24  # more are kept in float32, which halves the waiting for memory


class FeatureValues(LinearValues, trusted=True):
    """Q(S, A) = w(A)·x(S), with a vector of weights for each of `outputs` actions.

    The weights of one feature lie side by side, so all actions are read from the same cache lines.
    """

    def __init__(
        self, rows: Rows, features: Features, offers: Offers, outputs: int, initial: Floats | float
    ) -> None:
        if (size := features.size * outputs) > MOST_WEIGHTS:
            raise Error(
                f"These features need {size:,} weights, and the limit is {MOST_WEIGHTS:,} (4 GiB). "
                "Use fewer features, or afterstates, which need no weights for each action."
            )
        weights = aligned(size, np.float64 if size <= _MOST_IN_FLOAT64 else np.float32)
        if np.any(initial):
            weights.reshape(-1, outputs)[:] = initial
        super().__init__(rows, weights)
        self.features, self.offers, self.outputs = features, offers, Constant(outputs)
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.features.note_weights(self.weights.reshape(-1, self.outputs))

    def active(self, S: int, A: int) -> int:
        self.rows.check(S, A)
        return self.features.count(S)

    def feature(self, S: int, A: int, k: int) -> int:
        return self.features.index(S, k) * self.outputs + self.offers.action(S, A)

    def activation(self, S: int, A: int, k: int) -> float:
        return self.features.activation(S, k)

    def norm(self) -> float:
        return self.features.norm

    def is_binary(self) -> bool:
        return self.features.binary

    def __getitem__(self, pair: tuple[int, int]) -> float:
        (S, A), total = pair, 0.0
        for k in range(self.active(S, A)):
            total += self.weight(self.feature(S, A, k)) * self.activation(S, A, k)
        return total

    def add(self, S: int, A: int, change: float) -> None:
        step = change / self.norm()
        for k in range(self.active(S, A)):
            self.add_to_weight(self.feature(S, A, k), step * self.activation(S, A, k))

    def learned_weights(self) -> Floats:
        return self.weights if self.outputs == 1 else self.weights.reshape(-1, self.outputs)
