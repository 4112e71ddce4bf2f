"""Action values that a network gives."""

import numpy as np

from tdlab.parts.afterstates import Afterstates
from tdlab.parts.encoder import Encoder
from tdlab.parts.network.perceptron import Perceptron
from tdlab.parts.offers import Offers
from tdlab.parts.rows import Cells, Rows
from tdlab.parts.schedules import Rate
from tdlab.parts.values import ActionValues


class _Computed(ActionValues, trusted=True):
    """Each state's values as they were last worked out, and the `stamps` of when that was."""

    derived = "values", "stamps"

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.values, self.stamps = np.zeros(self.rows.size), np.full(self.rows.states, -1)

    def __getitem__(self, pair: tuple[int, int]) -> float:
        return float(self.values[self.rows.cell(pair[0], pair[1])])

    def put(self, S: int, A: int, value: float) -> None:
        self.values[self.rows.cell(S, A)] = value


class NetworkValues(ActionValues):
    """Q(S, A) is the network's output for A, from the features of S.

    A state's values are worked out together, and kept until the weights change or its slot is
    reused. `rate` is the method's step size, which serves as Adam's.
    """

    def __init__(
        self, rows: Rows, network: Perceptron, offers: Offers, encoder: Encoder, rate: Rate
    ) -> None:
        super().__init__(rows)
        self.network, self.offers, self.encoder, self.rate = network, offers, encoder, rate
        self.computed = _Computed(rows)

    def __getitem__(self, pair: tuple[int, int]) -> float:
        return self.fresh(pair[0])[pair]

    def max(self, S: int) -> float:
        return self.fresh(S).max(S)

    def mean(self, S: int) -> float:
        return self.fresh(S).mean(S)

    def greedy(self, S: int, bits: int) -> int:
        return self.fresh(S).greedy(S, bits)

    def greedy_share(self, S: int, A: int) -> float:
        return self.fresh(S).greedy_share(S, A)

    def move(self, S: int, A: int, G: float, alpha: float) -> None:
        """An impossible target is cut back, or estimates could feed on each other and diverge."""
        network = self.network
        super().move(S, A, network.rewards.nearest_return(G, network.initial), alpha)

    def add(self, S: int, A: int, change: float) -> None:
        """`change` is α times the error, and times any weight that the rule gives it."""
        alpha = self.rate.now(S, A)
        if alpha > 0:
            self.learn(S, A, change / alpha, alpha)

    def exceeds(self, bound: float) -> bool:
        return self.network.exceeds(bound)

    def fresh(self, S: int) -> ActionValues:
        """Values that are up to date for this state."""
        self.rows.check(S, 0)
        stamp = self.network.batches + self.encoder.times_filled(S)  # neither ever falls
        if self.computed.stamps[S] != stamp:
            self.compute(S)
            self.computed.stamps[S] = stamp
        return self.computed

    def compute(self, S: int) -> None:
        network = self.network
        units = network.units(network.first.sums(S))
        for A in range(self.actions(S)):
            network.last.begin(A, units, self.offers.action(S, A))
        for A in range(self.actions(S)):
            self.computed.put(S, A, network.value(A, self.offers.action(S, A)))

    def learn(self, S: int, A: int, error: float, alpha: float) -> None:
        self.network.learn(S, self.offers.action(S, A), self[S, A], error, alpha)


class AfterstateNetworkValues(NetworkValues):
    """Q(S, A) = reward + V(afterstate), where V is the network's one output.

    A state's afterstates mostly differ in few inputs, so they share the work of the first layer.
    """

    def __init__(
        self,
        rows: Rows,
        network: Perceptron,
        afterstates: Afterstates,
        encoder: Encoder,
        rate: Rate,
    ) -> None:
        super().__init__(rows, network, Offers(rows), encoder, rate)
        self.afterstates = afterstates

    def compute(self, S: int) -> None:
        network, afterstates = self.network, self.afterstates
        first = afterstates.cell(S, 0)
        its_sums = network.first.sums(first)
        for A in range(self.actions(S)):
            row = afterstates.cell(S, A)
            sums = network.first.sums_beside(row, first, its_sums) if A > 0 else its_sums
            network.last.begin(A, network.units(sums), 0)
        for A in range(self.actions(S)):
            self.computed.put(S, A, afterstates.reward(S, A) + network.value(A, 0))

    def learn(self, S: int, A: int, error: float, alpha: float) -> None:
        value = self[S, A] - self.afterstates.reward(S, A)
        self.network.learn(self.afterstates.cell(S, A), 0, value, error, alpha)

    def estimates(self) -> Cells:
        return self.afterstates
