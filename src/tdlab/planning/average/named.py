"""Relative value iteration and Howard's policy iteration, run by name and one step at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.errors import Error
from tdlab.planning.average.optimum import (
    BestAverage,
    best_average,
    gain_changes,
    policy_iteration,
    proven,
)
from tdlab.planning.average.process import Process
from tdlab.planning.average.relative import RelativeValues
from tdlab.planning.backups import greedy
from tdlab.planning.named import MOST_ITERATIONS, NamedMethod
from tdlab.planning.pace import NOISE
from tdlab.planning.tolerance import largest

Steps = Iterator[tuple[Floats, Offsets, float]]  # each iteration's values, policy and residual


def run_named(
    method: NamedMethod,
    process: Process,
    accuracy: float,
    record: Callable[[Floats, Offsets, float], None],
) -> BestAverage:
    """The last policy of the method, evaluated exactly, and how far it can be from the best."""
    if method.sweeps or method.first or method.in_place:
        raise Error(
            "sweeps, in_place and a first policy are for discounted values. Leave them out for "
            "the long-run average, or give gamma."
        )
    iterate = _policy_iteration if method.name == "policy-iteration" else _value_iteration
    with np.errstate(all="ignore"):
        steps = method.timed(lambda: iterate(process, accuracy))
        count, choice = 0, greedy(process.equations)
        for values, choice, residual in islice(steps, method.limit or MOST_ITERATIONS):
            record(values, choice, residual)
            count += 1
        last = next(policy_iteration(process, choice, None, accuracy))
        best = proven(process, last, accuracy, count)
    if count == method.limit or best.bound <= max(accuracy, 1e-12 * largest(last.evaluation.gain)):
        return best
    method.note_handover(count)
    return replace(best_average(process, accuracy), iterations=count)


def _value_iteration(process: Process, accuracy: float) -> Steps:
    relative = RelativeValues(np.zeros(process.equations.end + 1))
    while True:
        values = relative.values.copy()
        values[:-1] -= values[:-1].mean()
        choice, residual = relative.step(process)
        yield values, choice, residual
        if not residual > max(accuracy / 8, NOISE * largest(values)):
            return


def _policy_iteration(process: Process, accuracy: float) -> Steps:
    for choice, found, surplus in policy_iteration(
        process, greedy(process.equations), None, accuracy
    ):
        change = gain_changes(surplus, found.gain, found.gain_bound)
        advantage = surplus.rows.reward - process.per_pair(found.gain)
        yield found.bias, choice, float(np.where(change == 0, advantage, change).max(initial=0.0))
