"""Policy evaluation in a counted model, which has gaps wherever the rows show nothing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.logs.estimation.chain import Chain
from tdlab.logs.estimation.counts import Counts, Targets

_TOLERANCE = 1e-3  # well below the noise in any log's estimate


@dataclass(frozen=True, eq=False)
class PolicyValues:
    """Where the policy does what no row shows, the episode stops and an assumed value is paid.

    That is the value of an average row. In a pessimistic evaluation, unknown and trapped states
    get the pessimistic value instead.
    """

    counts: Counts
    weights: Floats  # 0 for a pair with no rows
    unsupported: Floats  # for each state, the probability of such a stop
    trapped: Flags  # at γ = 1, the states from which the rows show no way to end
    chain: Chain
    values: Floats  # of each state, and then a 0 for the end

    @classmethod
    def of(
        cls,
        counts: Counts,
        weights: Floats,
        guess: Floats | None = None,
        *,
        pessimistic: bool = False,
        tolerance: float = _TOLERANCE,
    ) -> "PolicyValues":
        weights = weights * (counts.rows > 0)
        chain = Chain(counts, weights)
        absorbed, trapped = _endless_states(counts, weights, chain)
        if (stopped := absorbed | trapped).any():
            weights *= ~stopped.take(counts.log.pairs.state)
            chain = Chain(counts, weights)
        unsolved = cls(counts, weights, chain.stopping * ~absorbed, trapped, chain, np.empty(0))
        return unsolved._solved(pessimistic, tolerance, guess)

    def pessimistic(self) -> "PolicyValues":
        """The same policy, evaluated pessimistically."""
        if not (self.counts.log.unknown | self.trapped).any():
            return self
        return self._solved(True, _TOLERANCE, self.values)

    @cached_property
    def targets(self) -> Targets:
        return self.counts.targets(self.values)

    @property
    def q(self) -> Floats:
        return self.targets.mean

    @property
    def pooled_variance(self) -> float:
        return self.counts.pooled_variance(self.targets)

    def _solved(self, pessimistic: bool, tolerance: float, guess: Floats | None) -> "PolicyValues":
        returns, worst = self.counts.returns, pessimistic & (self.counts.log.unknown | self.trapped)
        assumed = np.where(worst, returns.pessimistic, returns.typical)
        reward = self.chain.reward + self.unsupported * assumed
        return replace(self, values=self.chain.values(reward, tolerance, guess))


def _endless_states(counts: Counts, weights: Floats, chain: Chain) -> tuple[Flags, Flags]:
    """At γ = 1, the states that cannot end: those that are absorbed, and those that are trapped.

    An absorbed state earns nothing for ever, which is as good as ending. That is believed only if
    the log's other rows show no way out either. A trapped state cannot even reach an absorbed one.
    """
    endless = ~chain.can_reach() if counts.gamma == 1 else np.zeros(counts.log.end, bool)
    if not endless.any():
        return endless, endless
    has_other_exits = counts.log.pairs.total(weights * counts.incomplete) > 0
    absorbed = endless & ~chain.can_reach(has_other_exits | (chain.reward != 0))
    return absorbed, endless & ~chain.can_reach(absorbed)
