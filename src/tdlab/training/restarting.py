"""`restarts=True`: between episodes, a run goes back to the states that it has seen."""

from tdlab.jit.part import Constant
from tdlab.methods.setup import Setup
from tdlab.parts.seen import SeenStates
from tdlab.training.learner import Learner
from tdlab.training.loop import Loop
from tdlab.training.worlds import World

_SHORTEST_LIMIT = _LONGEST_STRETCH = 100  # steps


class RestartingLoop(Loop):
    """Follows each episode with as many steps from states that were seen, taken in turn.

    A turn has a restart for each of the state's actions. New states come first, and their turns are
    extra, so a run finds what it can reach breadth first. A restart lasts as many steps as the rule
    looks back. They count against the budget, but belong to no episode.

    The world must keep no state of its own, which is so wherever the states are listed.
    """

    saved = "left", "owed", "restarted", "S", "restarts_left", "place", "had_a_turn"

    def __init__(
        self, learner: Learner, world: World, seed: int, setup: Setup, timed: bool
    ) -> None:
        super().__init__(learner, world, seed)
        method = setup.method
        self.seen, self.timed = SeenStates(setup.states), Constant(timed)
        self.stretch = min(method.steps_remembered(setup.longest_episode), _LONGEST_STRETCH)
        self.any_action = Constant(method.explores_by_restarts)
        self.left = 0  # steps until the episode or the restart is cut
        self.owed = 0  # steps from restarts, before the next episode
        self.restarted = False
        self.S = self.restarts_left = 0  # the turn that is under way
        self.place = self.had_a_turn = 0  # among the seen states: the next old one, and new one

    def begin(self) -> None:
        """With no time limit, an episode may at most double the run, so restarts begin soon."""
        S, self.left, self.restarted = self.world.reset(), self.world.limit, False
        if not self.timed:
            self.left = min(self.left, max(self.learner.steps(), _SHORTEST_LIMIT))
        self.seen.add(S)
        self.learner.begin(S)

    def advance(self) -> bool:
        learner = self.learner
        S2, R, terminated, truncated = self.world.step(learner.S, learner.place())
        self.left -= 1
        truncated |= self.left == 0
        learner.feed(R, S2, terminated, truncated)
        if not terminated:
            self.seen.add(S2)
        if self.restarted:
            learner.count_restarted_step()
            self.owed -= 1
        else:
            learner.count_step(R, terminated, truncated)
            self.owed += 1
        if terminated or truncated:
            self.go_on()
        return self.goes_on()

    def go_on(self) -> None:
        if self.learner.awaits_start():
            S = self.world.reset()
            self.seen.add(S)
            self.learner.cut_at(S)
        if self.restarts_left == 0 and self.owed > 0:
            self.next_turn()
        if self.restarts_left == 0:
            self.begin()
        else:
            self.restarts_left -= 1
            self.left, self.restarted = self.stretch, True
            self.learner.restart(self.S, bool(self.any_action))

    def next_turn(self) -> None:
        is_new = self.had_a_turn < self.seen.count
        self.S = self.seen.at(self.had_a_turn if is_new else self.place, False)
        self.restarts_left = self.learner.rule.offered.count(self.S)
        if is_new:
            self.had_a_turn += 1
            self.owed += self.restarts_left
        else:
            self.place = self.place + 1 if self.place + 1 < self.seen.count else 0
