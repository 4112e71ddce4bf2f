"""Tile coding (Section 9.5.4): action values for continuous observations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdlab.base.arrays import Offsets, frozen
from tdlab.base.checks import number, whole_number
from tdlab.base.errors import Error
from tdlab.jit.part import Constant
from tdlab.mdp.box import Box
from tdlab.parts.rows import Rows
from tdlab.parts.values import LinearValues

MOST_WEIGHTS = 2**24  # past this, tiles are hashed into it
MOST_DIMENSIONS = 128


@dataclass(frozen=True)
class Tiles:
    """`tilings` grids, offset from each other, with `bins` tiles across each dimension's range.

    One tiling gives plain bins. By default there are 8 bins, and fewer past four dimensions.
    `low` and `high` replace the problem's own ranges, and None within them keeps one.
    An observation outside its range falls in the tile at the edge.
    """

    tilings: int = 16
    bins: int | Sequence[int] | None = None
    low: Sequence[float | None] | None = None
    high: Sequence[float | None] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "tilings", whole_number("tilings", self.tilings, 1, 1024))
        if self.bins is not None:
            bins = [whole_number("bins", each, 1, 10**6) for each in np.ravel(self.bins).tolist()]
            object.__setattr__(self, "bins", bins[0] if len(bins) == 1 else tuple(bins))
        for side in "low", "high":
            if getattr(self, side) is not None:
                given = np.ravel(np.array(getattr(self, side), object)).tolist()
                bounds = [each if each is None else number(side, each) for each in given]
                object.__setattr__(self, side, tuple(bounds))

    def __str__(self) -> str:
        bins = "x".join(map(str, np.ravel(self.bins or [])))
        return f"{self.tilings} tilings" + (f" of {bins} bins" if bins else "")

    def covering(self, box: Box) -> Box:
        """The finite box that the tiles span."""
        dimensions = len(box.low)
        if dimensions > MOST_DIMENSIONS:
            raise Error(f"Tiles serve up to {MOST_DIMENSIONS} dimensions, not {dimensions:,}.")
        for name in "bins", "low", "high":
            given = getattr(self, name)
            if isinstance(given, tuple) and len(given) != dimensions:
                raise Error(f"{name} has {len(given)} entries for {dimensions} dimensions.")
        low, high = (
            np.array([own if new is None else new for own, new in zip(side, given, strict=True)])
            for side, given in (
                (box.low, self.low or [None] * dimensions),
                (box.high, self.high or [None] * dimensions),
            )
        )
        for at in np.flatnonzero(~(np.maximum(abs(low), abs(high)) < 1e30) | (low > high)):
            raise Error(
                f"Dimension {at} of the observation runs from {low[at]:g} to {high[at]:g}, which "
                "tiles cannot cover. Give the range that matters: Tiles(low=[...], high=[...]), "
                "or --low and --high."
            )
        return replace(box, low=low, high=high)


class TileValues(LinearValues, trusted=True):
    """Q(S, A) as the sum of one weight from each tiling.

    A state is a slot in a ring, which holds the active tiles of the latest observations. A change
    is shared among those tiles, so α means what it means for a table.
    """

    saved = "active", "slot"
    not_rewound = ("active",)

    def __init__(self, box: Box, tiles: Tiles, rows: Rows, actions: int, initial: float) -> None:
        tilings, dimensions = tiles.tilings, len(box.low)
        bins = np.broadcast_to(
            tiles.bins or np.clip(round(4096 ** (1 / dimensions)), 2, 8), dimensions
        )
        strides, block = _strides(bins + (tilings > 1), MOST_WEIGHTS // (tilings * actions))
        super().__init__(rows, np.full(tilings * block * actions, initial / tilings), tilings)
        self.low = tuple(box.low.tolist())
        span = np.where(box.high > box.low, box.high - box.low, 1.0)
        self.density = tuple((bins * tilings / span).tolist())  # in offsets: 1/tilings of a tile
        self.last = tuple((bins * tilings - 1.0).tolist())
        self.strides = frozen(strides)
        self.block = block
        self.mask = (1 << (block - 1).bit_length()) - 1
        self.stride_of_tile = Constant(actions)
        self.active = np.zeros(rows.states * tilings, np.int32)
        self.slot = 0

    def observe(self, observation: Any) -> int:
        self.slot = self.slot + 1 if self.slot + 1 < self.rows.states else 0
        tilings, first = self.features, self.slot * self.features
        for tiling in range(tilings):
            tile = 0
            for axis in range(len(self.low)):
                scaled = (observation[axis] - self.low[axis]) * self.density[axis]
                position = int(min(scaled, self.last[axis])) if scaled > 0 else 0
                offset = tiling * (2 * axis + 1) % tilings  # the book's (1, 3, 5, ...)
                tile += (position + offset) // tilings * self.strides[axis]
            tile = tiling * self.block + (tile & self.mask)
            self.active[first + tiling] = tile * self.stride_of_tile
        return self.slot

    def feature(self, S: int, A: int, which: int) -> int:
        self.rows.check(S, A)
        return int(self.active[S * self.features + which]) + A

    def __getitem__(self, pair: tuple[int, int]) -> float:
        total = 0.0
        for which in range(self.features):
            total += self.weights[self.feature(pair[0], pair[1], which)]
        return float(total)

    def add(self, S: int, A: int, change: float) -> None:
        for which in range(self.features):
            self.weights[self.feature(S, A, which)] += change / self.features


def _strides(sizes: Offsets, room: int) -> tuple[Offsets, int]:
    """What a step along each axis adds to a tile's number, and how many numbers a tiling has."""
    tiles = math.prod(sizes.tolist())
    if tiles <= room:
        return np.cumprod([1, *sizes[:-1]]), tiles
    # Odd pseudo-random strides, taken modulo a power of two, are a hash.
    strides = [pow(0x9E3779B1, axis + 1, 2**31 - 1) | 1 for axis in range(len(sizes))]
    return np.array(strides), 1 << (max(room, 1).bit_length() - 1)
