"""The ways in which a user names some states, or says where episodes start."""

from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any, TypeAlias

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.mdp.labels import Labels

StatesLike: TypeAlias = Hashable | Iterable[Hashable]
"""A state's label, several labels, or a flag for each state."""

StartLike: TypeAlias = StatesLike | Mapping[Any, float]
"""States that are equally likely, {state: probability}, or a probability for each state."""

# How far a sum of probabilities may be from 1: this allows float32, but not a missing 1e-6.
ROUNDING = 5e-7


def named_states(states: Labels, given: Any) -> list[int]:
    """The positions of one label, several, labels joined by commas, or a flag for each state."""
    if _is_mask(states, given):
        return list(np.flatnonzero(given).tolist())
    if (found := states.get(given)) is not None:
        return [found]
    if isinstance(given, str) and "," in given and len(states.columns) == 1:
        given = [part.strip() for part in given.split(",")]
    one_label = isinstance(given, tuple) and len(given) == len(states.columns) > 1
    if isinstance(given, list | tuple | Set | range | np.ndarray) and not one_label:
        return [states.index(label) for label in given]
    return [states.index(given)]


def _is_mask(states: Labels, given: Any) -> bool:
    if isinstance(given, list) and not isinstance(states[0], bool):
        return len(given) == len(states) and all(isinstance(it, bool | np.bool_) for it in given)
    return isinstance(given, np.ndarray) and given.dtype == bool and given.shape == (len(states),)


def start_distribution(states: Labels, given: Any) -> Floats:
    """From {state: probability}, an array of floats, or states that are equally likely."""
    start = np.zeros(len(states))
    if isinstance(given, Mapping):
        for label, chance in given.items():
            start[states.index(label)] += checks.number(f"The start at {label!r}", chance, 0)
    elif isinstance(given, np.ndarray) and given.dtype.kind == "f":
        if given.shape != start.shape:
            raise Error(f"start has the shape {given.shape}, but there are {len(start):,} states.")
        start[:] = given
    else:
        named = named_states(states, given)
        if len(set(named)) < len(named) == len(states):  # such as [0, 0, 1]
            raise Error("start lists a state twice. For chances, give {state: probability}.")
        start[named] = 1
        start /= max(start.sum(), 1)
    total = start.sum()
    if not (start >= 0).all():
        state = int(np.argmin(start >= 0))
        raise Error(f"The probability of starting in state {states[state]!r} is {start[state]:g}.")
    if abs(total - 1) > ROUNDING:
        raise Error(f"The start probabilities sum to {total:.9g}, not 1.")
    start /= total
    return start
