"""Ways to hold out part of a log."""

import math

import numpy as np

from tdlab.core.arrays import Flags, Floats, Offsets
from tdlab.core.compilation import kernel
from tdlab.problems.log import Log

_ENOUGH_TO_JUDGE = 100_000  # rows; more are better spent on choosing


def part_of_each_pair(log: Log, rows: Floats, seed: int) -> Flags:
    """A random half of each pair's `rows`, falling to a quarter in a long log.

    The number is rounded up, so no pair goes without.
    """
    wanted = np.ceil(rows * np.clip(_ENOUGH_TO_JUDGE / len(log), 1 / 4, 1 / 2))
    held, draws = np.empty(len(log), bool), np.random.default_rng(seed).random(len(log))
    _select(log.grouping.pair, draws, np.column_stack([wanted, rows]), held)
    return held


def half_of_the_episodes(log: Log, seed: int) -> Flags:
    """For learners that need rows in sequence. Episodes over a twentieth of the log are cut up."""
    begins = np.append(True, log.over[:-1])
    if log.longest_episode > (longest := math.ceil(len(log) / 20)):
        begins[::longest] = True
    stretch = np.cumsum(begins) - 1
    held: Flags = np.random.default_rng(seed).permutation(int(stretch[-1]) + 1)[stretch] % 2 == 0
    return held


@kernel
def _select(pair: Offsets, draws: Floats, left: Floats, held: Flags) -> None:
    """Selection sampling. `left` has the rows that each pair still wants, and still has."""
    for row in range(len(pair)):
        at = pair[row]
        held[row] = draws[row] * left[at, 1] < left[at, 0]
        left[at, 0] -= held[row]
        left[at, 1] -= 1
