"""Drawing from many discrete distributions, each in constant time."""

import numpy as np

from tdlab.core.arrays import Floats, Offsets, frozen, owners_of
from tdlab.core.compilation import kernel
from tdlab.core.parts import Constant, Part
from tdlab.core.primitives import select, wide_multiply
from tdlab.core.randomness import Random

_MOST_EVEN_WIDTH = 4
_MANTISSA = 2**53 - 1


class Draws(Part):
    """Distributions over equally many, equally likely entries.

    A draw is a position in `_entries`, which lists the original entries, some of them repeated.
    """

    def __init__(self, width: int, entries: Offsets) -> None:
        self.width = Constant(width) if width <= _MOST_EVEN_WIDTH else width
        self._entries = entries

    def draw(self, row: int, random: Random) -> int:
        return row if self.width == 1 else row * self.width + random.below(self.width)


class AliasDraws(Draws):
    """Any distributions, by Walker's alias method: pick an entry, then it or its alias."""

    def __init__(self, first: Offsets, sizes: Offsets, probability: Floats) -> None:
        self.first, self.sizes = frozen(first), frozen(sizes)
        keep, alias = np.ones(len(probability)), np.arange(len(probability))
        _pair_up(first, sizes, probability, keep, alias, np.empty(sizes.max(), np.int64))
        self.keep, self.alias = frozen(keep), frozen(alias)
        self._entries = np.arange(len(probability))

    def draw(self, row: int, random: Random) -> int:
        place, rest = wide_multiply(random.bits(), self.sizes[row])
        entry = self.first[row] + place
        kept = (rest >> 11 & _MANTISSA) * 2.0**-53 < self.keep[entry]
        return select(kept, entry, self.alias[entry])


def draws(offsets: Offsets, probability: Floats, rows: Offsets, size: int) -> Draws:
    """`size` rows, where `rows[i]` draws from the entries offsets[i]:offsets[i + 1].

    The other rows are never meant to be used, and give entry 0.
    """
    first, sizes = np.zeros(size, np.int64), np.ones(size, np.int64)
    counts = np.diff(offsets)
    first[rows], sizes[rows] = offsets[:-1], counts
    width = int(counts.max())
    if (width <= _MOST_EVEN_WIDTH or size == 1) and not (width % counts).any():
        scaled = probability * counts[owners_of(offsets)]
        if np.abs(scaled - 1).max() < 1e-14:
            entries = first[:, None] + np.arange(width) % sizes[:, None]
            return Draws(width, entries.ravel())
    return AliasDraws(first, sizes, probability)


@kernel
def _pair_up(
    first: Offsets, sizes: Offsets, probability: Floats, keep: Floats, alias: Offsets, work: Offsets
) -> None:
    """Vose's construction. `work` stacks the light entries from below and the heavy from above."""
    for row in range(len(first)):
        size = sizes[row]
        if size == 1:
            continue
        light, heavy = 0, size
        for entry in range(first[row], first[row] + size):
            keep[entry] = probability[entry] * size
            if keep[entry] < 1:
                work[light] = entry
                light += 1
            else:
                heavy -= 1
                work[heavy] = entry
        while light > 0 and heavy < size:
            small, large = work[light - 1], work[heavy]
            alias[small] = large
            keep[large] -= 1 - keep[small]
            if keep[large] < 1:
                work[light - 1] = large
                heavy += 1
            else:
                light -= 1
