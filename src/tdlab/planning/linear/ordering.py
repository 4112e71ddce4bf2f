"""An order of the states in which most moves lead to a nearby earlier state.

Gauss-Seidel sweeps and incomplete LU both work far better in such an order.
"""

import math
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Offsets, owners_of
from tdlab.mdp.search import breadth_first
from tdlab.planning.equations import Unsigned
from tdlab.planning.linear.systems import SMALL_SYSTEM

_SAMPLE = 2_000  # moves, by which an order is judged
_FEW_MOVES = 0.02  # the share that may go against the order in a chain that counts as one-way


class Ordering(NamedTuple):
    """The end comes last. Where the chain mixes quickly no order helps, so none is imposed."""

    state: Unsigned  # in each place
    place: Unsigned  # of each state
    mixes_slowly: bool  # as on a line or a grid, where moves go both ways over many steps

    @classmethod
    def of(cls, first: Offsets, target: Unsigned, start: int) -> "Ordering":
        """State s leads to target[first[s]:first[s + 1]]. Those furthest from `start` go first."""
        size = len(first) - 1
        own = np.arange(size + 1, dtype=np.uint32)
        if size <= SMALL_SYSTEM:
            return cls(own, own, False)
        sources = np.append(start, own[:-1])
        ends_too = np.append(first, first[-1])
        distance, found = breadth_first(ends_too, target, sources, target < size, one_by_one=True)
        searches = np.append(np.flatnonzero(distance[found] == 0), size)
        mirrored = (searches[:-1] + searches[1:] - 1)[owners_of(searches)] - np.arange(size)
        state, place = np.append(found[mirrored], own[-1]), own.copy()
        place[state] = own

        sample = np.arange(0, len(target), len(target) // _SAMPLE + 1)
        here, there = first.searchsorted(sample, "right") - 1, target[sample]
        one_way = bool(np.mean((place[there] > place[here]) & (there < size)) < _FEW_MOVES)
        # Even with only two ways out of each, states that mix quickly are about log2(size) apart.
        if one_way or distance[:-1].mean() > 1.5 * math.log2(size):
            return cls(state, place, not one_way)
        return cls(own, own, False)
