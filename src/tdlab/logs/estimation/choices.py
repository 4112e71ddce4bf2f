"""The ways to arrive at a policy, each with an estimate of its value that is fair to it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import Error
from tdlab.logs.estimation.chain import PolicyChain
from tdlab.logs.estimation.counts import Counts
from tdlab.logs.estimation.evaluation import PolicyValues
from tdlab.logs.estimation.holdout import half_of_the_episodes, part_of_each_pair
from tdlab.logs.estimation.improvement import safe_changes
from tdlab.logs.estimation.intervals import Estimate, Start, estimate, is_better, selection_bias
from tdlab.mdp.policy import Policy


@dataclass(frozen=True, eq=False)
class Choice:
    """A policy and its estimate. Where it gives no action, it means "go on as before"."""

    weights: Floats  # of each logged pair; the behaviour's frequencies where `as_before`
    as_before: Flags  # the pairs of the states in which it gives no action
    estimate: Estimate
    held_out: int = 0  # the rows that judged it, if others chose it
    unbounded: bool = False  # whether the search for it met a cycle that pays without end


@dataclass(frozen=True, eq=False)
class Estimator:
    counts: Counts  # of every row
    start: Start
    seed: int

    @cached_property
    def behaviour(self) -> Estimate:
        return self._estimate(self.counts, self.counts.frequencies, as_before=True)

    def given(self, weights: Floats, acts: Flags | None = None) -> Choice:
        """A policy that was not fitted to the log, so every row may judge it.

        It gives an action in the states flagged in `acts`, by default all.
        """
        counts, state = self.counts, self.counts.log.pairs.state
        as_before = np.zeros(len(weights), bool) if acts is None else ~acts.take(state)
        weights = np.where(as_before, counts.frequencies, weights)
        if np.allclose(weights, counts.frequencies, rtol=1e-12, atol=0):
            return Choice(weights, as_before, self.behaviour)
        return Choice(weights, as_before, self._estimate(counts, weights, as_before))

    def safe(self, min_count: int) -> Choice:
        """Changes that some of the rows choose, and that the others then confirm. Or none."""
        counts, behaviour = self.counts, self.counts.frequencies
        trusted, choice, unbounded = counts.logged >= min_count, None, False
        if (trusted & (behaviour < 1)).any():
            held = part_of_each_pair(counts.log, self.seed)
            with ThreadPoolExecutor(1) as helper:  # does meanwhile what the search does not need
                before = helper.submit(lambda: PolicyChain(counts.only(held), behaviour))
                helper.submit(lambda: self.behaviour)
                taken, unbounded = safe_changes(counts.only(~held), behaviour, trusted)
                if taken.any() and not unbounded:
                    choice = self._confirmed(taken, held, before.result())
        everywhere = np.ones(len(behaviour), bool)
        return choice or Choice(behaviour, everywhere, self.behaviour, unbounded=unbounded)

    def fitted_on_all(self, weights: Floats, refit: Callable[[Counts], Policy]) -> Choice:
        """A policy that every row helped to choose, so that none is left to judge it.

        A second policy is fitted on half of the episodes, and judged on the rest. It had less to
        learn from, so its value errs low. The first policy's value in the sample errs high. The
        interval spans both.
        """
        counts, log = self.counts, self.counts.log
        if log.pairs.counts.max() == 1:
            return self.given(weights)
        held, second = half_of_the_episodes(log, self.seed), np.zeros(len(weights))
        test = counts.only(held.take(log.grouped.row))
        try:
            policy = refit(Counts.of(log.only(~held), counts.gamma, counts.returns))
            second[log.pairs.find(policy.pairs.state, policy.pairs.action)] = policy.weights
        except Error:
            pass  # half a log can diverge, or loop at γ = 1; the behaviour then stands in
        second = test.shares(second * (test.rows > 0))
        second = np.where(log.pairs.total(second)[log.pairs.state] == 0, test.frequencies, second)
        fair, own = self._estimate(test, second), self._estimate(counts, weights)
        both = replace(own, mean=fair.mean, low=min(fair.low, own.low))
        both = replace(both, high=max(fair.mean, own.high))
        return Choice(weights, np.zeros(len(weights), bool), both, int(held.sum()))

    def _confirmed(self, taken: Flags, held: Flags, before: PolicyChain) -> Choice | None:
        """The policy that takes these pairs, if the `held` rows rate it above the behaviour."""
        counts, log, weights = self.counts, self.counts.log, self._with(taken)
        chain = PolicyChain(before.counts, weights)
        if (lacking := _in_chance_traps(chain, counts) & (weights > 0)).any():
            test = counts.only(held | lacking.repeat(np.diff(log.grouped.first)))
            chain, before = PolicyChain(test, weights), PolicyChain(test, counts.frequencies)
        if chain.trapped.any():  # a change that leaves no way to end is never worth making
            taken = taken & ~PolicyChain(counts, weights).trapped.take(log.pairs.state)
            chain = PolicyChain(chain.counts, weights := self._with(taken))
        policy = PolicyValues.of(chain)
        if not is_better(policy.pessimistic(), before, self.start):
            return None
        as_before = (log.pairs.total(taken) == 0).take(log.pairs.state)
        bias = selection_bias(policy, self.start, log.pairs.total(counts.logged))
        found = estimate(policy, self.start, as_before).widened(bias, 0, counts.returns)
        return Choice(weights, as_before, found, int(chain.counts.logged.sum()))

    def _with(self, taken: Flags) -> Floats:
        """The behaviour, changed to take these pairs."""
        pairs = self.counts.log.pairs
        return np.where(pairs.total(taken).take(pairs.state) > 0, taken, self.counts.frequencies)

    def _estimate(
        self, counts: Counts, weights: Floats, as_before: Flags | bool = False
    ) -> Estimate:
        return estimate(PolicyValues.of(PolicyChain(counts, weights)), self.start, as_before)


def _in_chance_traps(held_out: PolicyChain, whole: Counts) -> Flags:
    """The pairs whose few held-out rows miss the way out, as when all of them bump into a wall.

    All of their rows must judge them. With a discount, that excludes the pairs that mostly do stay
    in the cycle: it may have been chosen for its rewards, which the other rows would overstate.
    """
    traps, (first, target, probability, _) = held_out.traps(), whole.outcomes
    lacking: Flags = traps.take(whole.log.pairs.state) & held_out.counts.incomplete
    if whole.gamma < 1 and lacking.any():
        lacking &= np.add.reduceat(probability * np.append(traps, False)[target], first[:-1]) < 0.5
    return lacking
