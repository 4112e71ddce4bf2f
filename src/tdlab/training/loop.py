"""The compiled loop: a learner in a world."""

from typing import ClassVar

from tdlab.base.budget import UNLIMITED
from tdlab.jit.part import Part
from tdlab.jit.primitives import rarely
from tdlab.parts.randomness import AGENT, WORLD
from tdlab.training.learner import Learner
from tdlab.training.worlds import World


class Loop(Part):
    """All of a run's state is here, so it can pause after any step and go on with the same bits."""

    saved: ClassVar[tuple[str, ...]] = ("started",)
    derived = "pause", "pause_episode", "milestone"

    def __init__(self, learner: Learner, world: World, seed: int) -> None:
        self.learner, self.world, self.seed = learner, world, seed
        self.started = False
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.pause = 0  # the step of the run at which to stop for now
        self.pause_episode = UNLIMITED  # the same, in episodes
        self.milestone = 0  # the step of the episode that meets the pause or the time limit

    def run(self, steps: int, check: bool) -> bool:
        """Take up to `steps` steps. If asked to `check`, or at the end, say if it has diverged."""
        self.take(steps)
        return (check or self.learner.steps_left() == 0) and self.learner.diverged()

    def run_until(self, steps: int, episode: int, check: bool) -> bool:
        """`run`, which also stops when so many episodes have ended in all."""
        self.pause_episode = episode
        return self.run(steps, check)

    def take(self, steps: int) -> None:
        if self.prepare(steps):
            while True:
                if not self.advance():
                    break

    def prepare(self, steps: int) -> bool:
        """Get ready for up to so many steps, and say whether there are any to take."""
        learner = self.learner
        if not self.started:
            self.started = True
            learner.rule.random.seed(self.seed, AGENT)
            self.world.seed(self.seed, WORLD)
            self.begin()
        learner.rule.Q.flush()  # so that the compiler knows how every step finds the table
        self.pause = learner.steps() + min(steps, learner.steps_left())
        return self.plan_ahead()

    def begin(self) -> None:
        self.learner.begin(self.world.reset())

    def advance(self) -> bool:
        """Take one step, and say whether to go on."""
        learner, t = self.learner, self.learner.length + 1
        observation, R, terminated, truncated = self.world.step(learner.S, learner.place())
        if not rarely(terminated | truncated | (t == self.milestone)):
            learner.step(R, observation, False, False)  # compiles with no tests left in it
            return True
        truncated |= t == self.world.limit
        learner.step(R, observation, terminated, truncated)
        if terminated or truncated:
            self.world.note_ending(t, terminated)
            self.begin()
        return self.plan_ahead()

    def plan_ahead(self) -> bool:
        self.milestone = min(self.world.limit, self.pause - self.learner.steps_before)
        return self.goes_on()

    def goes_on(self) -> bool:
        learner = self.learner
        last_episode = min(learner.last_episode, self.pause_episode)
        return learner.steps() != self.pause and learner.episodes != last_episode
