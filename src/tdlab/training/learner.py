"""A rule, with the bookkeeping of episodes that every driver needs."""

import math
from typing import Any, ClassVar

from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.errors import DivergenceError, Error
from tdlab.jit.part import Part
from tdlab.methods.rule import Rule
from tdlab.training.visits import NoVisits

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

    saved: ClassVar[tuple[str, ...]] = (
        "S",
        "A",
        "length",
        "total",
        "steps_before",
        "restarted_steps",
        "episodes",
        "cut_episodes",
        "largest_reward",
        "total_return",
        "last_step",
        "last_episode",
        "endless",
    )

    def __init__(self, rule: Rule, log: Observer, largest_initial: float) -> None:
        self.rule, self.log, self.tape = rule, log, Observer()
        self.visits = NoVisits()
        self.S = self.A = 0
        self.length, self.total = 0, 0.0  # of the episode under way
        self.steps_before = self.episodes = self.cut_episodes = 0
        self.restarted_steps = 0  # those that belong to no episode
        self.total_return = 0.0  # of the episodes that have ended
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

    def place(self) -> int:
        """The action to take next, as a world takes it."""
        return self.rule.encoder.place(self.S, self.A)

    def begin(self, observation: Any) -> int:
        self.start_from(observation)
        return self.set_out(observation)

    def restart(self, S: int, any_action: bool) -> None:
        """Go back to a listed state, after an ending or a cut."""
        if any_action:
            self.S, self.A = S, self.rule.policy.choose_any(self.rule.Q, S)
        else:
            self.S = self.rule.observe(S, False)
            self.A = self.rule.begin(self.S)
        self.set_out(S)

    def set_out(self, observation: Any) -> int:
        self.steps_before += self.length
        self.length, self.total = 0, 0.0
        self.rule.offered.check(self.S, self.A)
        self.tape.begin(observation, self.place())
        return self.place()

    def step(self, R: float, observation: Any, terminated: bool, truncated: bool) -> int:
        """Learn from what the last action led to. Return the next, unless the episode ended."""
        place = self.feed(R, observation, terminated, truncated)
        self.count_step(R, terminated, truncated)
        return place

    def feed(self, R: float, observation: Any, terminated: bool, truncated: bool) -> int:
        self.rule.leave(self.S, self.A)
        self.visits.add(self.S, self.A)
        self.learn(R, observation, terminated, truncated)
        self.rule.tick(terminated or truncated)
        if not (terminated or truncated):
            self.rule.offered.check(self.S, self.A)
        place = self.A if terminated else self.place()
        self.tape.step(R, observation, place, terminated, truncated)
        self.largest_reward = max(self.largest_reward, abs(R))
        return place

    def count_step(self, R: float, terminated: bool, truncated: bool) -> None:
        self.length += 1
        self.total += R
        if terminated or truncated:
            self.episodes += 1
            self.cut_episodes += 0 if terminated else 1
            self.total_return += self.total
            self.log.end(self, not terminated)

    def count_restarted_step(self) -> None:
        self.steps_before += 1
        self.restarted_steps += 1

    def awaits_start(self) -> bool:
        """Whether the last step cannot be learned from until the next episode's start is known."""
        return False

    def cut_at(self, start: Any) -> None:
        """Learn from that step, and go no further."""

    def start_from(self, observation: Any) -> None:
        self.S = self.rule.observe(observation, False)
        self.A = self.rule.begin(self.S)

    def learn(self, R: float, observation: Any, terminated: bool, truncated: bool) -> None:
        rule, S, A = self.rule, self.S, self.A
        rule.encoder.rewards.see(R)
        self.S = rule.observe(observation, terminated)
        self.A = rule.step(
            S, A, rule.centring.centred(R, terminated), self.S, terminated, truncated
        )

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


class ContinuingLearner(Learner):
    """Under the average objective, an ending leads straight to the next episode's first state.

    So the last step of an episode is held until that state is known, and the rule sees no ending.
    """

    saved = "holding", "held_reward"

    def __init__(self, rule: Rule, log: Observer, largest_initial: float) -> None:
        super().__init__(rule, log, largest_initial)
        self.holding, self.held_reward = False, 0.0

    def awaits_start(self) -> bool:
        return self.holding

    def cut_at(self, start: Any) -> None:
        self.holding = False
        super().learn(self.held_reward, start, False, True)

    def start_from(self, observation: Any) -> None:
        if self.holding:
            self.holding = False
            super().learn(self.held_reward, observation, False, False)
        else:
            super().start_from(observation)

    def learn(self, R: float, observation: Any, terminated: bool, truncated: bool) -> None:
        if terminated:
            self.holding, self.held_reward = True, R
        else:
            super().learn(R, observation, False, truncated)
