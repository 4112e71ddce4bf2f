"""Scores a learned policy by test episodes, where there is no model to solve."""

from copy import copy, deepcopy
from dataclasses import dataclass

import numpy as np

from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.intervals import Interval
from tdlab.jit.part import Constant
from tdlab.methods.rule import Rule
from tdlab.parts.exploration import Greedy
from tdlab.parts.randomness import TEST, Random
from tdlab.training.driver import Driver
from tdlab.training.drivers import CompiledDriver, make_world
from tdlab.training.episode_log import EpisodeLog
from tdlab.training.learner import Learner
from tdlab.training.loop import Loop
from tdlab.training.stepped import SteppedDriver

LONGEST_TEST_EPISODE = 2_000  # where the problem has no time limit of its own


@dataclass(frozen=True)
class TestScore(Interval):
    """The mean undiscounted return of test episodes, of which `cut` met a time limit."""

    episodes: int
    cut: int


class _Acting(Rule):
    """Follows what another rule has learned, and learns nothing."""

    def __init__(self, learned: Rule) -> None:
        self.random, self.Q, self.offered = learned.random, learned.Q, learned.offered
        self.policy = learned.target if learned.predicts else Greedy(self.random)
        self.target, self.has_own_target = self.policy, Constant(False)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        return self.policy.choose(self.Q, S2)

    def leave(self, S: int) -> None:
        pass

    def tick(self, episode_over: bool) -> None:
        pass


def test(trained: Driver, episodes: int, **how: bool) -> TestScore:
    """Run a copy of the learner on a stream of the seed that training never used."""
    random = Random()
    random.seed(trained.seed, TEST)
    driver = copy(trained)
    driver.seed = random.below(2**62)
    rule, driver.masks = deepcopy((trained.learner.rule, trained.masks))
    log = EpisodeLog()
    driver.learner = driver.root = learner = Learner(_Acting(rule), log, np.inf)
    learner.allow(Budget(episodes=episodes), trained.task.endless)
    limit = trained.task.problem.time_limit
    if isinstance(driver, CompiledDriver):
        world = make_world(trained.task)
        world.limit = limit or LONGEST_TEST_EPISODE
        driver.root = Loop(learner, world, driver.seed)
    elif isinstance(driver, SteppedDriver):
        from gymnasium.wrappers import TimeLimit

        driver.env, driver.seeded = TimeLimit(driver.env, limit or LONGEST_TEST_EPISODE), False
    for _ in driver.advancing(UNLIMITED, **how):
        pass
    returns = trained.setup.sign * log.returns[: log.rows]
    return TestScore(**vars(Interval.of(returns)), episodes=episodes, cut=learner.cut_episodes)
