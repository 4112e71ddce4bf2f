"""Pausing a run at checkpoints, so that Python code can look at it. The pauses change no number."""

import time
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Offsets
from tdlab.base.budget import UNLIMITED
from tdlab.base.errors import DivergenceError, Error
from tdlab.training.driver import Driver
from tdlab.training.pacing import in_chunks

MOST_QUANTITIES = 100  # in one reading


class Pause(NamedTuple):
    at_checkpoint: bool
    seconds: float  # spent learning so far, without compiling or pausing


def evenly_spaced(length: int, count: int) -> Offsets:
    """So many step or episode numbers, of which the last is `length`."""
    return np.array([-(-point * length // count) for point in range(1, count + 1)])


def pauses(
    driver: Driver, checkpoints: Iterable[int], most: int = UNLIMITED, **how: bool
) -> Iterator[Pause]:
    """Advance the run to each checkpoint in turn, and pause there and about every 50 ms between.

    Checkpoints count episodes if the budget does, and otherwise steps. If the run stops early,
    each remaining checkpoint sees its end. No chunk takes more than `most` steps.
    """
    learner, seconds = driver.learner, 0.0
    in_episodes, last_episode = learner.last_episode != UNLIMITED, learner.last_episode
    if not in_episodes:
        advance = driver.engage(**how)

    def steps_to_checkpoint() -> int:
        if in_episodes:
            return learner.steps_left() if learner.episodes < checkpoint else 0
        return min(learner.steps_left(), max(checkpoint - learner.steps(), 0))

    def work(steps: int, check: bool) -> bool:
        nonlocal seconds
        began = time.perf_counter()
        with driver.explaining():
            if advance(min(steps, steps_to_checkpoint()), check):
                raise DivergenceError
        seconds += time.perf_counter() - began
        return steps_to_checkpoint() == 0

    for checkpoint in map(int, checkpoints):
        if in_episodes:
            learner.last_episode = checkpoint
            advance = driver.engage(**how)
        if steps_to_checkpoint():
            for _ in in_chunks(work, most, fastest_growth=256):
                if steps_to_checkpoint():
                    yield Pause(False, seconds)
        learner.last_episode = last_episode
        yield Pause(True, seconds)


def as_numbers(reading: object, name: str) -> dict[str, float]:
    """What the user's function `name` returned for a run. A lone number goes under that name."""
    given = reading if isinstance(reading, Mapping) else {name: reading}
    if not 0 < len(given) <= MOST_QUANTITIES:
        raise Error(f"{name} must give from 1 to {MOST_QUANTITIES} numbers, not {len(given):,}.")
    for key, value in given.items():
        number = value[()] if isinstance(value, np.ndarray) else value
        if not (isinstance(key, str) and isinstance(number, Real | np.bool_)):
            raise Error(
                f"{name} must return a number, or a dict of numbers by name, not {reading!r:.80}."
            )
    return {key: float(value) for key, value in given.items()}
