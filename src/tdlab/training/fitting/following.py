"""One policy in a counted model: its values, and how its rows scatter around them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.core.arrays import Flags, Floats, Offsets, frozen
from tdlab.core.compilation import kernel
from tdlab.core.starts import ROUNDING
from tdlab.planning.equations import Equations, Rows, Unsigned, span
from tdlab.planning.graphs import can_reach, trapped
from tdlab.planning.work import WorkMeter
from tdlab.training.fitting.counts import Counts, Outcomes
from tdlab.training.fitting.sweeping import values_of

_FOR_ESTIMATES = 1e-3  # a tolerance, in the sense of `values_of`


@dataclass(frozen=True, eq=False)
class Following:
    """Where the policy does what no row shows, the episode stops, and a stand-in value is paid."""

    counts: Counts
    weights: Floats  # 0 for a pair with no rows
    blind: Floats  # for each state, the probability of such a stop
    dreaded: Flags  # the states that are unknown, or in a cycle with no known way out
    chain: Equations
    values: Floats  # of each state, and then a 0 for the end
    q: Floats
    scatter: Floats  # for each pair, the sum of the squared distances of its TD targets from q
    state_scatter: Floats  # the same for each state, over all of its actions

    @classmethod
    def of(
        cls,
        counts: Counts,
        weights: Floats,
        guess: Floats | None = None,
        *,
        fearful: bool = False,
        tolerance: float = _FOR_ESTIMATES,
    ) -> "Following":
        """The stand-in is the typical value or, if `fearful`, the feared one in dreaded states."""
        pairs, returns, dreaded = counts.log.pairs, counts.returns, counts.log.unknown
        weights = weights * (counts.rows > 0)
        blind = 1 - pairs.total(weights)
        blind *= blind > ROUNDING

        def chained() -> Equations:
            stand_in = np.where(fearful & dreaded, returns.feared, returns.typical)
            return _chain(counts, weights, blind * stand_in)

        chain = chained()
        if counts.gamma == 1 and (stuck := trapped(chain)).any():
            # A cycle that earns nothing is as good as an end, unless other rows show a way out.
            # Any other cycle must have a way out too, to where these rows do not show.
            leaks = pairs.total(weights * counts.incomplete) > 0
            weights[(stuck & ~can_reach(chain, leaks | (chain.rows.reward != 0)))[pairs.state]] = 0
            lost = trapped(chained())
            weights[lost[pairs.state]], blind[lost], dreaded = 0.0, 1.0, dreaded | lost
            chain = chained()
        values = values_of(chain, tolerance, guess)
        return cls(counts, weights, blind, dreaded, chain, values, *counts.targets(values))

    def fearing(self, weights: Floats) -> "Following":
        """The same policy, which has these `weights`, if it were `fearful`."""
        if not self.dreaded.any():
            return self
        return Following.of(self.counts, weights, self.values, fearful=True)

    @property
    def usual_variance(self) -> float:
        """Of a TD error, over all the rows. It speaks for the pairs that have too few to tell."""
        return float(self.state_scatter.sum() / max(self.counts.freedom, 1))


def _chain(counts: Counts, weights: Floats, paid: Floats) -> Equations:
    """A row for each state, which is `paid` something besides what its actions earn."""
    size, most = len(paid), len(counts.outcomes.target) + len(paid)
    first_move = np.zeros(size + 1, np.int64)
    target, probability = np.empty(most, np.uint32), np.empty(most)
    moves = first_move, target, probability, paid
    _mix(counts.log.pairs.first, counts.outcomes, counts.reward, weights, *moves)
    used = slice(first_move[-1])
    arrays: Any = np.arange(size + 1), first_move, target[used], probability[used], paid
    return Equations(Rows._make([*map(frozen, arrays), counts.gamma]), np.zeros(size), WorkMeter())


@kernel
def _mix(
    first: Offsets,
    outcomes: Outcomes,
    reward: Floats,
    weights: Floats,
    first_move: Offsets,
    target: Unsigned,
    probability: Floats,
    paid: Floats,
) -> None:
    size, one = np.uint64(0), np.uint64(1)
    for state in range(len(paid)):
        stop = 1.0
        for pair in span(first, state):
            weight = weights[pair]
            if weight > 0:
                stop -= weight
                paid[state] += weight * reward[pair]
                for at in span(outcomes.first, pair):
                    target[size] = outcomes.target[at]
                    probability[size] = weight * outcomes.probability[at]
                    size += one
        if stop > ROUNDING:
            target[size], probability[size] = len(paid), stop
            size += one
        first_move[state + 1] = size
