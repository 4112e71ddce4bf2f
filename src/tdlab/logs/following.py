"""One policy in a counted model: its values, and how its rows scatter around them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.logs.chain import Chain
from tdlab.logs.counts import Counts, Targets

_FOR_ESTIMATES = 1e-3  # a tolerance, in the sense of `Sweeper.values`


@dataclass(frozen=True, eq=False)
class Following:
    """Where the policy does what no row shows, the episode stops, and a stand-in value is paid."""

    counts: Counts
    weights: Floats  # 0 for a pair with no rows
    blind: Floats  # for each state, the probability of such a stop
    dreaded: Flags  # the states that are unknown, or in a cycle with no known way out
    chain: Chain
    values: Floats  # of each state, and then a 0 for the end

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
        pairs, dreaded = counts.log.pairs, counts.log.unknown
        weights = weights * (counts.rows > 0)
        chain = Chain(counts, weights)
        blind = chain.stopping
        if counts.gamma == 1 and (stuck := ~chain.can_reach()).any():
            # A cycle that earns nothing is as good as an end, unless other rows show a way out.
            # Any other cycle must have a way out too, to where these rows do not show.
            # No stuck state leads to the others, so naming them as goals only shortens the search.
            leaks = pairs.total(weights * counts.incomplete) > 0
            idle = stuck & ~chain.can_reach(~stuck | leaks | (chain.earned != 0))
            lost = stuck & ~chain.can_reach(~stuck | idle)
            chain.stop_in(idle | lost)
            weights *= ~(idle | lost).take(pairs.state)
            blind, dreaded = np.maximum(blind, lost), dreaded | lost
        reward = _rewards(counts, chain, blind, fearful & dreaded)
        return cls(counts, weights, blind, dreaded, chain, chain.values(reward, tolerance, guess))

    def fearing(self) -> "Following":
        """The same policy, if it were `fearful`."""
        if not self.dreaded.any():
            return self
        reward = _rewards(self.counts, self.chain, self.blind, self.dreaded)
        return replace(self, values=self.chain.values(reward, _FOR_ESTIMATES, self.values))

    @cached_property
    def targets(self) -> Targets:
        return self.counts.targets(self.values)

    @property
    def q(self) -> Floats:
        return self.targets.mean

    @property
    def usual_variance(self) -> float:
        return self.counts.usual_variance(self.targets)


def _rewards(counts: Counts, chain: Chain, blind: Floats, feared: Flags) -> Floats:
    stand_in = np.where(feared, counts.returns.feared, counts.returns.typical)
    return chain.earned + blind * stand_in
