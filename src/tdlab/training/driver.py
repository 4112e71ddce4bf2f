"""What the ways of running a task have in common."""

import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol

from tdlab.base.budget import UNLIMITED
from tdlab.base.errors import DivergenceError
from tdlab.jit.part import Part
from tdlab.mdp.space import Space
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Watched
from tdlab.training.experience import Tape
from tdlab.training.failures import FAILURES, explained
from tdlab.training.learner import Learner, Observer
from tdlab.training.masks import Masks, VectorMasks
from tdlab.training.pacing import ChunkSizes
from tdlab.training.task import Task, make_learner


class Advance(Protocol):
    def __call__(self, steps: int, check: bool, episode: int = UNLIMITED) -> bool:
        """Take up to so many steps, and stop when `episode` episodes have ended in all.

        If asked to `check`, or at the run's end, say whether the estimates have diverged.
        """


class Driver:
    """One run's state. `root` holds all of it, and is up to date between calls of `advance`."""

    path: str
    root: Part
    learner: Learner
    masks: Masks | VectorMasks | None = None

    def __init__(self, task: Task, setup: Setup, seed: int, log: Observer) -> None:
        self.task, self.setup, self.seed = task, setup, seed
        self.learner = make_learner(setup, log, task.endless)
        self.readings: list[dict[str, float]] = []  # what a callback has returned
        rule = self.learner.rule
        if setup.wrap is not None and isinstance(rule.policy, Watched):
            self.learner.tape = Tape.suited_to(setup.space, rule.policy, rule.encoder)

    @property
    def space(self) -> Space:
        return self.setup.space if self.masks is None else self.masks.seen_pairs()

    def engage(self, **how: bool) -> Advance:
        """Compile the run, and give the function that moves it on."""
        raise NotImplementedError

    def in_use(self) -> AbstractContextManager[object]:
        """To be entered while the run moves on."""
        return nullcontext()

    def paused(self) -> AbstractContextManager[object]:
        """To be entered while a user's code looks at the run."""
        return nullcontext()

    def advancing(self, most: int = UNLIMITED, **how: bool) -> Iterator[None]:
        """Compile now. Then spend the budget, in short chunks of at most `most` steps."""
        return Pacer(self, most, **how).until()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns a failure inside the rule into an error that a user can act on."""
        try:
            yield
        except FAILURES as failure:
            raise explained(failure, self.setup, self.learner.rule) from None


class Pacer:
    """Moves a run on in short chunks. It compiles once, and times the learning alone."""

    def __init__(self, driver: Driver, most: int = UNLIMITED, **how: bool) -> None:
        self.driver, self.seconds = driver, 0.0
        self._advance, self._sizes = driver.engage(**how), ChunkSizes(most)

    def until(self, step: int = UNLIMITED, episode: int = UNLIMITED) -> Generator[None, None, None]:
        """Go on to that step, to the end of that episode, or to the end of the budget."""
        learner = self.driver.learner

        def left() -> int:
            steps = min(learner.steps_left(), step - learner.steps())
            return max(steps, 0) if learner.episodes < episode else 0

        def work(steps: int, check: bool) -> bool:
            began = time.perf_counter()
            with self.driver.explaining():
                if self._advance(min(steps, left()), check, episode):
                    raise DivergenceError
            self.seconds += time.perf_counter() - began
            return left() == 0

        if left():
            with self.driver.in_use():
                yield from self._sizes.chunks(work)
