"""Many runs at once on a model that is too large for the processor's caches.

There a step mostly waits for memory, twice: for its outcome, and then for the next state's rows.
The runs take turns, and each asks for those well before its turn, so that the waits overlap.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tdlab.jit.lanes import Lanes, prefetch
from tdlab.jit.packing import Packed
from tdlab.jit.part import Part, address
from tdlab.mdp.model import Model
from tdlab.training.task import Task

_LARGE_MODEL = 1_000_000  # outcomes
_MOST_LANES = 8
_MOST_PAIRS_AT_ONCE = 40_000_000  # over all lanes, to bound the memory that their tables take


def lanes_for(task: Task) -> int:
    """How many of the task's runs are worth interleaving in this way, or else 1."""
    model, budget = task.problem, task.setup.budget
    if not isinstance(model, Model) or len(model.reward) < _LARGE_MODEL or budget.in_episodes:
        return 1
    if budget.length < len(model.states):  # building each run's tables would take longer
        return 1
    return max(min(_MOST_LANES, _MOST_PAIRS_AT_ONCE // len(model.pairs)), 1)


class _Prefetcher(Part, trusted=True):
    """Fetches one row of each array in a part whose length is a multiple of the number of rows."""

    def __init__(self, part: Part, rows: int) -> None:
        arrays = {at: it for *_, it, at in Packed(part).arrays if it.size and it.size % rows == 0}
        self.count, self.starts = len(arrays), np.array(list(arrays), np.int64)
        self.widths = np.array([it.nbytes // rows for it in arrays.values()], np.int64)

    def __call__(self, row: int) -> None:
        for at in range(self.count):
            start = self.starts[at] + row * self.widths[at]
            prefetch(start)
            prefetch(start + self.widths[at] - 1)


class _Lane(Part):
    """One run, whose step has three stages. The first two change nothing."""

    def __init__(self, loop: Any, states: int) -> None:
        dynamics = loop.world.dynamics
        self.loop = loop
        self.fetch_draws = _Prefetcher(dynamics.draws, dynamics.rows.size)
        self.fetch_estimates = _Prefetcher(loop.learner, states)
        self.rewards, self.endings = address(dynamics.rewards), address(dynamics.endings)

    def fetch_outcomes(self) -> None:
        learner = self.loop.learner
        self.fetch_draws(self.loop.world.dynamics.rows.start(learner.S) + learner.A)

    def fetch_next_state(self) -> None:
        """The world draws each step's random number a step early, so the outcome is known."""
        learner, world = self.loop.learner, self.loop.world
        row = world.dynamics.rows.start(learner.S)
        outcome, S2 = world.dynamics.draws.redeem(row, learner.A, world.ticket)
        prefetch(self.rewards + 8 * outcome)
        prefetch(self.endings + outcome)
        self.fetch_estimates(S2)


class Interleaved(Part):
    """Runs of the same number of steps on one model, each of which writes its own curve."""

    def __init__(self, loops: Sequence[Part], states: int) -> None:
        self.lanes = Lanes([_Lane(loop, states) for loop in loops])

    def run(self, steps: int) -> bool:
        """Take up to `steps` steps in each run, and say whether they are done."""
        lanes, count, going = self.lanes, self.lanes.count, True
        learner = lanes[0].loop.learner
        steps = min(steps, learner.log.steps_to_reading(learner))
        for lane in range(count):
            going = lanes[lane].loop.prepare(steps)
        while going:
            for lane in range(count):
                later = lane + count // 2
                lanes[later if later < count else later - count].fetch_next_state()
                going = lanes[lane].loop.advance()
                lanes[lane].fetch_outcomes()
        for lane in range(count):
            learner = lanes[lane].loop.learner
            learner.log.read_pause(learner)
            if learner.steps_left() == 0:
                learner.log.close(learner, learner.diverged())
        return bool(learner.steps_left() == 0)
