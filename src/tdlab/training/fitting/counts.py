"""The model that a log's rows imply. Its values are batch TD's fixed point (Section 6.3)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tdlab.core.arrays import Flags, Floats, Indices, Offsets, frozen, offsets_of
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

    @classmethod
    def of(cls, log: Log, gamma: float, returns: Returns) -> "Counts":
        return cls(log, gamma, returns, *_sums(log, log.grouping.outcome, parts=1)[0])

    def split(self, held: Flags) -> list["Counts"]:
        """Those of the rows that are not `held`, and then of those that are."""
        parts = _sums(self.log, 2 * self.log.grouping.outcome + held, parts=2)
        return [Counts(self.log, self.gamma, self.returns, *sums) for sums in parts]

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
        log = self.log
        columns = map(_uniform, (log.reward, log.next_state, log.terminated))
        return _extremes(self.gamma * values, *columns)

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


def _sums(log: Log, slot: Offsets, parts: int) -> list[tuple[Floats, Floats, Floats]]:
    """The arrays of each part's `Counts`. A row's `slot` is its outcome × `parts` + its part."""
    sums = np.zeros((len(log.grouping.target) * parts, 3))
    _add_up(slot, _uniform(log.reward), sums)
    return [
        (number.copy(), mean.copy(), _per_pair(log, squares))
        for number, mean, squares in (sums[part::parts].T for part in range(parts))
    ]


def _uniform(column: Any) -> Any:
    """Of one compiled type, wherever it came from."""
    return frozen(np.ascontiguousarray(column).view())


@kernel
def _extremes(
    later: Floats, reward: Floats, next_state: Indices, terminated: Flags
) -> tuple[float, float]:
    lowest, highest = np.inf, -np.inf
    for row in range(len(reward)):
        target = reward[row] + later[-1 if terminated[row] else next_state[row]]
        lowest, highest = min(lowest, target), max(highest, target)
    return lowest, highest


@kernel
def _add_up(slot: Offsets, reward: Floats, sums: Floats) -> None:
    """Welford's running count, mean and squares."""
    for row in range(len(reward)):
        at, paid = slot[row], reward[row]
        change = paid - sums[at, 1]
        sums[at, 0] += 1
        sums[at, 1] += change / sums[at, 0]
        sums[at, 2] += change * (paid - sums[at, 1])
