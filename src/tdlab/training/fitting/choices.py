"""The ways to come by a policy, each with the estimate of its value that is fair to it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tdlab.core.arrays import Floats
from tdlab.core.errors import Error
from tdlab.core.policy import Policy
from tdlab.training.fitting.counts import Counts
from tdlab.training.fitting.estimation import Estimate, Start, estimate, spanning
from tdlab.training.fitting.following import Following
from tdlab.training.fitting.improvement import logged_behaviour, safely_improved
from tdlab.training.fitting.splitting import half_of_the_episodes, part_of_each_pair


@dataclass(frozen=True, eq=False)
class Choice:
    weights: Floats  # of each logged pair
    estimate: Estimate
    held_out: int = 0  # rows
    judged_by: Counts | None = None  # if a part of the rows judged this very policy


@dataclass(frozen=True, eq=False)
class Judge:
    counts: Counts
    start: Start
    behaviour: Estimate
    seed: int

    @cached_property
    def usual(self) -> Floats:
        return logged_behaviour(self.counts)

    def fixed(self, weights: Floats) -> Choice:
        """A policy that owes nothing to the log's outcomes can be judged by all of them."""
        counts = self.counts
        is_counted = np.allclose(weights, counts.shares(counts.rows), rtol=1e-12, atol=0)
        return Choice(
            weights, self.behaviour if is_counted else estimate(counts, self.start, weights)
        )

    def safe(self, min_count: int) -> Choice:
        """Some of each pair's rows choose the policy, and the others judge that very policy.

        If they rate it below the behaviour, it is dropped.
        """
        counts, usual = self.counts, self.usual
        trusted = counts.rows >= min_count
        if not (trusted & (usual < 1)).any():
            return self.fixed(usual)
        held = part_of_each_pair(counts.log, counts.rows, self.seed)
        choosing, test = counts.split(held)
        weights = safely_improved(choosing, usual, trusted)
        if (weights == usual).all() or self._worth(test, weights) < self._worth(test, usual):
            return self.fixed(usual)
        kept = (weights == usual) & (usual < 1)
        return Choice(weights, estimate(test, self.start, weights, kept), int(held.sum()), test)

    def fitted_on_all(self, weights: Floats, refit: Callable[[Counts], Policy]) -> Choice:
        """No rows are left to judge such a policy, so a twin is fitted on half the episodes.

        The twin had less to learn from, so its held-out value errs low. The policy's own value in
        the sample errs high. The interval spans both.
        """
        counts, log = self.counts, self.counts.log
        if log.pairs.counts.max() == 1:
            return self.fixed(weights)
        held = half_of_the_episodes(log, self.seed)
        twin, test = np.zeros(len(weights)), counts.split(held)[1]
        try:
            policy = refit(Counts.of(log.only(~held), counts.gamma, counts.returns))
            twin[log.pairs.find(policy.pairs.state, policy.pairs.action)] = policy.weights
        except Error:
            pass  # half a log can diverge, or loop at γ = 1: the twin then has no answers
        twin = test.shares(twin * (test.rows > 0))
        unanswered = log.pairs.total(twin)[log.pairs.state] == 0
        judged = estimate(test, self.start, np.where(unanswered, test.shares(test.rows), twin))
        return Choice(
            weights, spanning(judged, estimate(counts, self.start, weights)), int(held.sum())
        )

    def _worth(self, counts: Counts, weights: Floats) -> float:
        return float(self.start.shares @ Following.of(counts, weights, fearful=True).values[:-1])
