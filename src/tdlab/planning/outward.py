"""Gauss-Seidel sweeps, ordered outward from the goal, so that one pass reaches every state."""

from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Floats, Offsets, frozen, offsets_of
from tdlab.jit.compilation import kernel
from tdlab.planning.backups import VISITS_PER_CALL, backup
from tdlab.planning.equations import Equations, TransitionRows, Unsigned, span
from tdlab.planning.graphs import search


@dataclass(frozen=True, eq=False)
class Outward:
    """Equations renumbered into levels by their states' distance from the best ending."""

    equations: Equations
    order: Unsigned  # the former number of each state, and of the end
    origin: Offsets  # the former number of each pair
    levels: Offsets  # level k holds the states levels[k]:levels[k + 1]
    repeats: Floats  # how often each pair is taken, discounted, before it leaves its state
    heaviest: int  # the most outcomes in one level

    @classmethod
    def of(cls, equations: Equations) -> "Outward":
        order, levels = _levels(equations)
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        first = equations.rows.first
        counts = np.diff(first)[order[:-1]]
        shift = np.repeat(first[order[:-1]] - offsets_of(counts)[:-1], counts)
        pairs = np.arange(len(shift)) + shift
        ordered, origin = equations.select(pairs, np.repeat(np.arange(len(counts)), counts), place)
        rows = ordered.rows
        repeats = 1 / (1 - rows.gamma + rows.gamma * ordered.leaving)
        heaviest = int(np.diff(rows.first_outcome[rows.first[levels]]).max())
        return cls(ordered, order, origin, levels, repeats, heaviest)

    @property
    def depth(self) -> int:
        return len(self.levels) - 1

    def arrange(self, reward: Floats) -> Floats:
        """Rewards for the former pairs, as `sweep` takes them."""
        return frozen(reward[self.origin])

    def sweep(self, reward: Floats, values: Floats, times: int = 1) -> float:
        """Update every state `times` over; gives the largest of the states' last changes.

        The sweeps form a window of `times` levels that slides outward. So a level has nearly
        converged before the next relies on it, and the window stays in the processor's cache.
        """
        self.equations.charge(times)
        rows = self.equations.rows._replace(reward=reward)
        stops = self.depth + times - 1
        stride = max(1, VISITS_PER_CALL // min(times * self.heaviest, len(rows.target)))
        return max(
            _slide(rows, self.repeats, self.levels, values, times, stop, min(stop + stride, stops))
            for stop in range(0, stops, stride)
        )


def best_endings(equations: Equations) -> Offsets:
    """The goals: the states whose ending pays most, or whose reward is best if nothing ends."""
    endings = equations.endings
    entered = np.diff(equations.incoming[0])[equations.owner[endings]] > 0
    pairs = endings[entered] if entered.any() else np.arange(equations.pair_count)
    reward = equations.rows.reward[pairs]
    return np.flatnonzero(np.bincount(equations.owner[pairs[reward == reward.max()]]))


def _levels(equations: Equations) -> tuple[Unsigned, Offsets]:
    """The states nearest first, with the end last, and where each distance begins."""
    steps, order = search(equations, best_endings(equations))
    sizes = np.bincount(steps[order])
    if len(order) < equations.end:  # the others follow, by their distance from any ending
        left = steps >= len(sizes)
        steps, _ = search(equations, np.array([equations.end]))
        others = np.flatnonzero(left[:-1])
        others = others[np.argsort(steps[others], kind="stable")]
        order = np.append(order, others)
        sizes = np.append(sizes, np.unique_counts(steps[others]).counts)
    return np.append(order, equations.end).astype(np.uint32), offsets_of(sizes)


@kernel
def _slide(
    rows: TransitionRows,
    repeats: Floats,
    levels: Offsets,
    values: Floats,
    width: int,
    begin: int,
    end: int,
) -> float:
    largest = 0.0
    for front in range(begin, end):
        back = front + 1 - width
        leaves = levels[back + 1] if back >= 0 else 0  # states before this are in their last sweep
        for signed in range(levels[max(back, 0)], levels[min(front + 1, len(levels) - 1)]):
            state = np.uint64(signed)
            before, best = values[state], -np.inf
            values[state] = 0.0  # `repeats` accounts for staying, in closed form
            for pair in span(rows.first, state):
                q = backup(rows, pair, values) * repeats[pair]
                best = q if q > best else best
            values[state] = best
            if signed < leaves:
                largest = max(largest, abs(best - before))
    return largest
