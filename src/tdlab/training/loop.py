"""The compiled loop: a learner in a world."""

from tdlab.core.parts import Part
from tdlab.core.randomness import AGENT, WORLD
from tdlab.training.learner import Learner
from tdlab.training.worlds import World


class Loop(Part):
    """All of a run's state is here, so it can pause after any step and go on with the same bits."""

    def __init__(self, learner: Learner, world: World, seed: int) -> None:
        self.learner, self.world, self.seed = learner, world, seed
        self.started = False

    def run(self, steps: int, check: bool) -> bool:
        """Take up to `steps` steps. If asked to `check`, or at the end, say if it has diverged."""
        self.take(steps)
        return (check or self.learner.steps_left() == 0) and self.learner.diverged()

    def take(self, steps: int) -> None:
        self.start()
        for _ in range(min(steps, self.learner.steps_left())):
            if self.advance():
                break

    def start(self) -> None:
        if not self.started:
            self.started = True
            self.learner.rule.random.seed(self.seed, AGENT)
            self.world.seed(self.seed, WORLD)
            self.learner.begin(self.world.reset())

    def advance(self) -> bool:
        """Take one step, and say whether it ended the last episode."""
        learner = self.learner
        observation, R, terminated, truncated = self.world.step(
            learner.S, learner.A, learner.length + 1
        )
        if not (terminated or truncated):
            learner.step(R, observation, False, False)  # compiles with no tests left in it
            return False
        learner.step(R, observation, terminated, truncated)
        learner.begin(self.world.reset())
        return learner.episodes == learner.last_episode
