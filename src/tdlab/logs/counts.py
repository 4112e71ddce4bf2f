"""The model that a log's rows imply. Its values are batch TD's fixed point (Section 6.3)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices, Offsets, owners_of
from tdlab.jit.compilation import inline, kernel
from tdlab.logs.log import Log
from tdlab.logs.ordering import Ordering
from tdlab.logs.returns import Returns
from tdlab.mdp.building import build_model
from tdlab.mdp.model import Model
from tdlab.planning.equations import Unsigned, span


class Outcomes(NamedTuple):
    """An outcome is a pair with a state that it led to."""

    first: Offsets  # pair p owns the outcomes first[p]:first[p + 1]
    target: Unsigned  # the next state, or the number of states for an ending
    probability: Floats
    reward: Floats  # the mean


class Sums(NamedTuple):
    """What kernels take of some `Counts`."""

    first: Offsets  # state s owns the pairs first[s]:first[s + 1]
    outcomes: Outcomes
    rows: Floats
    noise: Floats
    gamma: float


class Targets(NamedTuple):
    """About the rows' TD targets, R + γV(S')."""

    mean: Floats  # of each pair
    scatter: Floats  # for each pair, the sum of their squared distances from its mean
    state_scatter: Floats  # the same for each state, over all of its actions

    @property
    def rounding(self) -> float:
        """A difference between means that is too small to be real."""
        return 1e-10 * float(np.abs(self.mean).max())


@dataclass(frozen=True, eq=False)
class Counts:
    """Sums over some of a log's rows. The pairs are the whole log's, so some may have no rows."""

    log: Log
    gamma: float
    returns: Returns
    outcomes: Outcomes
    rows: Floats  # how many each pair has
    reward: Floats  # the mean of each pair
    noise: Floats  # for each pair, the squared distances of rewards from their outcome's mean
    whole: "Callable[[], Counts] | None"  # gives those of every row, if these are not

    @classmethod
    def of(
        cls,
        log: Log,
        gamma: float,
        returns: Returns,
        kept: Flags | None = None,
        whole: "Callable[[], Counts] | None" = None,
    ) -> "Counts":
        """Of every row, or of those `kept`, which is in the order of the log's `Grouping`."""
        groups, most = log.grouping, len(log)  # pages that are never touched cost nothing
        kept = np.ones(most, bool) if kept is None else kept
        first, per_pair = np.zeros(len(log.pairs) + 1, np.int64), np.empty((3, len(log.pairs)))
        room = Outcomes(first, np.empty(most, np.uint32), np.empty(most), np.empty(most))
        latest = np.full(len(log.states) + 1, -1, np.int32)
        _count(groups.first_row, groups.target, groups.reward, kept, latest, room, per_pair)
        outcomes = Outcomes._make([first, *(column[: first[-1]] for column in room[1:])])
        rows, reward, noise = per_pair
        return cls(log, gamma, returns, outcomes, rows, reward, noise, whole)

    def only(self, kept: Flags) -> "Counts":
        return Counts.of(self.log, self.gamma, self.returns, kept, lambda: self)

    @cached_property
    def ordering(self) -> Ordering:
        if self.whole:
            return self.whole().ordering
        first = self.outcomes.first.take(self.log.pairs.first)
        return Ordering.of(first, self.outcomes.target, self.log.starts)

    @cached_property
    def frequencies(self) -> Floats:
        """The behaviour, as counted."""
        return self.shares(self.rows)

    @cached_property
    def freedom(self) -> float:
        """The rows, less one for each state's mean."""
        return float(self.rows.sum() - np.count_nonzero(self.log.pairs.total(self.rows)))

    @cached_property
    def incomplete(self) -> Flags:
        """The pairs that have an outcome in the log, but not in these rows."""
        whole = self.whole() if self.whole else self
        return np.diff(self.outcomes.first) < np.diff(whole.outcomes.first)

    def shares(self, per_pair: Floats) -> Floats:
        """Each pair's share of its state's total, or 0 where that is 0."""
        total = self.log.pairs.total(per_pair)
        return per_pair / np.where(total > 0, total, 1.0).take(self.log.pairs.state)

    def targets(self, values: Floats) -> Targets:
        """`values` has a last 0 for the end."""
        found = Targets(*map(np.empty, (len(self.rows), len(self.rows), len(self.log.states))))
        _targets(self.sums, values, found)
        return found

    def usual_variance(self, targets: Targets) -> float:
        """Of a TD error, over all the rows. It speaks for the pairs that have too few to tell."""
        return float(targets.state_scatter.sum() / max(self.freedom, 1))

    @property
    def sums(self) -> Sums:
        return Sums(self.log.pairs.first, self.outcomes, self.rows, self.noise, self.gamma)

    def model(self) -> Model:
        """For the solver. Entering an unknown state ends the episode, and pays what is feared."""
        log, (first, target, probability, reward) = self.log, self.outcomes
        ends, unknown = target == len(log.states), np.append(log.unknown, False)[target]
        pair = owners_of(first)
        return build_model(
            log.states,
            log.actions,
            state=log.pairs.state[pair],
            action=log.pairs.action[pair],
            next_state=np.where(ends, log.pairs.state[pair], target),
            probability=probability.copy(),
            reward=reward + unknown * (self.gamma * self.returns.feared),
            terminated=ends | unknown,
            name=log.name,
            gamma=self.gamma,
            costs=log.costs,
        )


@kernel
def _count(
    first_row: Offsets,
    target: Indices,
    reward: Floats,
    kept: Flags,
    latest: Indices,  # the last outcome that led to each state
    outcomes: Outcomes,
    per_pair: Floats,
) -> None:
    """By Welford's running mean and squares. A probability is a count until its pair is done."""
    times, mean, size = outcomes.probability, outcomes.reward, 0
    for pair in range(len(first_row) - 1):
        begin, rows, earned, noise = size, 0.0, 0.0, 0.0
        for row in span(first_row, pair):
            if kept[row]:
                there, paid = np.uint32(target[row]), reward[row]
                times[size] = mean[size] = 0.0  # in case it is new, which no branch could predict
                new = latest[there] < begin
                at = np.uint32(size if new else latest[there])
                latest[there], outcomes.target[at] = at, there
                size += new
                rows += 1
                change = paid - mean[at]
                times[at] += 1
                mean[at] += change / times[at]
                noise += change * (paid - mean[at])
        outcomes.first[pair + 1] = size
        for outcome in span(outcomes.first, pair):
            outcomes.probability[outcome] = times[outcome] / rows
            earned += outcomes.probability[outcome] * mean[outcome]
        per_pair[0, pair], per_pair[1, pair], per_pair[2, pair] = rows, earned, noise


@inline
def fill_targets(state: Any, sums: Sums, values: Floats, found: Targets) -> float:
    """Those of one state. Returns its number of rows."""
    outcomes, rows, (mean, scatter, state_scatter) = sums.outcomes, sums.rows, found
    number = total = squares = 0.0
    for pair in span(sums.first, state):
        origin = shift = square = 0.0  # from the first target, so that little cancels
        for at in span(outcomes.first, pair):
            target = outcomes.reward[at] + sums.gamma * values[outcomes.target[at]]
            origin = target if at == outcomes.first[pair] else origin
            shift += outcomes.probability[at] * (target - origin)
            square += outcomes.probability[at] * (target - origin) ** 2
        mean[pair] = origin + shift
        scatter[pair] = sums.noise[pair] + rows[pair] * (square - shift**2)
        number, total = number + rows[pair], total + rows[pair] * mean[pair]
    for pair in span(sums.first, state):
        squares += scatter[pair] + rows[pair] * (mean[pair] - total / max(number, 1)) ** 2
    state_scatter[state] = squares
    return number


@kernel
def _targets(sums: Sums, values: Floats, found: Targets) -> None:
    for state in range(len(found.state_scatter)):
        fill_targets(state, sums, values, found)
