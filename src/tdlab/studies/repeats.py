"""Many seeds of one setting in one compiled call, so that a tiny run costs no trip to Python."""

from typing import Any

from tdlab.core.arrays import Offsets
from tdlab.core.compilation import inline
from tdlab.core.parts import Part
from tdlab.core.rewinding import Rewinder
from tdlab.training.loop import Loop


class Single(Part):
    """One run at a time."""

    lanes = 1

    def __init__(self, loop: Loop) -> None:
        self.loop = loop

    def assign(self, seeds: Offsets, row: int) -> None:
        _assign(self.loop, seeds[row], row)

    def run(self, steps: int) -> None:
        self.loop.take(steps)

    def close(self) -> None:
        _close(self.loop)


class Twin(Single):
    """Two runs of the same number of steps, interleaved.

    A step must wait for the one before, which leaves the processor half idle; the twin fills in.
    """

    lanes = 2

    def __init__(self, loop: Loop, twin: Loop) -> None:
        self.loop, self.twin = loop, twin

    def assign(self, seeds: Offsets, row: int) -> None:
        _assign(self.loop, seeds[row], row)
        _assign(self.twin, seeds[row + 1], row + 1)

    def run(self, steps: int) -> None:
        self.twin.prepare(steps)
        if self.loop.prepare(steps):
            while True:
                self.loop.advance()
                if not self.twin.advance():
                    break

    def close(self) -> None:
        _close(self.loop)
        _close(self.twin)


@inline
def _assign(loop: Any, seed: int, row: int) -> None:
    loop.seed, loop.learner.log.row = seed, row


@inline
def _close(loop: Any) -> None:
    loop.learner.log.close(loop.learner, loop.learner.diverged())


class Repeats(Part):
    def __init__(self, runs: Single, seeds: Offsets) -> None:
        self.runs = runs
        self.rewinder = Rewinder(runs)
        self.seeds, self.count, self.row = seeds, len(seeds), 0

    def run(self, steps: int) -> bool:
        """Do about `steps` steps' worth of work, and say whether all the seeds are done."""
        runs, learner = self.runs, self.runs.loop.learner
        while steps > 0 and self.row < self.count:
            runs.assign(self.seeds, self.row)
            before = learner.steps()
            runs.run(steps)
            steps -= learner.steps() - before
            if learner.steps_left() == 0:
                runs.close()
                self.rewinder.rewind()
                self.row += runs.lanes
                steps -= self.rewinder.bytes // 64
        return self.row >= self.count
