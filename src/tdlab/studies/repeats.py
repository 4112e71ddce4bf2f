"""Many runs in one compiled call, so that a tiny run costs no trip to Python."""

from typing import Any

from tdlab.base.arrays import Floats, Offsets
from tdlab.jit.compilation import inline
from tdlab.jit.part import Part
from tdlab.jit.rewinding import Rewinder
from tdlab.training.loop import Loop


class Roster(Part, trusted=True):
    """The seed of each run, by its row in the sheet."""

    def __init__(self, seeds: Offsets) -> None:
        self.seeds, self.count = seeds, len(seeds)

    def assign(self, loop: Any, row: int) -> None:
        loop.seed, loop.learner.log.row = self.seeds[row], row


class AlphaRoster(Roster, trusted=True):
    """Its constant step size too, so that a sweep over α builds one rule and not one for each."""

    def __init__(self, seeds: Offsets, alphas: Floats) -> None:
        super().__init__(seeds)
        self.alphas = alphas

    def assign(self, loop: Any, row: int) -> None:
        super().assign(loop, row)
        loop.learner.rule.alpha.value = self.alphas[row]


class Single(Part):
    """One run at a time."""

    lanes = 1

    def __init__(self, loop: Loop) -> None:
        self.loop = loop

    def assign(self, roster: Roster, row: int) -> None:
        roster.assign(self.loop, row)

    def run(self, steps: int) -> None:
        self.loop.take(steps)

    def pause(self) -> None:
        _pause(self.loop)

    def close(self) -> None:
        _close(self.loop)


class Twin(Single):
    """Two runs of the same number of steps, interleaved.

    Each step depends on the one before, so one run leaves the processor half idle.
    """

    lanes = 2

    def __init__(self, loop: Loop, twin: Loop) -> None:
        self.loop, self.twin = loop, twin

    def assign(self, roster: Roster, row: int) -> None:
        roster.assign(self.loop, row)
        roster.assign(self.twin, row + 1)

    def run(self, steps: int) -> None:
        self.twin.prepare(steps)
        if self.loop.prepare(steps):
            while True:
                self.loop.advance()
                if not self.twin.advance():
                    break

    def pause(self) -> None:
        _pause(self.loop)
        _pause(self.twin)

    def close(self) -> None:
        _close(self.loop)
        _close(self.twin)


@inline
def _pause(loop: Any) -> None:
    loop.learner.log.read_pause(loop.learner)


@inline
def _close(loop: Any) -> None:
    loop.learner.log.close(loop.learner, loop.learner.diverged())


class Repeats(Part):
    def __init__(self, runs: Single, roster: Roster) -> None:
        self.runs = runs
        self.rewinder = Rewinder(runs)
        self.roster, self.row = roster, 0

    def run(self, steps: int) -> bool:
        """Do about `steps` steps' worth of work, and say whether all the runs are done."""
        runs = self.runs
        learner: Any = runs.loop.learner
        while steps > 0 and self.row < self.roster.count:
            runs.assign(self.roster, self.row)
            before = learner.steps()
            runs.run(min(steps, learner.log.steps_to_reading(learner)))
            runs.pause()
            steps -= learner.steps() - before
            if learner.steps_left() == 0:
                runs.close()
                self.rewinder.rewind()
                self.row += runs.lanes
                steps -= self.rewinder.bytes // 64
        return self.row >= self.roster.count
