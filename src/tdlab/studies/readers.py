"""The measures that are taken in Python, from a run that has paused at a checkpoint."""

import traceback
from collections.abc import Callable, Mapping
from operator import attrgetter

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.studies.measures import Measure
from tdlab.studies.truth import Truth
from tdlab.training.checkpoints import as_numbers
from tdlab.training.run import Run

TEST_EPISODES = 20  # few are enough, since each seed has its own

MeasureFunction = Callable[[Run], float | Mapping[str, float]]
Reader = Callable[[Run], Mapping[str, float]]


def reader_for(
    measure: Measure, truth: Truth | None, function: MeasureFunction | None, unstarted: Run
) -> Reader:
    """What to call at each checkpoint of one run, given that run before its first step."""
    if function is not None:
        return lambda run: as_numbers(_called(function, measure.name, run), measure.name)
    read: Callable[[Run], float | None]
    if truth is not None:
        read = truth.error
    elif measure.name == "change":
        read = _LargestChange(unstarted)
    elif measure.name == "test":
        read = _tested_value
    else:
        read = attrgetter("seconds" if measure.name == "seconds" else "policy_value")
    return lambda run: as_numbers(read(run), measure.name)


def _tested_value(run: Run) -> float:
    """An estimate of what the run optimises: the discounted return, or the reward per step."""
    score = run.test(TEST_EPISODES)
    return (score if score.discounted is None else score.discounted).mean


class _LargestChange:
    """The largest change in any estimate since the checkpoint before."""

    def __init__(self, unstarted: Run) -> None:
        self.before = self.estimates(unstarted)

    def __call__(self, run: Run) -> float:
        before, self.before = self.before, self.estimates(run)
        return float(np.abs(self.before - before).max())

    @staticmethod
    def estimates(run: Run) -> Floats:
        table = run.values if run.pair_q is None else run.pair_q
        return np.array(run.weights if table is None else table)


def _called(function: MeasureFunction, name: str, run: Run) -> object:
    try:
        return function(run)
    except Exception as failure:
        own = traceback.extract_tb(failure.__traceback__)[1:2]
        place = "".join(f"\n  {it.filename}, line {it.lineno}: {it.line}" for it in own)
        raise Error(
            f"The measure {name} raised {type(failure).__name__} on seed {run.seed} of "
            f"{run.method!r}: {failure}{place}"
        ) from failure
