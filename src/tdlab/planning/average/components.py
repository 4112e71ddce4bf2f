"""The gain of every state, given the gain that can be had within each end component."""

from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices
from tdlab.planning.equations import EPSILON, STOP, Equations
from tdlab.planning.graphs import end_components
from tdlab.planning.optimum import optimum

_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Components:
    """The sets of states in which a policy can stay for ever: a chain's recurrent classes."""

    equations: Equations
    inside: Flags  # the pairs that never leave their component
    states: Indices  # the states that lie in a component
    number: Indices  # the component of each of those states, counted from 0
    firsts: Indices  # one state of each component

    @classmethod
    def of(cls, equations: Equations) -> "Components":
        inside, label = end_components(equations, np.ones(equations.pair_count, bool))
        states = np.flatnonzero(np.bincount(equations.owner[inside])).astype(np.int32)
        _, first, number = np.unique(label[states], return_index=True, return_inverse=True)
        return cls(equations, inside, states, number.astype(np.int32), states[first])

    def highest(self, per_state: Floats) -> Floats:
        """The maximum within each component."""
        highest = np.full(len(self.firsts), -np.inf)
        np.maximum.at(highest, self.number, per_state[self.states])
        return highest

    def best_gains(self, within: Floats) -> tuple[Floats, float]:
        """Each state's best gain, if staying in component k gains within[k], and an error bound.

        Every policy ends up staying in some component. So merge each into one state that may stop
        and collect its gain: the best gain is then the best expected total reward.
        """
        equations, lowest = self.equations, float(within.min())
        gain = np.full(equations.end, lowest)
        if (within == lowest).all():
            return gain, 0.0
        if self.inside.all():
            gain[self.states] = within[self.number]
            return gain, 0.0
        merged = np.arange(equations.end + 1, dtype=np.uint32)
        merged[self.states] = self.firsts[self.number]
        leaving = np.flatnonzero(~self.inside)
        pairs = np.append(leaving, np.full(len(within), STOP))
        owners = np.append(merged[equations.owner[leaving]], self.firsts)
        stopping, origin = equations.regrouped(pairs, owners, merged)
        prize = np.zeros(equations.end)
        prize[self.firsts] = within - lowest
        reward = np.where(origin == STOP, prize[stopping.owner], 0.0)
        answer = optimum(stopping.with_rewards(reward, EPSILON * reward), _TOLERANCE)
        gain += answer.values[merged[:-1]]
        bound = min(answer.bound, float(prize.max())) + 2 * EPSILON * float(np.abs(within).max())
        return gain.clip(lowest, within.max()), bound
