"""Signs that a run with a table has not settled, or has barely explored. They need no model."""

from collections.abc import Iterator

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.budget import UNLIMITED
from tdlab.mdp.pairs import Pairs
from tdlab.methods.certainty_equivalence import PlanningOnCounts
from tdlab.training.driver import Advance, Driver
from tdlab.training.learner import Learner
from tdlab.training.visits import VisitCounts

_FEW_TRIES, _MANY_PAIRS = 10, 0.02  # barely explored: this share of the pairs had fewer tries
_STILL_MOVING = 0.05  # of their size, in the second half of the run
_STILL_MOVING_ON_POLICY = 0.2  # these values also move because exploration fades
_UNFINISHED_PLAN = 2e-4  # the last sweep's largest change, beside the size of the values


def keeping_halfway(advance: Advance, learner: Learner) -> Advance:
    """`advance`, which also pauses half way through the budget to copy the estimates."""
    visits = learner.visits
    if not isinstance(visits, VisitCounts):
        return advance
    half_step, half_episode = (
        UNLIMITED if last == UNLIMITED else last // 2
        for last in (learner.last_step, learner.last_episode)
    )

    def pausing(steps: int, check: bool, episode: int = UNLIMITED) -> bool:
        if learner.steps() >= half_step or learner.episodes >= half_episode:
            return advance(steps, check, episode)
        steps, episode = min(steps, half_step - learner.steps()), min(episode, half_episode)
        diverged = advance(steps, check, episode)
        if learner.steps() == half_step or learner.episodes == half_episode:
            visits.halfway = _estimates(learner)
        return diverged

    return pausing


def notes_on_settling(driver: Driver) -> Iterator[str]:
    learner, setup = driver.learner, driver.setup
    visits, rule = learner.visits, learner.rule
    if not isinstance(visits, VisitCounts) or learner.largest_reward == 0:
        return
    if visits.counts.sum() != learner.steps():  # it was saved before visits were counted
        return
    explored = True
    if setup.policy is None and setup.storage == "table" and not setup.uses_afterstates:
        rare, pairs = _rarely_tried(driver, visits)
        if not (explored := rare < _MANY_PAIRS * pairs):
            yield (
                f"The run has barely explored: of the {pairs:,} actions in the states that it "
                f"reached, {rare:,} were tried fewer than {_FEW_TRIES} times. {_to_explore(driver)}"
            )
    if isinstance(rule, PlanningOnCounts):
        if rule.model.is_full:
            yield (
                "The counts filled their memory, so later steps taught nothing. So many distinct "
                "transitions are better learned by q-learning."
            )
        if not rule.planner.settled and rule.planner.error > _UNFINISHED_PLAN:
            yield f"The run has not settled: its last plan was cut short. {_to_settle(driver)}"
            return
    on_policy = setup.target is None and not setup.predicts
    moved = _movement(driver, visits)
    if explored and moved > (_STILL_MOVING_ON_POLICY if on_policy else _STILL_MOVING):
        yield (
            f"The run has not settled: its estimates moved by {moved:.0%} in its second half. "
            f"{_to_settle(driver)}"
        )


def _estimates(learner: Learner) -> Floats | None:
    Q = learner.rule.Q
    with np.errstate(over="ignore"):  # in the cells that no action uses
        table = Q.read(np.arange(Q.rows.size))
    return None if table is None else table + learner.rule.centring.offset()


def _rarely_tried(driver: Driver, visits: VisitCounts) -> tuple[int, int]:
    """Among the pairs of the states that the run has acted in: how many, and of how many."""
    pairs = driver.space
    assert isinstance(pairs, Pairs)
    tries, state = visits.counts[visits.rows.cells_of(pairs)], pairs.state
    tries = tries[np.bincount(state, tries)[state] > 0]
    return int((tries < _FEW_TRIES).sum()), len(tries)


def _movement(driver: Driver, visits: VisitCounts) -> float:
    """How far the estimates have moved since half way, beside their size, weighted by visits."""
    if visits.halfway is None or (now := _estimates(driver.learner)) is None:
        return 0.0
    counts = visits.counts
    if not driver.setup.method.learns_q:
        counts = np.add.reduceat(counts, visits.rows.starts())
    weights, now, then = (it[counts > 0] for it in (counts / counts.sum(), now, visits.halfway))
    if driver.setup.average:  # such values have a meaning only beside each other
        now, then = now - weights @ now, then - weights @ then
    size = weights @ np.abs(now)
    return float(weights @ np.abs(now - then) / size) if size > 0 else 0.0


def _to_explore(driver: Driver) -> str:
    method = driver.setup.method
    if method.restarts or (method.plans_in_sweeps and method.get("epsilon") is None):
        return "Train for longer."
    if driver.task.can_restart and not method.has_exploring_starts:
        return "Go back to them with restarts=True or --restarts yes, or use certainty-equivalence."
    return "Train for longer, raise epsilon, or use certainty-equivalence, which seeks them out."


def _to_settle(driver: Driver) -> str:
    setup, method = driver.setup, driver.setup.method
    if setup.gamma == 1 and not setup.average and _never_ended(driver.learner):
        return "No episode has ended. If none can, use --average, or average=True."
    if isinstance(method.alpha, float):
        return "Train for longer, or leave alpha out, so that the step size falls."
    if 0.99 < setup.gamma < 1 and method.can_centre and method.get("centring", True) is None:
        return "Train for longer. With gamma near 1, centring=True or --centring yes helps."
    return "Train for longer."


def _never_ended(learner: Learner) -> bool:
    return learner.episodes == learner.cut_episodes
