"""Pausing a run at checkpoints, so that Python code can look at it. The pauses change no number."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Offsets
from tdlab.base.budget import UNLIMITED
from tdlab.base.errors import Error
from tdlab.training.driver import Driver, Pacer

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
    pacer, learner = Pacer(driver, most, **how), driver.learner
    unit = "episode" if learner.last_episode != UNLIMITED else "step"
    for checkpoint in map(int, checkpoints):
        for _ in pacer.until(**{unit: checkpoint}):
            done = learner.episodes if unit == "episode" else learner.steps()
            if done < checkpoint and learner.steps_left():
                yield Pause(False, pacer.seconds)
        yield Pause(True, pacer.seconds)


def as_numbers(reading: object, name: str) -> dict[str, float]:
    """What the user's function `name` returned for a run. A lone number goes under that name."""
    given: Mapping[Any, Any] = reading if isinstance(reading, Mapping) else {name: reading}
    if not 0 < len(given) <= MOST_QUANTITIES:
        raise Error(f"{name} must give from 1 to {MOST_QUANTITIES} numbers, not {len(given):,}.")
    for key, value in given.items():
        number = value[()] if isinstance(value, np.ndarray) else value
        if not (isinstance(key, str) and isinstance(number, Real | np.bool_)):
            raise Error(
                f"{name} must return a number, or a dict of numbers by name, not {reading!r:.80}."
            )
    return {key: float(value) for key, value in given.items()}
