"""The scores that `tdlab train` reports, and its notes on them."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from tdlab.base.errors import Error
from tdlab.views.terminal import number

if TYPE_CHECKING:
    from tdlab.training.run import Run

_SCORES = "policy_value", "optimal_value", "policy_return", "optimal_return"
# Each exact score may visit this many outcomes unasked: a fraction of a second, or of a long run.
_LEAST_WORK, _WORK_PER_STEP = 100_000_000, 2
_LEAST_SWEEPS = 50  # a model too large for this many is not even tried
_CLEARLY = 0.05  # a gap of this share of the optimum


def scored(run: "Run", whatever_it_takes: bool, test_episodes: int) -> dict[str, Any]:
    """Exact scores where there is a model, and otherwise those of test episodes."""
    result: dict[str, Any] = dict.fromkeys(_SCORES) | {"notes": list(run.notes)}
    scores = run.scores(None if whatever_it_takes else max(_LEAST_WORK, _WORK_PER_STEP * run.steps))
    if scores is None:
        test = run.test(test_episodes)
        return result | {"policy_return": test.mean, "test": vars(test)}
    from tdlab.planning.work import WorkLimitError, WorkMeter

    wanted: dict[str, Callable[[], float]] = {
        name: partial(getattr, scores, name) for name in _SCORES
    }
    if run.predicts:
        wanted["rms_error"] = partial(run.error_against, scores)
    try:
        WorkMeter(scores.max_work).spend(_LEAST_SWEEPS * len(scores.model.reward))
        for name, find in wanted.items():
            try:
                result[name] = find()
            except WorkLimitError:
                raise
            except Error as refusal:
                # That an endless task has no undiscounted return is no news.
                result["notes"] += [] if name.endswith("return") else [f"No {name}: {refusal}"]
    except WorkLimitError:
        result["notes"].append("Exact scoring would outlast the run. Add --score to get it all.")
    if result["policy_value"] in (-math.inf, math.inf):
        result["notes"].append("The policy can loop for ever, and at gamma 1 that has no limit.")
    elif _is_overconfident(run, result["policy_value"], result["optimal_value"]):
        result["notes"].append(
            f"The run's own estimate, {number(run.start_value)}, is better than the optimum, so it "
            "has not settled. Train for longer. A maximum over noisy estimates can stay too "
            "hopeful for very long, which double-q-learning avoids."
        )
    return result


def _is_overconfident(run: "Run", earned: float | None, best: float | None) -> bool:
    """Whether a clearly poor policy comes with an estimate that no policy could earn."""
    if run.predicts or earned is None or best is None or run.start_value is None:
        return False
    gaps = run.sign * (run.start_value - best), run.sign * (best - earned)
    return min(gaps) > _CLEARLY * abs(best) + 1e-6
