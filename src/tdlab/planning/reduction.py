"""Turning a model into equations with exactly one solution, and their answer back.

At γ = 1 the Bellman equations can have many solutions, or none. An end component is a set of
states in which a policy can stay for ever. As in probabilistic model checkers, each one that pays
nothing is merged into a single state, which may also stop for a value of 0. Every other cycle must
lose on average, so a state that cannot be sure of ending is worth -inf, and is set aside. What
remains is a stochastic shortest path problem.
"""

from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Flags, Floats, Offsets
from tdlab.mdp.model import Model
from tdlab.planning.cycles import refuse_unless_cycles_lose
from tdlab.planning.equations import STOP, Equations, Unsigned
from tdlab.planning.graphs import end_components, surely_ending, toward, trapped, way_out


@dataclass(frozen=True, eq=False)
class Reduction:
    """`reduced` numbers its states as `whole` does; those merged or set aside only stop."""

    whole: Equations
    reduced: Equations
    origin: Offsets  # the pair of `whole` behind each reduced pair, or STOP
    merged: Unsigned  # the state that each one is merged into, or itself
    free: Flags  # the pairs of `whole` that can be repeated for ever, and pay nothing
    minus_infinite: Flags  # the states whose value is -inf

    @classmethod
    def of(cls, model: Model, whole: Equations, *, endless: bool) -> "Reduction":
        """`endless` says that there is neither a discount nor a horizon."""
        merged = np.arange(whole.end + 1, dtype=np.uint32)
        free, minus_infinite = np.zeros(whole.pair_count, bool), np.zeros(whole.end, bool)
        if endless:
            free, label = end_components(whole, whole.rows.reward == 0)
            merged[:-1] = np.unique(label, return_index=True)[1][label]
        if free.any():
            pairs = np.flatnonzero(~free)
            stopping = np.unique(merged[whole.owner[free]])
            owners = np.append(merged[whole.owner[pairs]], stopping)
            pairs = np.append(pairs, np.full(len(stopping), STOP))
            reduced, origin = whole.regrouped(pairs, owners, merged)
        else:
            reduced, origin = whole.with_every_state()
        if endless:
            refuse_unless_cycles_lose(model, reduced)
            if trapped(reduced).any():
                safe = surely_ending(reduced)
                minus_infinite = trapped(reduced, safe)[merged[:-1]]
                reduced, kept = reduced.select(np.flatnonzero(safe))
                origin = np.append(origin, STOP)[kept]
        return cls(whole, reduced, origin, merged, free, minus_infinite)

    @property
    def cycling(self) -> Flags:
        """The states that have a free pair."""
        cycling = np.zeros(self.whole.end, bool)
        if self.free.any():
            cycling[self.whole.owner[self.free]] = True
        return cycling

    def values(self, reduced: Floats) -> Floats:
        """The value of each of the model's states, and of the end."""
        values = reduced.take(self.merged)
        values[:-1][self.minus_infinite] = -np.inf
        return values

    def weights(self, weights: Floats) -> Floats:
        """A policy over the model's pairs, as one over the reduced pairs that acts everywhere."""
        reduced, firsts = self.reduced, self.reduced.rows.first[:-1]
        weights = np.append(weights, 0.0)[self.origin]
        weights[firsts[np.add.reduceat(weights, firsts) == 0]] = 1.0
        if reduced.rows.gamma == 1 and (stuck := trapped(reduced, weights > 0)).any():
            way = way_out(reduced, stuck)
            weights[stuck[reduced.owner]], weights[way[stuck]] = 0.0, 1.0
        return weights

    def chosen(self, choice: Offsets) -> Flags:
        """The model's pairs that carry out a reduced policy: one in each state that has any."""
        whole, pairs = self.whole, self.origin[choice]
        if self.reduced is whole:
            return whole.flags(pairs)
        pairs = pairs[pairs != STOP]
        first = whole.rows.first
        picked = first[:-1].copy()  # any action will do where the value is -inf
        if self.free.any():  # stay in the component, or make for the state that leaves it
            picked[whole.owner[self.free]] = np.flatnonzero(self.free)
            way = toward(whole, whole.owner[pairs], self.free)
            picked = np.where(way < 0, picked, way)
        picked[whole.owner[pairs]] = pairs
        return whole.flags(picked[first[:-1] < first[1:]])
