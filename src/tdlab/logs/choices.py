"""The ways to come by a policy, each with the estimate of its value that is fair to it."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import Error
from tdlab.logs.counts import Counts
from tdlab.logs.estimation import Estimate, Start, estimate, flattery, spanning
from tdlab.logs.following import Following
from tdlab.logs.improvement import overlaid, safely_improved
from tdlab.logs.jobs import Job
from tdlab.logs.leaning import leaning, logged_behaviour
from tdlab.logs.log import Log
from tdlab.logs.returns import Returns
from tdlab.logs.splitting import half_of_the_episodes, part_of_each_pair
from tdlab.mdp.policy import Policy
from tdlab.planning.linear.krylov import dot

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class Choice:
    weights: Floats  # of each logged pair
    estimate: Job[Estimate]
    judged_by: Counts
    leaning: Floats | None = None  # the weights to hand over, if they lean in unchanged states


class Judge:
    """The `helper` has one thread, and does in turn whatever the choice need not wait for."""

    def __init__(self, log: Log, gamma: float, start: Start, seed: int, helper: Executor) -> None:
        self.log, self.start, self.seed, self.helper = log, start, seed, helper
        returns = self.ahead(Returns.of, log, gamma)
        self.pairs, self.settled = log.pairs, True
        self._count = partial(Counts.of, log, gamma, returns.result())
        self._counts = self.ahead(self._count)
        self._logged = self.ahead(lambda: Following.of(self.counts, self.counts.frequencies))
        self.behaviour = Job(lambda: estimate(self._logged.result(), start, kept=True))

    def ahead(self, work: Callable[..., _Result], *arguments: Any) -> Job[_Result]:
        return Job(partial(work, *arguments)).offered_to(self.helper)

    @property
    def counts(self) -> Counts:
        return self._counts.result()

    @property
    def logged_q(self) -> Floats:
        """The behaviour's action values."""
        return self._logged.result().q

    @cached_property
    def usual(self) -> Floats:
        return logged_behaviour(self.counts)

    def judged(self, counts: Counts, weights: Floats) -> Estimate:
        return estimate(Following.of(counts, weights), self.start)

    def fixed(self, weights: Floats) -> Choice:
        """A policy that owes nothing to the log's outcomes can be judged by all of them."""
        counts = self.counts
        if np.allclose(weights, counts.frequencies, rtol=1e-12, atol=0):
            return Choice(weights, self.behaviour, counts)
        return Choice(weights, self.ahead(self.judged, counts, weights), counts)

    def safe(self, min_count: int) -> Choice:
        """The changes that the log supports, and elsewhere a stand-in for the behaviour."""
        held = part_of_each_pair(self.log, self.seed)
        elsewhere = self.ahead(self._leaning, min_count)
        choice = self._changes(held, min_count) or self.fixed(self.usual)
        leans = overlaid(self.pairs, choice.weights, self.usual, elsewhere.result())
        return replace(choice, leaning=leans)

    def fitted_on_all(self, weights: Floats, refit: Callable[[Counts], Policy]) -> Choice:
        """No rows are left to judge such a policy, so a twin is fitted on half the episodes.

        The twin had less to learn from, so its held-out value errs low. The policy's own value in
        the sample errs high. The interval spans both.
        """
        counts, log = self.counts, self.log
        if log.pairs.counts.max() == 1:
            return self.fixed(weights)
        held, twin = half_of_the_episodes(log, self.seed), np.zeros(len(weights))
        test = counts.only(log.grouping.arranged(held))
        try:
            policy = refit(Counts.of(log.only(~held), counts.gamma, counts.returns))
            twin[log.pairs.find(policy.pairs.state, policy.pairs.action)] = policy.weights
        except Error:
            pass  # half a log can diverge, or loop at γ = 1: the twin then has no answers
        twin = test.shares(twin * (test.rows > 0))
        twin = np.where(log.pairs.total(twin)[log.pairs.state] == 0, test.frequencies, twin)
        fair = self.ahead(self.judged, test, twin)
        own = self.judged(counts, weights)
        return Choice(weights, self.ahead(spanning, fair.result(), own), test)

    def _leaning(self, min_count: int) -> Floats:
        logged = self._logged.result().fearing()
        return leaning(self.usual, logged, trusted=self.counts.rows >= min_count)

    def _changes(self, held: Flags, min_count: int) -> Choice | None:
        """The `held` rows judge the policy that the others choose, and drop it if it is worse."""
        others = self._count(~held, self._counts.result)  # while the helper counts them all
        counts, usual = self.counts, self.usual
        trusted = counts.rows >= min_count
        if not (trusted & (usual < 1)).any():
            return None
        test = self.ahead(counts.only, held)
        before = self.ahead(lambda: Following.of(test.result(), usual, fearful=True).values)
        self.behaviour.offered_to(self.helper)  # last, since only the report needs it
        weights, self.settled = safely_improved(others, usual, trusted)
        if (weights == usual).all():
            return None
        after = Following.of(test.result(), weights)
        if dot(self.start.shares, (after.fearing().values - before.result())[:-1]) < 0:
            return None
        kept = (weights == usual) & (usual < 1)
        return Choice(weights, self.ahead(self._held_out, after, kept), after.counts)

    def _held_out(self, policy: Following, kept: Flags) -> Estimate:
        down = flattery(policy, self.start, self.pairs.total(self.counts.rows))
        return estimate(policy, self.start, kept).widened(-down, 0, self.counts.returns)
