"""An order of a log's states in which most moves lead to a state just before."""

import math
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Indices, Offsets
from tdlab.jit.compilation import kernel
from tdlab.planning.equations import Unsigned, span
from tdlab.planning.linear.systems import SMALL_SYSTEM

_SAMPLE = 2_000  # moves
_FEW_MOVES = 0.02  # the share that may go against the order, as in a log with a calendar


class Ordering(NamedTuple):
    """The end comes last. Where states mix well no order helps, and they keep their own."""

    state: Unsigned  # in each place
    place: Unsigned  # of each state
    is_own: bool
    mixes_slowly: bool  # as on a line or a grid, where moves go both ways over many steps

    @classmethod
    def of(cls, first: Offsets, target: Unsigned, starts: Indices) -> "Ordering":
        """State s leads to target[first[s]:first[s + 1]]."""
        size = len(first) - 1
        own = np.arange(size + 1, dtype=np.uint32)
        if size <= SMALL_SYSTEM:
            return cls(own, own, True, False)
        state, place, depth = own.copy(), own.copy(), np.full(size + 1, -1, np.int32)
        depth[-1] = 0
        _search(first, target, np.append(np.uint32(starts[0]), own), depth, state)
        place[state] = own
        some = np.arange(0, len(target), len(target) // _SAMPLE + 1)
        here, there = first.searchsorted(some, "right") - 1, target[some]
        one_way = np.mean((place[there] > place[here]) & (there < size)) < _FEW_MOVES
        # Even with only two ways out of each, states that mix well are about log2(size) apart.
        if one_way or depth.mean() > 1.5 * math.log2(size):
            return cls(state, place, False, not one_way)
        return cls(own, own, True, False)


@kernel
def _search(
    first: Offsets, target: Unsigned, seeds: Unsigned, depth: Indices, found: Unsigned
) -> None:
    """Breadth first from each seed in turn, with the furthest from it put first."""
    done = size = 0
    for seed in seeds:
        if depth[seed] >= 0:
            continue
        begin, found[size], depth[seed] = size, seed, 0
        size += 1
        while done < size < len(first) - 1:
            here = found[done]
            done += 1
            for at in span(first, here):
                if depth[target[at]] < 0:
                    found[size], depth[target[at]] = target[at], depth[here] + 1
                    size += 1
        for at in range((size - begin) // 2):
            found[begin + at], found[size - 1 - at] = found[size - 1 - at], found[begin + at]
