"""A rule, with the bookkeeping of episodes that every driver needs."""

import math
from typing import Any

from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.errors import DivergenceError, Error
from tdlab.jit.part import Part
from tdlab.methods.rule import Rule

_LARGEST = 1e300
_BEYOND_ANY_RETURN = 1e6


class Observer(Part):
    """Watches a learner. This one keeps nothing, and so compiles to nothing."""

    def begin(self, observation: Any, A: int) -> None:
        pass

    def step(self, R: float, observation: Any, A: int, terminated: bool, truncated: bool) -> None:
        pass

    def end(self, learner: "Learner", cut: bool) -> None:
        pass


class Learner(Part):
    """Feeds transitions to a rule, and counts them against a budget."""

    saved = (
        "S",
        "A",
        "length",
        "total",
        "steps_before",
        "episodes",
        "cut_episodes",
        "largest_reward",
        "last_step",
        "last_episode",
        "endless",
    )

    def __init__(self, rule: Rule, log: Observer, largest_initial: float) -> None:
        self.rule, self.log, self.tape = rule, log, Observer()
        self.S = self.A = 0
        self.length, self.total = 0, 0.0  # of the episode under way
        self.steps_before = self.episodes = self.cut_episodes = 0
        self.largest_reward, self.largest_initial = 0.0, largest_initial
        self.last_step = self.last_episode = self.endless = UNLIMITED

    def allow(self, budget: Budget, endless: int) -> None:
        """With a budget in episodes alone, an episode of `endless` steps stops the run."""
        self.last_step, self.last_episode = budget.steps or UNLIMITED, budget.episodes or UNLIMITED
        self.endless = UNLIMITED if budget.steps else endless

    def steps(self) -> int:
        return self.steps_before + self.length

    def steps_left(self) -> int:
        left = min(self.last_step - self.steps(), self.endless - self.length)
        return left if self.episodes < self.last_episode else 0

    def progress(self) -> float:
        return max(self.steps() / self.last_step, self.episodes / self.last_episode)

    def begin(self, observation: Any) -> int:
        self.steps_before += self.length
        self.length, self.total = 0, 0.0
        self.S = self.rule.observe(observation)
        self.A = self.rule.begin(self.S)
        self.rule.offered.check(self.S, self.A)
        self.tape.begin(observation, self.A)
        return self.A

    def step(self, R: float, observation: Any, terminated: bool, truncated: bool) -> int:
        rule, S, A = self.rule, self.S, self.A
        rule.leave(S)
        self.S = rule.observe(observation)
        self.A = rule.step(S, A, R, self.S, terminated, truncated)
        rule.tick(terminated or truncated)
        self.tape.step(R, observation, self.A, terminated, truncated)
        self.length += 1
        self.total += R
        self.largest_reward = max(self.largest_reward, abs(R))
        if terminated or truncated:
            self.episodes += 1
            self.cut_episodes += 0 if terminated else 1
            self.log.end(self, not terminated)
        else:
            rule.offered.check(self.S, self.A)
        return self.A

    def careful_step(self, R: float, observation: Any, terminated: bool, truncated: bool) -> int:
        """`step`, for rewards from outside, and for callers that never ask `diverged`."""
        if not math.isfinite(R):
            raise Error("The environment gave a reward that is not a finite number.")
        A = self.step(R, observation, terminated, truncated)
        if not abs(self.rule.Q[self.S, 0]) < _LARGEST:
            raise DivergenceError
        return A

    def diverged(self) -> bool:
        """Overflow is final. Being merely absurd can pass, so that counts only at the run's end."""
        possible = max(self.largest_reward * self.steps(), self.largest_initial)
        judged = self.steps_left() == 0 and possible > 0  # a rule may pay bonuses of its own
        bound = _BEYOND_ANY_RETURN * possible if judged else _LARGEST
        return self.rule.Q.exceeds(bound)
