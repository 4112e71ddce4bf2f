"""Refuses afterstates that can be seen to disagree with `step`.

Two pairs with the same afterstate must have the same future: the same chances of each next state
and of ending, and the same reward beyond the part that `afterstate` gives.
"""

from collections import defaultdict
from itertools import islice
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.problems.simulation.pilot import Functions, numbers_in

_MOST_COMPARISONS, _MOST_SAMPLED = 200, 20
_QUICK_SAMPLES, _SAMPLES = 3, 300
_SURE = 6.5  # standard errors, which chance exceeds about once in a billion tests


def check_afterstates(functions: Functions, states: list[Any]) -> None:
    """Compare pairs from these states that share an afterstate."""
    sharing = defaultdict[Any, list[Any]](list)
    for state in {numbers_in(state): state for state in states}.values():
        for action in functions.actions(state):
            afterstate, reward = functions.after(state, action)
            sharing[numbers_in(afterstate)].append((state, action, reward))
    # Taking one from each afterstate in turn spreads the comparisons over all of them.
    most = max(map(len, sharing.values()))
    couples = ((it[0], it[k]) for k in range(1, most) for it in sharing.values() if k < len(it))
    unlike = (it for it in islice(couples, _MOST_COMPARISONS) if not _alike(functions, *it))
    for first, second in islice(unlike, _MOST_SAMPLED):
        _compare_samples(functions, first, second)


def _alike(functions: Functions, first: Any, second: Any) -> bool:
    """Whether the same random numbers give the same future, as they usually do if all is well."""
    futures = (_futures(functions, pair, _QUICK_SAMPLES, seed=0) for pair in (first, second))
    return bool(np.allclose(*futures))


def _compare_samples(functions: Functions, first: Any, second: Any) -> None:
    a, b = _futures(functions, first, _SAMPLES, seed=1), _futures(functions, second, _SAMPLES, 2)
    gap, noise = abs(a.mean(0) - b.mean(0)), np.sqrt((a.var(0) + b.var(0)) / _SAMPLES)
    for column in np.flatnonzero(gap > _SURE * noise + 1e-9 * (1 + abs(a).max(0)))[:1]:
        what = ("reward beyond afterstate's", "chance of ending", "next state")[min(column, 2)]
        raise Error(
            f"afterstate disagrees with step. Action {first[1]} in state {first[0]!r} and action "
            f"{second[1]} in state {second[0]!r} have the same afterstate, but not the same {what} "
            f"(on average {a[:, column].mean():.4g} and {b[:, column].mean():.4g}). An afterstate "
            "must hold all that the future depends on, and its reward all that differs."
        )


def _futures(functions: Functions, pair: Any, samples: int, seed: int) -> Any:
    """A row for each sample: the rest of the reward, whether it ended, and the next state."""
    (state, action, known), rng = pair, np.random.default_rng(seed)
    rows = np.zeros((samples, 2 + len(numbers_in(state))))
    for row in rows:
        following, reward, terminated = functions.outcome(state, action, rng)
        row[:2] = reward - known, terminated
        row[2:] = 0 if terminated else numbers_in(following)
    return rows
