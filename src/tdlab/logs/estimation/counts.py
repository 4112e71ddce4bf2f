"""The model that a log's rows imply. Its values are batch TD's fixed point (Section 6.3)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices, Offsets, offsets_of, owners_of
from tdlab.jit.compilation import inline, kernel
from tdlab.logs.estimation.returns import Returns
from tdlab.logs.log import Log
from tdlab.mdp.building import build_model
from tdlab.mdp.model import Model
from tdlab.planning.equations import Unsigned, span
from tdlab.planning.linear.ordering import Ordering


class Outcomes(NamedTuple):
    """An outcome is a pair with a state that it led to."""

    first: Offsets  # pair p owns the outcomes first[p]:first[p + 1]
    target: Unsigned  # the next state, or the number of states for an ending
    probability: Floats
    reward: Floats  # the mean


class Sums(NamedTuple):
    """The arrays of some `Counts` that kernels take."""

    first: Offsets  # state s owns the pairs first[s]:first[s + 1]
    outcomes: Outcomes
    rows: Floats
    reward_squares: Floats
    gamma: float


class Targets(NamedTuple):
    """Statistics of the rows' TD targets, R + γV(S')."""

    mean: Floats  # of each pair: its action value
    squares: Floats  # for each pair, the sum of squared deviations from its mean
    state_squares: Floats  # the same for each state, over all of its actions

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
    logged: Floats  # the rows of each pair
    rows: Floats  # their effective number, which is less if some are censored
    reward: Floats  # the mean of each pair
    reward_squares: Floats  # for each pair, the squared deviations from each outcome's mean reward
    whole: "Counts | None"  # those of every row, if these are not

    @classmethod
    def of(
        cls,
        log: Log,
        gamma: float,
        returns: Returns | None = None,
        kept: Flags | None = None,
        whole: "Counts | None" = None,
    ) -> "Counts":
        """Of every row, or of those `kept`, which is in the order of `log.grouped`."""
        grouped, most = log.grouped, len(log)  # pages that are never touched cost nothing
        kept = np.ones(most, bool) if kept is None else kept
        first, per_pair = np.zeros(len(log.pairs) + 1, np.int64), np.empty((3, len(log.pairs)))
        room = Outcomes(first, np.empty(most, np.uint32), np.empty(most), np.empty(most))
        latest = np.full(log.end + 1, -1, np.int32)
        _count(grouped.first, grouped.target, grouped.reward, kept, latest, room, per_pair)
        outcomes = Outcomes._make([first, *(column[: first[-1]] for column in room[1:])])
        logged, reward, squares = per_pair
        shown: Any = 1.0
        if log.has_placeholder:
            outcomes, shown = _uncensored(outcomes, log.end)
        returns = returns or Returns.of(log, gamma)
        return cls(
            log, gamma, returns, outcomes, logged, logged * shown, reward, squares * shown, whole
        )

    def only(self, kept: Flags) -> "Counts":
        return Counts.of(self.log, self.gamma, self.returns, kept, self)

    @cached_property
    def ordering(self) -> Ordering:
        if self.whole:
            return self.whole.ordering
        first = self.outcomes.first.take(self.log.pairs.first)
        return Ordering.of(first, self.outcomes.target, int(self.log.starts[0]))

    @cached_property
    def frequencies(self) -> Floats:
        """The behaviour, as counted."""
        return self.shares(self.logged)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """The rows, less one for each state's mean."""
        return float(self.rows.sum() - np.count_nonzero(self.log.pairs.total(self.rows)))

    @cached_property
    def incomplete(self) -> Flags:
        """The pairs that have an outcome in the log, but not in these rows."""
        return np.diff(self.outcomes.first) < np.diff((self.whole or self).outcomes.first)

    def shares(self, per_pair: Floats) -> Floats:
        """Each pair's share of its state's total, or 0 where that is 0."""
        total = self.log.pairs.total(per_pair)
        return per_pair / np.where(total > 0, total, 1.0).take(self.log.pairs.state)

    def targets(self, values: Floats) -> Targets:
        """`values` has a last 0 for the end."""
        found = Targets(*map(np.empty, (len(self.rows), len(self.rows), self.log.end)))
        _targets(self.sums, values, found)
        if self.log.has_placeholder:
            # Censored rows do show that the episode went on. So the part of the variance that
            # lies between ending and going on is divided by all rows, not the effective ones.
            first, target, probability, reward = self.outcomes
            at = np.flatnonzero((target == self.log.end) & (probability < 1))
            pair, ends = first.searchsorted(at, "right") - 1, probability[at]
            between = ends / (1 - ends) * (reward[at] - found.mean[pair]) ** 2
            rows = self.rows[pair]
            found.squares[pair] -= between * rows * (1 - rows / self.logged[pair])
        return found

    def pooled_variance(self, targets: Targets) -> float:
        """Of a TD error, over all the rows. It stands in for that of a pair with few rows."""
        return float(targets.state_squares.sum() / max(self.degrees_of_freedom, 1))

    @property
    def sums(self) -> Sums:
        return Sums(self.log.pairs.first, self.outcomes, self.rows, self.reward_squares, self.gamma)

    def model(self) -> Model:
        """For the solver. Entering an unknown state ends the episode at the pessimistic value."""
        log, (first, target, probability, reward) = self.log, self.outcomes
        ends, unknown = target == log.end, np.append(log.unknown, False)[target]
        pair = owners_of(first)
        return build_model(
            log.pairs.states,
            log.actions,
            state=log.pairs.state[pair],
            action=log.pairs.action[pair],
            next_state=np.where(ends, log.pairs.state[pair], target),
            probability=probability.copy(),
            reward=reward + unknown * (self.gamma * self.returns.pessimistic),
            terminated=ends | unknown,
            name=log.name,
            gamma=self.gamma,
            costs=log.costs,
        )


def _uncensored(outcomes: Outcomes, end: int) -> tuple[Outcomes, Floats]:
    """Share out each pair's censored rows among the next states that its other rows show.

    Dropping them would be biased, since a row that ends the episode is never censored. Each pair
    keeps its chance of ending and its mean reward. If it shows no next state at all, it keeps the
    placeholder. Also returns, for each pair, the share of its continuing rows that are shown.
    """
    first, target, probability, reward = outcomes
    pair, censored, shown = owners_of(first), target == end - 1, target < end - 1

    def total(per_outcome: Any) -> Floats:
        return np.bincount(pair, per_outcome, len(first) - 1).astype(float, copy=False)

    seen, continuing = total(probability * shown), total(probability * (target < end))
    share = np.divide(seen, continuing, out=np.ones(len(seen)), where=seen > 0)
    scaled = np.where(shown, probability / share[pair], probability)
    lost_reward = total(reward * np.where(censored, probability, probability - scaled))
    shift = np.divide(lost_reward, continuing, out=np.zeros(len(seen)), where=seen > 0)
    kept = ~censored | (seen == 0)[pair]
    columns = target[kept], scaled[kept], (reward + shown * shift[pair])[kept]
    return Outcomes(offsets_of(total(kept).astype(np.int64)), *columns), share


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
        begin, rows, earned, squares = size, 0.0, 0.0, 0.0
        for row in span(first_row, pair):
            if kept[row]:
                there, paid = np.uint32(target[row]), reward[row]
                times[size] = mean[size] = 0.0  # in case it is new: a branch here would be slow
                new = latest[there] < begin
                at = np.uint32(size if new else latest[there])
                latest[there], outcomes.target[at] = at, there
                size += new
                rows += 1
                change = paid - mean[at]
                times[at] += 1
                mean[at] += change / times[at]
                squares += change * (paid - mean[at])
        outcomes.first[pair + 1] = size
        for outcome in span(outcomes.first, pair):
            outcomes.probability[outcome] = times[outcome] / rows
            earned += outcomes.probability[outcome] * mean[outcome]
        per_pair[0, pair], per_pair[1, pair], per_pair[2, pair] = rows, earned, squares


@inline
def fill_targets(state: Any, sums: Sums, values: Floats, found: Targets) -> float:
    """Fill in the `Targets` of one state, and return its number of rows."""
    outcomes, rows, (mean, squares, state_squares) = sums.outcomes, sums.rows, found
    number = total = in_state = 0.0
    for pair in span(sums.first, state):
        origin = shift = square = 0.0  # measured from the first target, to limit cancellation
        for at in span(outcomes.first, pair):
            target = outcomes.reward[at] + sums.gamma * values[outcomes.target[at]]
            origin = target if at == outcomes.first[pair] else origin
            shift += outcomes.probability[at] * (target - origin)
            square += outcomes.probability[at] * (target - origin) ** 2
        mean[pair] = origin + shift
        squares[pair] = sums.reward_squares[pair] + rows[pair] * (square - shift**2)
        number, total = number + rows[pair], total + rows[pair] * mean[pair]
    for pair in span(sums.first, state):
        in_state += squares[pair] + rows[pair] * (mean[pair] - total / max(number, 1)) ** 2
    state_squares[state] = in_state
    return number


@kernel
def _targets(sums: Sums, values: Floats, found: Targets) -> None:
    for state in range(len(found.state_squares)):
        fill_targets(state, sums, values, found)
