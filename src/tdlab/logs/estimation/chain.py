"""The Markov chain of one policy in a counted model."""

from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, frozen, offsets_of
from tdlab.jit.compilation import kernel
from tdlab.logs.estimation.counts import Counts, Sums
from tdlab.mdp.search import NEVER
from tdlab.mdp.starts import ROUNDING
from tdlab.planning.equations import Equations, TransitionRows, Unsigned, span
from tdlab.planning.graphs import end_components, search
from tdlab.planning.linear.incomplete_lu import Moves
from tdlab.planning.linear.iterative import IterativeSolver
from tdlab.planning.work import WorkMeter


class PolicyChain:
    """The episode stops wherever the policy does what no row shows, or at γ = 1 can never end.

    The solver has the states in the counts' `Ordering`. Callers see only the log's own order.
    """

    def __init__(self, counts: Counts, weights: Floats) -> None:
        self.counts, self._order = counts, counts.ordering
        self._follow(weights * (counts.rows > 0))
        self._unstopped = self.equations
        absorbed, self.trapped = self._endless_states()
        if (stopped := absorbed | self.trapped).any():
            self._follow(self.weights * ~stopped.take(counts.log.pairs.state))
            self.unsupported[absorbed] = 0.0
        self._solver = IterativeSolver(self.equations, self._order.mixes_slowly)

    def can_reach(self, goals: Flags | None = None) -> Flags:
        """The states with a chance of coming to one of the `goals`, or by default of stopping."""
        state, place, _ = self._order
        sources = place[-1:] if goals is None else np.flatnonzero(goals.take(state[:-1]))
        return np.less(search(self.equations, sources)[0].take(place[:-1]), NEVER)

    def traps(self) -> Flags:
        """The states of closed cycles. With a discount, only of those with hardly any moves."""
        chain, (state, place, _) = self._unstopped, self._order
        suspect = self.trapped.take(state[:-1]) | (np.diff(chain.rows.first_outcome) <= 2)
        return np.asarray(end_components(chain, suspect)[0].take(place[:-1]))

    def values(self, reward: Floats, tolerance: float, guess: Floats | None = None) -> Floats:
        """With a last 0 for the end. The `tolerance` is relative to the logged rewards."""
        state, place, _ = self._order
        guess = np.zeros(len(state)) if guess is None else guess.take(state)
        scale = _scale(self.reward) or _scale(reward)  # an assumed value can dwarf the logged ones
        return self._solver.values(reward.take(state[:-1]), scale, tolerance, guess).take(place)

    def visits(self, start: Floats, tolerance: float) -> Floats:
        """The discounted number of visits to each state."""
        state, place, _ = self._order
        return self._solver.visits(np.append(start, 0.0).take(state), tolerance).take(place[:-1])

    def _follow(self, weights: Floats) -> None:
        counts, order = self.counts, self._order
        pairs, size = counts.log.pairs, counts.log.end
        self.weights, self.reward = weights, pairs.total(weights * counts.reward)
        remainder = 1 - pairs.total(weights)
        self.unsupported = stopping = remainder * (remainder > ROUNDING)  # each state's chance
        sizes = pairs.total((weights > 0) * np.diff(counts.outcomes.first)) + (stopping > 0)
        first = offsets_of(sizes.astype(np.int64).take(order.state[:-1]))
        moves = Moves(first, np.empty(first[-1], np.uint32), np.empty(first[-1]))
        _mix(counts.sums, weights, stopping, order.place, moves)
        arrays: Any = np.arange(size + 1), *moves, np.zeros(size)
        rows = TransitionRows._make([*map(frozen, arrays), counts.gamma])
        self.equations = Equations(rows, np.zeros(size), WorkMeter())

    def _endless_states(self) -> tuple[Flags, Flags]:
        """At γ = 1, the states that cannot end: those that are absorbed, and those trapped.

        An absorbed state earns nothing for ever, which is as good as ending. That is believed only
        if the log's other rows show no way out either. A trapped state cannot reach even those.
        """
        counts = self.counts
        endless = ~self.can_reach() if counts.gamma == 1 else np.zeros(counts.log.end, bool)
        if not endless.any():
            return endless, endless
        has_other_exits = counts.log.pairs.total(self.weights * counts.incomplete) > 0
        absorbed = endless & ~self.can_reach(has_other_exits | (self.reward != 0))
        return absorbed, endless & ~self.can_reach(absorbed)


def _scale(reward: Floats) -> float:
    """The mean absolute deviation, since one large prize would inflate the standard deviation."""
    mean = reward.mean()
    return float(np.abs(reward - mean).mean() + 0.01 * abs(mean))


@kernel
def _mix(sums: Sums, weights: Floats, stopping: Floats, place: Unsigned, moves: Moves) -> None:
    """Write each state's moves, weighted by the policy, into its place in the order."""
    outcomes, one = sums.outcomes, np.uint64(1)
    for state in range(len(stopping)):
        to = np.uint64(moves.first[place[state]])
        for pair in span(sums.first, state):
            weight = weights[pair]
            if weight > 0:
                for at in span(outcomes.first, pair):
                    moves.target[to] = place[outcomes.target[at]]
                    moves.chance[to] = weight * outcomes.probability[at]
                    to += one
        if stopping[state]:
            moves.target[to], moves.chance[to] = len(stopping), stopping[state]
