"""Turning a model into equations with exactly one solution, and their answer back.

At γ = 1 the Bellman equations can have many solutions, or none. As in probabilistic model
checkers, each end component that pays nothing becomes one state, which may also rest there for 0.
Once every other cycle is shown to lose, a state that cannot surely end is worth -inf, and is set
aside. What remains is a stochastic shortest path problem.
"""

from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Flags, Floats, Offsets
from tdlab.mdp.model import Model
from tdlab.planning.cycles import refuse_unless_cycles_lose
from tdlab.planning.equations import REST, Equations, Unsigned
from tdlab.planning.graphs import end_components, surely_ending, toward, trapped, way_out


@dataclass(frozen=True, eq=False)
class Reduction:
    """`reduced` numbers its states as `whole` does; those merged or set aside only rest."""

    whole: Equations
    reduced: Equations
    origin: Offsets  # the pair of `whole` behind each reduced pair, or REST
    home: Unsigned  # the state that stands for each state
    free: Flags  # the pairs of `whole` that can be repeated for ever, and pay nothing
    doomed: Flags  # the states worth -inf

    @classmethod
    def of(cls, model: Model, whole: Equations, *, endless: bool) -> "Reduction":
        """`endless` says that there is neither a discount nor a horizon."""
        home = np.arange(whole.end + 1, dtype=np.uint32)
        free, doomed = np.zeros(whole.pair_count, bool), np.zeros(whole.end, bool)
        if endless:
            free, label = end_components(whole, whole.rows.reward == 0)
            home[:-1] = np.unique(label, return_index=True)[1][label]
        if free.any():
            pairs = np.flatnonzero(~free)
            resting = np.unique(home[whole.owner[free]])
            owners = np.append(home[whole.owner[pairs]], resting)
            pairs = np.append(pairs, np.full(len(resting), REST))
            reduced, origin = whole.regrouped(pairs, owners, home)
        else:
            reduced, origin = whole.with_every_state()
        if endless:
            refuse_unless_cycles_lose(model, reduced)
            if trapped(reduced).any():
                safe = surely_ending(reduced)
                doomed = trapped(reduced, safe)[home[:-1]]
                reduced, kept = reduced.select(np.flatnonzero(safe))
                origin = np.append(origin, REST)[kept]
        return cls(whole, reduced, origin, home, free, doomed)

    @property
    def cycling(self) -> Flags:
        """The states that have a free pair."""
        cycling = np.zeros(self.whole.end, bool)
        if self.free.any():
            cycling[self.whole.owner[self.free]] = True
        return cycling

    def values(self, reduced: Floats) -> Floats:
        """The value of each of the model's states, and of the end."""
        values = reduced.take(self.home)
        values[:-1][self.doomed] = -np.inf
        return values

    def weights(self, weights: Floats) -> Floats:
        """A policy over the model's pairs, as one over the reduced pairs that has every answer."""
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
        pairs = pairs[pairs != REST]
        first = whole.rows.first
        picked = first[:-1].copy()  # a doomed state has nothing to choose between
        if self.free.any():  # stay in the component, or make for the state that leaves it
            picked[whole.owner[self.free]] = np.flatnonzero(self.free)
            way = toward(whole, whole.owner[pairs], self.free)
            picked = np.where(way < 0, picked, way)
        picked[whole.owner[pairs]] = pairs
        return whole.flags(picked[first[:-1] < first[1:]])
