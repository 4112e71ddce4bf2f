"""Ways to hold out part of a log."""

import math
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Offsets
from tdlab.jit.compilation import kernel
from tdlab.logs.log import Log
from tdlab.planning.equations import span

_ENOUGH_TO_JUDGE = 100_000  # rows; more are better spent on choosing


def part_of_each_pair(log: Log, seed: int) -> Flags:
    """A random half of each pair's rows, falling to a quarter in a long log.

    The number is rounded up, so no pair goes without. The order is that of `log.grouped`.
    """
    share = float(np.clip(_ENOUGH_TO_JUDGE / len(log), 1 / 4, 1 / 2))
    held, draws = np.empty(len(log), bool), np.random.default_rng(seed).random(len(log), np.float32)
    _select(log.grouped.first, share, draws, held)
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
def _select(first_row: Offsets, share: float, draws: Any, held: Flags) -> None:
    """Selection sampling: a row's chance is the rows still wanted over the rows still to come."""
    for pair in range(len(first_row) - 1):
        left = first_row[pair + 1] - first_row[pair]
        wanted = math.ceil(share * left)
        for row in span(first_row, pair):
            taken = int(draws[row] * float(left)) < wanted
            held[row], wanted, left = taken, wanted - taken, left - 1
