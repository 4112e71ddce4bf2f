"""Ways to hold out half of a log."""

import math

import numpy as np

from tdlab.core.arrays import Flags, Offsets
from tdlab.core.compilation import kernel
from tdlab.problems.log import Log


def half_of_each_pair(log: Log, seed: int) -> Flags:
    """One of every two successive rows of a pair, and an odd last one. So no pair goes without."""
    held = np.ones(len(log), bool)
    coins = np.random.default_rng(seed).integers(2, size=len(log), dtype=bool)
    _deal(log.grouping.pair, coins, np.full(len(log.pairs), -1), held)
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
def _deal(pair: Offsets, coins: Flags, waiting: Offsets, held: Flags) -> None:
    for row in range(len(pair)):
        other = waiting[pair[row]]
        waiting[pair[row]] = row if other < 0 else -1
        if other >= 0:
            held[row if coins[row] else other] = False
