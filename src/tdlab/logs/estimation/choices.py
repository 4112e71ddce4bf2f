"""The ways to arrive at a policy, each with an estimate of its value that is fair to it."""

from collections.abc import Callable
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
        counts, log, behaviour = self.counts, self.counts.log, self.counts.frequencies
        trusted, unbounded = counts.logged >= min_count, False
        if (trusted & (behaviour < 1)).any():
            held = part_of_each_pair(log, self.seed)
            taken, unbounded = safe_changes(counts.only(~held), behaviour, trusted)
            if taken.any() and not unbounded and (choice := self._confirmed(taken, held)):
                return choice
        return Choice(behaviour, np.ones(len(behaviour), bool), self.behaviour, 0, unbounded)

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

    def _confirmed(self, taken: Flags, held: Flags) -> Choice | None:
        """The policy that takes these pairs, if the `held` rows rate it above the behaviour."""
        counts, pairs = self.counts, self.counts.log.pairs
        if counts.gamma == 1:  # a change that leaves no way to end is never worth making
            taken = taken & ~PolicyChain(counts, self._with(taken)).trapped.take(pairs.state)
        as_before, weights = (pairs.total(taken) == 0).take(pairs.state), self._with(taken)
        chain = _held_out_chain(counts, weights, held)
        policy, test = PolicyValues.of(chain), chain.counts
        if not is_better(policy.pessimistic(), PolicyChain(test, counts.frequencies), self.start):
            return None
        bias = selection_bias(policy, self.start, pairs.total(counts.logged))
        found = estimate(policy, self.start, as_before).widened(bias, 0, counts.returns)
        return Choice(weights, as_before, found, int(test.logged.sum()))

    def _with(self, taken: Flags) -> Floats:
        """The behaviour, changed to take these pairs."""
        pairs = self.counts.log.pairs
        return np.where(pairs.total(taken).take(pairs.state) > 0, taken, self.counts.frequencies)

    def _estimate(
        self, counts: Counts, weights: Floats, as_before: Flags | bool = False
    ) -> Estimate:
        return estimate(PolicyValues.of(PolicyChain(counts, weights)), self.start, as_before)


def _held_out_chain(counts: Counts, weights: Floats, held: Flags) -> PolicyChain:
    """The policy's chain in the `held` rows, with the other rows too where these miss an exit.

    By chance, a pair's few held rows may all bump into a wall. That makes a trap, which the log as
    a whole shows not to be there.
    """
    log, chain = counts.log, PolicyChain(counts.only(held), weights)
    if not log.terminated.any():
        return chain
    stuck = chain.trapped if counts.gamma == 1 else ~chain.can_reach()
    lacking = stuck.take(log.pairs.state) & (weights > 0) & chain.counts.incomplete
    if not lacking.any():
        return chain
    return PolicyChain(counts.only(held | lacking.repeat(np.diff(log.grouped.first))), weights)
