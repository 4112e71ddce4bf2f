"""Two rules on the same experience: one acts, and the other learns from each of its steps."""

from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.mdp.policy import Policy
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Scripted, Watched
from tdlab.parts.randomness import AGENT
from tdlab.training.driver import Driver
from tdlab.training.learner import ContinuingLearner, Learner, Observer
from tdlab.training.masks import Masks, masks_for
from tdlab.training.task import make_learner


class Leader(Learner):
    """A learner with a `follower` in step with it, so that no experience has to be stored."""

    follower: Learner
    watched: Watched
    script: Scripted

    def begin(self, observation: Any) -> int:
        place = super().begin(observation)
        self.pass_on()
        self.follower.begin(observation)
        self.follower.A = self.A
        return place

    def step(self, R: float, observation: Any, terminated: bool, truncated: bool) -> int:
        place = super().step(R, observation, terminated, truncated)
        self.pass_on()
        self.follower.step(R, observation, terminated, truncated)
        self.follower.A = self.A
        return place

    def pass_on(self) -> None:
        self.script.action, self.script.b = self.A, self.watched.chance_of(self.A)


class ContinuingLeader(Leader, ContinuingLearner):
    """The same under the average objective."""


def act_alike(first: Setup, second: Setup) -> bool:
    """Whether two methods follow one fixed policy, so that neither's learning steers its steps."""
    if first.policy is None or first.longest_episode != second.longest_episode:
        return False
    if first.method.starts_anywhere or second.method.starts_anywhere:
        return False
    if isinstance(first.policy, Policy) and isinstance(second.policy, Policy):
        return np.array_equal(first.policy.weights, second.policy.weights)
    if isinstance(first.policy, str):
        return first.policy == second.policy
    return first.method.policy is second.method.policy


def check_can_follow(leader: Setup, follower: Setup) -> None:
    """A way of acting that was given to the second method would have no effect."""
    for method in leader.method, follower.method:
        if method.restarts:
            raise Error(
                f"{method.name} restarts from states that it has seen, which two methods cannot "
                "do together. Give restarts=False, or let each method act for itself."
            )
    for name in "policy", "exploring_starts":
        own, led = (getattr(it.method, name, None) for it in (follower, leader))
        if all(own is not it for it in (None, False, led)) and not act_alike(leader, follower):
            raise Error(
                "With shared experience the first method chooses every step, so the second cannot "
                f"have its own {name}. Leave that out, or let each method act for itself."
            )


def add_follower(driver: Driver, setup: Setup) -> Learner:
    """A learner for this setup, which is fed each step that the driver's own learner takes."""
    led, leader = driver.setup, driver.learner
    setup = replace(setup, wrap=Scripted, masked=led.masked, longest_episode=led.longest_episode)
    vars(setup)["action_counts"] = led.action_counts  # a mask is seen once, for both
    follower = make_learner(setup, Observer())
    follower.rule.random.seed(driver.seed, AGENT)
    if driver.masks is not None:
        own = masks_for(setup, follower.rule)
        driver.masks.offers += own.offers
        if isinstance(driver.masks, Masks) and isinstance(own, Masks):
            driver.masks.tables += own.tables
    leader.__class__, leader.tape = ContinuingLeader if setup.average else Leader, Observer()
    policies = leader.rule.policy, follower.rule.policy
    if not (isinstance(policies[0], Watched) and isinstance(policies[1], Scripted)):
        raise Error(
            f"{led.method.name} and {setup.method.name} cannot share their experience, since one "
            "of them has its own way of choosing actions. Let each act for itself."
        )
    vars(leader).update(follower=follower, watched=policies[0], script=policies[1])
    return follower
