"""One policy in a counted model: its values, and where it spends its time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve

from tdlab.core.arrays import Flags, Floats, frozen
from tdlab.core.starts import ROUNDING
from tdlab.planning.equations import Equations, Rows
from tdlab.planning.graphs import can_reach, trapped
from tdlab.planning.linear import SMALL_SYSTEM
from tdlab.planning.optimum import optimum
from tdlab.planning.tolerance import DEFAULT_TOLERANCE
from tdlab.planning.work import WorkMeter
from tdlab.training.fitting.counts import Counts


@dataclass(frozen=True, eq=False)
class Following:
    """Where the policy does what no row shows, the episode stops, and a stand-in value is paid."""

    counts: Counts
    weights: Floats  # 0 for a pair with no rows
    blind: Floats  # for each state, the probability of such a stop
    stand_in: Floats  # for each state

    @classmethod
    def of(cls, counts: Counts, weights: Floats, *, fearful: bool) -> "Following":
        """The stand-in is the typical value or, if `fearful`, the feared one in unknown states."""
        returns = counts.returns
        stand_in = np.where(fearful & counts.log.unknown, returns.feared, returns.typical)
        weights = weights * (counts.rows > 0)
        blind = 1 - counts.log.pairs.total(weights)
        following = cls(counts, weights, blind * (blind > ROUNDING), stand_in)
        if counts.gamma == 1 and (stuck := trapped(following._chain)).any():
            # A cycle that earns nothing is as good as an end, unless other rows show a way out.
            # Any other cycle must have a way out too, to where these rows do not show.
            leaks = counts.log.pairs.total(weights * counts.incomplete) > 0
            matters = can_reach(following._chain, leaks | (following._reward != 0))
            following = following._stopped(stuck & ~matters, blind=0.0)
            lost = trapped(following._chain)
            stand_in = np.where(fearful & lost, returns.feared, stand_in)
            following = replace(following._stopped(lost, blind=1.0), stand_in=stand_in)
        return following

    @cached_property
    def values(self) -> Floats:
        """Of each state, and then a 0 for the end."""
        if (values := _iterated(self._left_side, self._reward, 1e-10, most_steps=60)) is None:
            return optimum(self._chain, DEFAULT_TOLERANCE).values
        return np.append(values, 0.0)

    @cached_property
    def q(self) -> Floats:
        return self.counts.action_values(self.values)

    @cached_property
    def scatter(self) -> Floats:
        """For each pair, the sum of the squared distances of its TD targets from their mean."""
        return self.counts.scatter(self.values, self.q)

    @cached_property
    def state_scatter(self) -> Floats:
        """The same for each state, over all of its actions."""
        counts, pairs = self.counts, self.counts.log.pairs
        means = pairs.total(counts.shares(counts.rows) * self.q)
        return pairs.total(self.scatter + counts.rows * (self.q - means[pairs.state]) ** 2)

    @cached_property
    def usual_variance(self) -> float:
        """Of a TD error, over all the rows. It speaks for the pairs that have too few to tell."""
        return float(self.state_scatter.sum() / max(self.counts.freedom, 1))

    def visits(self, start: Floats) -> Floats:
        """The discounted number of visits to each state: d = start + γPᵀd."""
        back, gamma = self._moves.T, self.counts.gamma
        visits = _iterated(lambda d: d - gamma * (back @ d)[:-1], start, 1e-7, most_steps=500)
        if visits is None:
            visits = spsolve(eye_array(len(start), format="csc") - gamma * back[:-1], start)
        return np.maximum(visits, 0.0)

    def _stopped(self, states: Flags, blind: float) -> "Following":
        weights = self.weights * ~states[self.counts.log.pairs.state]
        return Following(self.counts, weights, np.where(states, blind, self.blind), self.stand_in)

    @cached_property
    def _moves(self) -> Any:
        """Probabilities as [state, next state], with a last column for the end."""
        pairs, size = self.counts.log.pairs, len(self.blind)
        policy = csr_array((self.weights, np.arange(len(pairs)), pairs.first), copy=True)
        policy.eliminate_zeros()
        moves = policy @ self.counts.transitions
        stop = 1 - pairs.total(self.weights)
        if len(at := np.flatnonzero(stop > ROUNDING)):
            moves += csr_array((stop[at], (at, np.full(len(at), size))), moves.shape)
        return moves

    def _left_side(self, values: Floats) -> Any:
        """(I − γP)v"""
        return values - self.counts.gamma * (self._moves @ np.append(values, 0.0))

    @cached_property
    def _reward(self) -> Floats:
        earned = self.counts.log.pairs.total(self.weights * self.counts.reward)
        return earned + self.blind * self.stand_in

    @cached_property
    def _chain(self) -> Equations:
        moves, size = self._moves, len(self.blind)
        first, target = moves.indptr.astype(np.int64), moves.indices.astype(np.uint32)
        arrays = np.arange(size + 1), first, target, moves.data.view(), self._reward.view()
        rows = Rows._make([*map(frozen, arrays), self.counts.gamma])
        return Equations(rows, np.zeros(size), WorkMeter())


def _iterated(
    times: Callable[[Floats], Any], given: Floats, tolerance: float, most_steps: int
) -> Floats | None:
    """The solution by BiCGSTAB. None if the chain is small or slow to mix, to be eliminated."""
    if len(given) <= SMALL_SYSTEM:
        return None
    scale = np.abs(given).max() or 1.0
    given = given / scale
    goal = tolerance**2 * _dot(given, given)
    found = np.full(len(given), given.mean())  # from 0, a sparse `given` breaks it down
    with np.errstate(all="ignore"):  # it can overflow, and its running residual can drift
        shadow = direction = residual = given - times(found)
        rho = _dot(shadow, residual)
        for _ in range(most_steps):
            if not _dot(residual, residual) > goal:
                break
            pushed = times(direction)
            alpha = rho / _dot(shadow, pushed)
            halfway = residual - alpha * pushed
            smoothed = times(halfway)
            omega = _dot(smoothed, halfway) / (_dot(smoothed, smoothed) or 1.0)
            found += alpha * direction + omega * halfway
            residual = halfway - omega * smoothed
            before, rho = rho, _dot(shadow, residual)
            direction = residual + rho / before * alpha / omega * (direction - omega * pushed)
        residual = given - times(found)
        return scale * found if _dot(residual, residual) <= 100 * goal else None


def _dot(first: Floats, second: Floats) -> Any:
    """Not by BLAS, as in SciPy's solver: its threads make a busy machine several times slower."""
    return np.einsum("i,i", first, second)
