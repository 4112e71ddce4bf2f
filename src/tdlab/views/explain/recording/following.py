"""Two rules on the same experience: one acts, and the other learns from each of its steps."""

from dataclasses import replace
from typing import Any

from tdlab.jit.part import walk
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
        self.dictate(self.begin_alone(observation))
        self.follower.begin(observation)
        self.follower.A = self.A
        return self.A

    def step(self, R: float, observation: Any, terminated: bool, truncated: bool) -> int:
        self.dictate(self.step_alone(R, observation, terminated, truncated))
        self.follower.step(R, observation, terminated, truncated)
        self.follower.A = self.A
        return self.A

    def dictate(self, A: int) -> None:
        self.script.action, self.script.b = A, self.watched.chance_of(A)


def add_follower(driver: Driver, setup: Setup) -> Learner:
    """A learner for this setup, which relives whatever the taped driver's learner does."""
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
