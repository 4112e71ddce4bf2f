"""The model that a log's rows imply. Its values are batch TD's fixed point (Section 6.3)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tdlab.core.arrays import Flags, Floats, Offsets, frozen, offsets_of
from tdlab.core.building import build_model
from tdlab.core.compilation import kernel
from tdlab.core.model import Model
from tdlab.problems.log import Log


@dataclass(frozen=True)
class Returns:
    """What a log's rewards say about the value of a state that it does not show."""

    low: float
    typical: float
    high: float
    feared: float  # the worst reward at every step, so that nothing is chosen for being unknown

    @classmethod
    def of(cls, log: Log, gamma: float) -> "Returns":
        steps = 1 / (1 - gamma) if gamma < 1 else log.longest_episode + 1.0
        final, others = log.reward[log.terminated], log.reward[~log.terminated]

        def furthest(reduce: Any) -> float:
            at_the_end, on_the_way = reduce(final, initial=0.0), steps * reduce(others, initial=0.0)
            return float(reduce([at_the_end, on_the_way]) if gamma < 1 else at_the_end + on_the_way)

        low, high = furthest(np.min), furthest(np.max)
        typical = float(log.reward.sum()) / (len(log) - gamma * len(others) or 1.0)
        feared = steps * float(log.reward.min(initial=0.0))
        return cls(low, min(max(typical, low), high), high, feared)


@dataclass(frozen=True, eq=False)
class Counts:
    """Sums over some of a log's rows. The pairs are the whole log's, so some may have no rows."""

    log: Log
    gamma: float
    returns: Returns
    outcome_rows: Floats
    outcome_reward: Floats  # the mean
    noise: Floats  # for each pair, the squared distances of rewards from their outcome's mean
    least_reward: Floats  # of each outcome, in the whole log
    most_reward: Floats

    @classmethod
    def of(cls, log: Log, gamma: float, returns: Returns, rows: Flags | None = None) -> "Counts":
        groups, counted = log.grouping, np.ones(len(log), bool) if rows is None else rows
        sums = np.zeros((len(groups.target), 5))
        sums[:, 3:] = np.inf, -np.inf
        _add_up(groups.outcome, frozen(np.ascontiguousarray(log.reward).view()), counted, sums)
        number, mean, squares, least, most = sums.T.copy()
        return cls(log, gamma, returns, number, mean, _per_pair(log, squares), least, most)

    def part(self, rows: Flags) -> "Counts":
        return Counts.of(self.log, self.gamma, self.returns, rows)

    @cached_property
    def rows(self) -> Floats:
        """How many each pair has."""
        return _per_pair(self.log, self.outcome_rows)

    @cached_property
    def freedom(self) -> float:
        """The rows, less one for each state's mean."""
        return float(self.rows.sum() - np.count_nonzero(self.log.pairs.total(self.rows)))

    @cached_property
    def incomplete(self) -> Flags:
        """The pairs that have an outcome in the log, but not in these rows."""
        return _per_pair(self.log, 1.0 * (self.outcome_rows == 0)) > 0

    @cached_property
    def reward(self) -> Floats:
        """The mean of each pair."""
        return _per_pair(self.log, self._probability * self.outcome_reward)

    @cached_property
    def transitions(self) -> Any:
        """Probabilities as [pair, next state], with a last column for the end."""
        groups, seen = self.log.grouping, np.flatnonzero(self.outcome_rows)
        first = offsets_of(np.bincount(groups.outcome_pair[seen], minlength=len(self.rows)))
        shape = len(self.rows), len(self.log.states) + 1
        return csr_array((self._probability[seen], groups.target[seen], first), shape)

    def shares(self, per_pair: Floats) -> Floats:
        """Each pair's share of its state's total, or 0 where that is 0."""
        total = self.log.pairs.total(per_pair)
        return per_pair / np.where(total > 0, total, 1.0)[self.log.pairs.state]

    def action_values(self, values: Floats) -> Floats:
        """The mean of each pair's TD targets, R + γV(S'). `values` has a last 0 for the end."""
        q: Floats = self.reward + self.gamma * (self.transitions @ values)
        return q

    def scatter(self, values: Floats, centre: Floats) -> Floats:
        """For each pair, the sum of the squared distances of its TD targets from its `centre`."""
        groups = self.log.grouping
        error = (
            self.outcome_reward + self.gamma * values[groups.target] - centre[groups.outcome_pair]
        )
        return self.noise + _per_pair(self.log, self.outcome_rows * error**2)

    def extreme_targets(self, values: Floats) -> tuple[float, float]:
        """The lowest and the highest TD target in the whole log."""
        later = self.gamma * values[self.log.grouping.target]
        return float((self.least_reward + later).min()), float((self.most_reward + later).max())

    def model(self) -> Model:
        """For the solver. Entering an unknown state ends the episode, and pays what is feared."""
        log, groups = self.log, self.log.grouping
        ends, unknown = (
            groups.target == len(log.states),
            np.append(log.unknown, False)[groups.target],
        )
        state = log.pairs.state[groups.outcome_pair]
        return build_model(
            log.states,
            log.actions,
            state=state,
            action=log.pairs.action[groups.outcome_pair],
            next_state=np.where(ends, state, groups.target),
            probability=self._probability,
            reward=self.outcome_reward + unknown * (self.gamma * self.returns.feared),
            terminated=ends | unknown,
            name=log.name,
            gamma=self.gamma,
            costs=log.costs,
        )

    @cached_property
    def _probability(self) -> Floats:
        return self.outcome_rows / np.maximum(self.rows, 1)[self.log.grouping.outcome_pair]


def _per_pair(log: Log, per_outcome: Floats) -> Floats:
    return np.bincount(log.grouping.outcome_pair, per_outcome).astype(float, copy=False)


@kernel
def _add_up(outcome: Offsets, reward: Floats, counted: Flags, sums: Floats) -> None:
    """Welford's running mean and squares, and the extremes of every row, counted or not."""
    for row in range(len(reward)):
        at, paid, weight = outcome[row], reward[row], 1.0 * counted[row]
        change = weight * (paid - sums[at, 1])
        sums[at, 0] += weight
        sums[at, 1] += change / max(sums[at, 0], 1.0)
        sums[at, 2] += change * (paid - sums[at, 1])
        sums[at, 3], sums[at, 4] = min(sums[at, 3], paid), max(sums[at, 4], paid)
