"""What the ways of running a task have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tdlab.base.budget import UNLIMITED
from tdlab.base.errors import DivergenceError
from tdlab.jit.part import Part
from tdlab.mdp.box import Box
from tdlab.mdp.pairs import Pairs
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Watched
from tdlab.training.experience import Tape
from tdlab.training.failures import FAILURES, explained
from tdlab.training.learner import Learner, Observer
from tdlab.training.masks import Masks
from tdlab.training.pacing import in_chunks
from tdlab.training.task import Task, make_learner

_MOST_RERUN_STEPS = 50_000


class Driver:
    """One run's state. `root` holds all of it, and is up to date between calls of `advance`."""

    path: str
    root: Part
    learner: Learner
    masks: Masks | None = None

    def __init__(self, task: Task, setup: Setup, seed: int, log: Observer) -> None:
        self.task, self.setup, self.seed = task, setup, seed
        self.learner = make_learner(setup, log, task.endless)
        if isinstance(self.learner.rule.policy, Watched):
            self.learner.tape = Tape.suited_to(setup.space, self.learner.rule.policy)

    @property
    def space(self) -> Pairs | Box:
        return self.setup.space if self.masks is None else self.masks.seen_pairs()

    def engage(self, **how: bool) -> Callable[[int, bool], bool]:
        """A function that takes up to so many steps and, if asked to check, reports divergence."""
        raise NotImplementedError

    def advancing(self, most: int = UNLIMITED, **how: bool) -> Iterator[None]:
        """Compile now. Then spend the budget, in short chunks of at `most` so many steps."""
        advance = self.engage(**how)

        def work(steps: int, check: bool) -> bool:
            with self.explaining():
                if advance(steps, check):
                    raise DivergenceError
            return self.learner.steps_left() == 0

        return in_chunks(work, most) if self.learner.steps_left() else iter(())

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns a failure inside the rule into an error that a user can act on."""
        try:
            yield
        except FAILURES as failure:
            raise explained(failure, self.setup, self.learner.rule, self._rerun) from None

    def _rerun(self) -> None:
        """Repeat the start of the run as plain Python."""
        again = type(self)(self.task, self.task.setup, self.seed, Observer())
        again.engage(compiled=False)(_MOST_RERUN_STEPS, False)
