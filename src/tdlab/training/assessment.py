"""A run's exact scores, as far as they are worth waiting for, and what they say about it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.training.scores import Scores

SCORES = "policy_value", "optimal_value", "policy_return", "optimal_return"
# Each exact score may visit this many outcomes unasked: a fraction of a second, or of a long run.
_LEAST_WORK, _WORK_PER_STEP = 100_000_000, 2
_LEAST_SWEEPS = 50  # a model too large for this many is not even tried


@stored("Assessment")
@dataclass(frozen=True)
class Assessment:
    scores: dict[str, float | None]  # None for one that was not found
    notes: tuple[str, ...] = ()


def work_allowed(steps: int) -> int:
    return max(_LEAST_WORK, _WORK_PER_STEP * steps)


def assess(exact: Scores, rms_error: Callable[[Scores], float] | None) -> Assessment:
    from tdlab.planning.work import WorkLimitError, WorkMeter

    names = SCORES[:2] if exact.average else SCORES
    wanted: dict[str, Callable[[], float]] = {it: partial(getattr, exact, it) for it in names}
    if rms_error is not None:
        wanted["rms_error"] = partial(rms_error, exact)
    scores, notes = dict[str, float | None].fromkeys(SCORES), []
    try:
        WorkMeter(exact.max_work).spend(_LEAST_SWEEPS * len(exact.model.reward))
        for name, find in wanted.items():
            try:
                scores[name] = find()
            except WorkLimitError:
                raise
            except Error as refusal:
                if not name.endswith("return"):  # that an endless task has none is no news
                    notes.append(f"No {name}: {refusal}")
    except WorkLimitError:
        notes.append(
            "Exact scoring would outlast the run. To get it all, add --score, or in Python ask "
            "for run.policy_value."
        )
    if scores["policy_value"] in (-math.inf, math.inf):
        notes.append(
            "The policy can loop for ever, and at gamma 1 its total has no limit. If the task "
            "never ends, optimise the long-run average: --average, or average=True."
        )
    return Assessment(scores, tuple(notes))
