"""A model's Bellman equations, in the form that every solver reads.

Values are arrays with one entry for each state and then a last one, always 0, for "the end".
Every outcome that ends the episode leads there.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.base.arrays import Flags, Floats, Indices, Offsets, frozen, offsets_of, owners_of
from tdlab.jit.compilation import inline
from tdlab.jit.single_pass import single_pass_kernel
from tdlab.mdp.model import Model
from tdlab.planning.parallel import in_parts
from tdlab.planning.work import WorkMeter

EPSILON = 2.0**-52  # twice the relative error of one rounding
STOP = -1  # the index of an artificial pair, which ends at once and earns nothing
_CALL = 2_000  # the fixed cost of one pass, counted in visits to outcomes

Unsigned = NDArray[np.uint32]  # unsigned indices spare compiled code a test for negative ones


class TransitionRows(NamedTuple):
    """The read-only arrays that kernels take. A row is one pair's outcomes, and is never empty."""

    first: Offsets  # state s owns the pairs first[s]:first[s + 1]
    first_outcome: Offsets
    target: Unsigned
    probability: Floats
    reward: Floats  # the mean for each pair
    gamma: float

    @staticmethod
    def read_only(*fields: Any) -> "TransitionRows":
        """With every array made read-only, so that each kernel is compiled for one type."""
        *arrays, gamma = fields
        return TransitionRows._make([*map(frozen, arrays), gamma])


@dataclass(frozen=True, eq=False)
class Equations:
    """v(s) = max over the pairs of s of reward + γ Σ probability · v(target)."""

    rows: TransitionRows
    slack: Floats  # a bound on the rounding error in each pair's reward
    meter: WorkMeter

    @classmethod
    def of(cls, model: Model, gamma: float, meter: WorkMeter) -> "Equations":
        """The same states and pairs as the model, so a terminal state may have no pair."""
        meter.spend(len(model.reward))
        first, first_outcome = model.pairs.first, model.first_outcome
        target = model.next_state.view(np.uint32)
        if model.terminated.any():
            target = target.copy()
            target[model.terminated] = len(model.states)
        reward, slack = np.empty(len(model.pairs)), np.empty(len(model.pairs))
        arrays = first_outcome, model.probability, model.reward, reward, slack
        in_parts(_mean_rewards, len(reward), len(target), *arrays)
        rows = TransitionRows.read_only(
            first, first_outcome, target, model.probability, reward, gamma
        )
        return cls(rows, slack, meter)

    @property
    def end(self) -> int:
        """The index of the end, which is also the number of states."""
        return len(self.rows.first) - 1

    @property
    def pair_count(self) -> int:
        return len(self.slack)

    @property
    def is_chain(self) -> bool:
        """Whether there is nothing to choose, given that every state has a pair."""
        return self.pair_count == self.end

    @cached_property
    def owner(self) -> Indices:
        """The state of each pair."""
        return owners_of(self.rows.first)

    @cached_property
    def best_reward(self) -> Floats:
        """The highest reward among each state's pairs, given that it has some."""
        best = np.empty(self.end)
        _highest(self.rows.first, self.rows.reward, best)
        return best

    @cached_property
    def can_end(self) -> bool:
        return bool(self.rows.target.max() == self.end)

    @cached_property
    def incoming(self) -> tuple[Offsets, Unsigned]:
        """The pairs that can lead to state s are pairs[offsets[s]:offsets[s + 1]]."""
        self.charge(2)
        offsets = np.zeros(self.end + 3, np.int64)
        pairs = np.empty(len(self.rows.target), np.uint32)
        _reverse(self.rows, offsets, pairs)
        return offsets[:-1], pairs

    @property
    def endings(self) -> Unsigned:
        """The pairs that can end the episode."""
        offsets, pairs = self.incoming
        return pairs[offsets[-2] :]

    @cached_property
    def leaving(self) -> Floats:
        """Each pair's probability of not staying where it is."""
        leaving = np.empty(self.pair_count)
        _leaving(self.rows, leaving)
        return leaving

    def targets_of(self, pair: int) -> Unsigned:
        return self.rows.target[slice(*self.rows.first_outcome[pair : pair + 2])]

    def charge(self, passes: float = 1) -> None:
        """Count this many passes over the outcomes against `max_work`, before making them."""
        self.meter.spend(passes * len(self.rows.target) + _CALL)

    def per_pair(self, reduce: np.ufunc, per_outcome: NDArray[Any]) -> NDArray[Any]:
        """A sum, a minimum or the like over each pair's outcomes."""
        self.charge(2)
        return reduce.reduceat(per_outcome, self.rows.first_outcome[:-1])

    def flags(self, pairs: Offsets | Unsigned) -> Flags:
        """True for the listed pairs."""
        flags = np.zeros(self.pair_count, bool)
        flags[pairs] = True
        return flags

    def with_rewards(self, reward: Floats, slack: Floats) -> "Equations":
        """The same transitions with other rewards."""
        return Equations(self.rows._replace(reward=frozen(reward)), slack, self.meter)

    def following(self, choice: Offsets) -> "Equations":
        """The chain that takes one given pair in each state."""
        return self.copied(choice, np.arange(self.end + 1))

    def select(
        self, pairs: Offsets, owners: NDArray[Any] | None = None, moved: Unsigned | None = None
    ) -> tuple["Equations", Offsets]:
        """The equations of these pairs alone, and the old index of each new pair.

        `owners`, which must ascend, assigns the pairs to other states. With `moved`, an outcome
        that led to s leads to moved[s]. A state that is left with no pair gets a STOP pair.
        """
        counts = np.bincount(self.owner[pairs] if owners is None else owners, minlength=self.end)
        if not counts.all():
            pairs = np.insert(pairs, offsets_of(counts)[:-1][counts == 0], STOP)
        return self.copied(pairs, offsets_of(np.maximum(counts, 1)), moved), pairs

    def with_every_state(self) -> tuple["Equations", Offsets]:
        """As `select` for all pairs, so that each state has one. It copies only if it must."""
        pairs, first = np.arange(self.pair_count), self.rows.first
        return (self, pairs) if (first[1:] > first[:-1]).all() else self.select(pairs)

    def regrouped(
        self, pairs: Offsets, owners: NDArray[Any], moved: Unsigned | None = None
    ) -> tuple["Equations", Offsets]:
        """As `select`, for owners in any order."""
        order = np.argsort(owners, kind="stable")
        return self.select(pairs[order], owners[order], moved)

    def mixing(self, weights: Floats) -> "Equations":
        """The chain that takes each pair with the given probability."""
        chosen, origin = self.select(np.flatnonzero(weights))
        if chosen.is_chain:
            return chosen
        first, first_outcome, target, probability, reward, gamma = chosen.rows
        weights = np.append(weights, 1.0)[origin]
        weights /= np.add.reduceat(weights, first[:-1])[chosen.owner]
        rounding = EPSILON * (np.diff(first)[chosen.owner] + 1) * np.abs(reward)
        slack = np.add.reduceat(weights * (chosen.slack + rounding), first[:-1])
        reward = np.add.reduceat(weights * reward, first[:-1])
        reward[np.abs(reward) <= slack] = 0.0
        probability = probability * np.repeat(weights, np.diff(first_outcome))
        each = np.arange(self.end + 1)
        rows = TransitionRows.read_only(
            each, first_outcome[first], target, probability, reward, gamma
        )
        return Equations(rows, 2 * slack, self.meter)

    def copied(self, pairs: Offsets, first: Offsets, moved: Unsigned | None = None) -> "Equations":
        """New equations, in which state s has the pairs pairs[first[s]:first[s + 1]] of these."""
        pairs = pairs.astype(np.int64, copy=False)  # so that the kernels are compiled once
        first_outcome = np.empty(len(pairs) + 1, np.int64)
        _place_rows(self.rows.first_outcome, pairs, first_outcome)
        size = int(first_outcome[-1])
        self.meter.spend(2 * size + _CALL)
        target, probability = np.empty(size, np.uint32), np.empty(size)
        reward, slack = np.empty(len(pairs)), np.empty(len(pairs))
        copy = first_outcome, target, probability, reward, slack
        in_parts(_copy_rows, len(pairs), 2 * size, self.rows, self.slack, pairs, *copy)
        target = target if moved is None else moved.take(target)
        rows = TransitionRows.read_only(
            first, first_outcome, target, probability, reward, self.rows.gamma
        )
        return Equations(rows, slack, self.meter)


@inline
def span(offsets: Offsets, index: Any) -> range:
    """The positions that `index` owns, as unsigned integers."""
    at = np.uint64(index)
    return range(np.uint64(offsets[at]), np.uint64(offsets[at + np.uint64(1)]))


@single_pass_kernel
def _mean_rewards(
    first_outcome: Offsets,
    probability: Floats,
    paid: Floats,
    reward: Floats,
    slack: Floats,
    begin: int,
    end: int,
) -> None:
    for pair in range(begin, end):
        mean = size = 0.0
        for outcome in span(first_outcome, pair):
            share = probability[outcome] * paid[outcome]
            mean += share
            size += abs(share)
        rounding = EPSILON * (first_outcome[pair + 1] - first_outcome[pair] + 1) * size
        fair = abs(mean) <= rounding  # or rounding would make a fair bet pay for ever
        reward[pair] = 0.0 if fair else mean
        slack[pair] = 2 * rounding if fair else rounding


@single_pass_kernel
def _highest(first: Offsets, reward: Floats, best: Floats) -> None:
    """As `np.maximum.reduceat`, which is several times slower on runs this short."""
    for state in range(len(best)):
        top = -np.inf
        for pair in span(first, state):
            top = np.maximum(top, reward[pair])
        best[state] = top


@single_pass_kernel
def _place_rows(old: Offsets, pairs: Offsets, new: Offsets) -> None:
    """Where each pair's outcomes begin in a copy that holds only these pairs."""
    size = new[0] = 0
    for at in range(len(pairs)):
        size += 1 if pairs[at] == STOP else old[pairs[at] + 1] - old[pairs[at]]
        new[at + 1] = size


@single_pass_kernel
def _copy_rows(
    rows: TransitionRows,
    old_slack: Floats,
    pairs: Offsets,
    first_outcome: Offsets,
    target: Unsigned,
    probability: Floats,
    reward: Floats,
    slack: Floats,
    begin: int,
    end: int,
) -> None:
    for new in range(begin, end):
        old, at = pairs[new], np.uint64(first_outcome[new])
        if old == STOP:
            target[at], probability[at] = len(rows.first) - 1, 1.0
            reward[new] = slack[new] = 0.0
        else:
            reward[new], slack[new] = rows.reward[old], old_slack[old]
            for outcome in span(rows.first_outcome, old):
                target[at], probability[at] = rows.target[outcome], rows.probability[outcome]
                at += np.uint64(1)


@single_pass_kernel
def _reverse(rows: TransitionRows, offsets: Offsets, pairs: Unsigned) -> None:
    """A counting sort of the outcomes by target."""
    for there in rows.target:
        offsets[there + 2] += 1
    for state in range(2, len(offsets)):
        offsets[state] += offsets[state - 1]
    for pair in range(len(rows.reward)):
        for outcome in span(rows.first_outcome, pair):
            slot = rows.target[outcome] + 1
            pairs[offsets[slot]] = pair
            offsets[slot] += 1


@single_pass_kernel
def _leaving(rows: TransitionRows, leaving: Floats) -> None:
    for state in range(len(rows.first) - 1):
        for pair in span(rows.first, state):
            total = 0.0
            for outcome in span(rows.first_outcome, pair):
                total += rows.probability[outcome] * (rows.target[outcome] != state)
            leaving[pair] = total
