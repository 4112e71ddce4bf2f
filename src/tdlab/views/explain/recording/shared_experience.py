"""Two rules on the same experience: one acts, and the other learns from each of its steps."""

from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.jit.part import walk
from tdlab.mdp.policy import Policy
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Scripted, Watched
from tdlab.parts.randomness import AGENT
from tdlab.parts.tables import Table
from tdlab.training.driver import Driver
from tdlab.training.learner import Learner, Observer
from tdlab.training.task import make_learner


class Leader(Learner):
    """A learner with a `follower` in step with it, so that no experience has to be stored."""

    follower: Learner
    watched: Watched
    script: Scripted

    begin_alone, step_alone = Learner.begin, Learner.step  # compiled code has no super()

    def begin(self, observation: Any) -> int:
        self.pass_on(self.begin_alone(observation))
        self.follower.begin(observation)
        self.follower.A = self.A
        return self.A

    def step(self, R: float, observation: Any, terminated: bool, truncated: bool) -> int:
        self.pass_on(self.step_alone(R, observation, terminated, truncated))
        self.follower.step(R, observation, terminated, truncated)
        self.follower.A = self.A
        return self.A

    def pass_on(self, A: int) -> None:
        self.script.action, self.script.b = A, self.watched.chance_of(A)


def act_alike(first: Setup, second: Setup) -> bool:
    """Whether two methods follow one fixed policy, so that neither's learning steers its steps."""
    if first.policy is None or first.longest_episode != second.longest_episode:
        return False
    if any(getattr(it.method, "exploring_starts", False) for it in (first, second)):
        return False
    if isinstance(first.policy, Policy) and isinstance(second.policy, Policy):
        return np.array_equal(first.policy.weights, second.policy.weights)
    if isinstance(first.policy, str):
        return first.policy == second.policy
    return first.method.policy is second.method.policy


def check_can_follow(leader: Setup, follower: Setup) -> None:
    """A way of acting that was given to the second method would have no effect."""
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
        driver.masks.tables += [it for it in walk(follower).values() if isinstance(it, Table)]
    leader.__class__, leader.tape = Leader, Observer()
    vars(leader).update(follower=follower, watched=leader.rule.policy, script=follower.rule.policy)
    return follower
