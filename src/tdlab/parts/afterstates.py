"""Action values kept as the values of afterstates: Q(S, A) = reward + V(afterstate)."""

from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, frozen
from tdlab.mdp.afterstates import AfterstateFunction, AfterstateTable
from tdlab.mdp.pairs import Pairs
from tdlab.parts.features import Features
from tdlab.parts.offers import Offers
from tdlab.parts.rows import Cells, Rows
from tdlab.parts.state_forms import StateForm, form_of
from tdlab.parts.values import ActionValues, LinearValues


class Afterstates(Cells):
    """The `cell` of a pair is the state of V that stands for its afterstate. This one has none."""

    def reward(self, S: int, A: int) -> float:
        raise NotImplementedError

    def fill(self, S: int, observation: Any) -> None:
        """From now on, S stands for this observation."""


class ListedAfterstates(Afterstates, trusted=True):
    def __init__(self, rows: Rows, pairs: Pairs, table: AfterstateTable) -> None:
        cells = rows.cells_of(pairs)
        indices, rewards = np.zeros(rows.size, np.int32), np.zeros(rows.size)
        indices[cells], rewards[cells] = table.index, table.reward
        self.rows, self.size = rows, len(table.labels)
        self.indices, self.rewards = frozen(indices), frozen(rewards)

    def cell(self, S: int, A: int) -> int:
        return int(np.int64(self.indices[self.rows.cell(S, A)]))

    def reward(self, S: int, A: int) -> float:
        return float(self.rewards[self.rows.cell(S, A)])


class ObservedAfterstates(Afterstates, trusted=True):
    """When a state is observed, each of its afterstates is given a row of `features`."""

    saved = not_rewound = ("rewards",)

    def __init__(
        self, offers: Offers, form: StateForm, given: AfterstateFunction, features: Features
    ) -> None:
        self.offers, self.features, self.size = offers, features, offers.rows.size
        self.function, self.sign = given.function, given.sign
        self.state_form, self.afterstate_form = form, form_of(given.box)
        self.rewards = np.zeros(self.size)

    def cell(self, S: int, A: int) -> int:
        return self.offers.rows.cell(S, A)

    def reward(self, S: int, A: int) -> float:
        return float(self.rewards[self.cell(S, A)])

    def fill(self, S: int, observation: Any) -> None:
        for A in range(self.offers.rows.count(S)):
            state, action = self.state_form.native(observation), self.offers.action(S, A)
            afterstate, reward = self.function(state, action)
            self.rewards[self.cell(S, A)] = self.sign * reward
            self.features.encode(self.cell(S, A), self.afterstate_form.encode(afterstate))


class AfterstateValues(LinearValues):
    """`V` may be stored in any way. Where it is linear, so is this, in the same weights."""

    def __init__(self, rows: Rows, afterstates: Afterstates, V: Any) -> None:
        ActionValues.__init__(self, rows)
        self.afterstates, self.V = afterstates, V

    def __getitem__(self, pair: tuple[int, int]) -> float:
        S, A = pair
        self.rows.check(S, A)
        return float(self.afterstates.reward(S, A) + self.V[self.afterstates.cell(S, A), 0])

    def add(self, S: int, A: int, change: float) -> None:
        self.rows.check(S, A)
        self.V.add(self.afterstates.cell(S, A), 0, change)

    def exceeds(self, bound: float) -> bool:
        return bool(self.V.exceeds(bound))

    def estimates(self) -> Cells:
        return self.afterstates

    def learned_weights(self) -> Floats | None:
        weights: Floats | None = self.V.learned_weights()
        return weights

    def active(self, S: int, A: int) -> int:
        self.rows.check(S, A)
        return int(self.V.active(self.afterstates.cell(S, A), 0))

    def feature(self, S: int, A: int, k: int) -> int:
        return int(self.V.feature(self.afterstates.cell(S, A), 0, k))

    def activation(self, S: int, A: int, k: int) -> float:
        return float(self.V.activation(self.afterstates.cell(S, A), 0, k))

    def norm(self) -> float:
        return float(self.V.norm())

    def is_binary(self) -> bool:
        return bool(self.V.is_binary())

    def weight_count(self) -> int:
        return int(self.V.weight_count())

    def weight(self, index: int) -> float:
        return float(self.V.weight(index))

    def add_to_weight(self, index: int, change: float) -> None:
        self.V.add_to_weight(index, change)
