"""Policy evaluation in a counted model, which has gaps wherever the rows show nothing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.logs.estimation.chain import PolicyChain
from tdlab.logs.estimation.counts import Counts, Targets

_TOLERANCE = 1e-3  # well below the noise in any log's estimate


@dataclass(frozen=True, eq=False)
class PolicyValues:
    """Where the chain stops for lack of rows, an assumed value is paid.

    That is the value of an average row. In a pessimistic evaluation, unknown and trapped states
    get the pessimistic value instead.
    """

    chain: PolicyChain
    values: Floats  # of each state, and then a 0 for the end

    @classmethod
    def of(
        cls,
        chain: PolicyChain,
        guess: Floats | None = None,
        *,
        pessimistic: bool = False,
        tolerance: float = _TOLERANCE,
    ) -> "PolicyValues":
        returns, doubtful = chain.counts.returns, chain.counts.log.unknown | chain.trapped
        assumed = np.where(pessimistic & doubtful, returns.pessimistic, returns.typical)
        reward = chain.reward + chain.unsupported * assumed
        return cls(chain, chain.values(reward, tolerance, guess))

    def pessimistic(self) -> "PolicyValues":
        """The same policy, evaluated pessimistically."""
        if not (self.counts.log.unknown | self.chain.trapped).any():
            return self
        return PolicyValues.of(self.chain, self.values, pessimistic=True)

    @property
    def counts(self) -> Counts:
        return self.chain.counts

    @cached_property
    def targets(self) -> Targets:
        return self.counts.targets(self.values)

    @property
    def q(self) -> Floats:
        return self.targets.mean

    @property
    def pooled_variance(self) -> float:
        return self.counts.pooled_variance(self.targets)
