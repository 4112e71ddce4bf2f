"""Tile coding (Section 9.5.4): binary features for continuous observations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Offsets, frozen
from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.jit.vectors import as_floats
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels
from tdlab.parts.features import BinaryFeatures, Features, FeatureSet
from tdlab.parts.ranges import Bounds, Range, checked_bounds, finite_box

MOST_WEIGHTS = 2**24  # past this, tiles are hashed into it
MOST_DIMENSIONS = 128


@stored("Tiles")
@dataclass(frozen=True)
class Tiles(FeatureSet):
    """Tile coding: several grids over the observations, each offset from the others.

    Parameters
    ----------
    tilings : int, default 16
        The number of grids. One gives plain bins.
    bins : int or sequence of int, default None
        The tiles across each dimension's range. By default 8, and fewer past four dimensions.
    low, high : sequence of float or None, default None
        The range to cover. By default, and where an entry is None, it is the problem's own. An
        observation outside it falls in the tile at the edge.

    Examples
    --------
    >>> method = tdlab.Sarsa(tiles=tdlab.Tiles(tilings=8, bins=8))
    >>> run = tdlab.train("MountainCar-v0", method, steps=100, compiled=False)
    >>> run.policy.action_values([-0.5, 0.0]).shape
    (3,)
    """

    tilings: int = 16
    bins: int | Sequence[int] | None = None
    low: Bounds = None
    high: Bounds = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "tilings", whole_number("tilings", self.tilings, 1, 1024))
        if self.bins is not None:
            bins = [whole_number("bins", each, 1, 10**6) for each in np.ravel(self.bins).tolist()]
            object.__setattr__(self, "bins", bins[0] if len(bins) == 1 else tuple(bins))
        for side in "low", "high":
            object.__setattr__(self, side, checked_bounds(side, getattr(self, side)))

    def __str__(self) -> str:
        bins = "x".join(map(str, np.ravel(self.bins or [])))
        return f"{self.tilings} tilings" + (f" of {bins} bins" if bins else "")

    def covering(self, box: Box) -> Box:
        """The finite box that the tiles span."""
        dimensions = len(box.low)
        if dimensions > MOST_DIMENSIONS:
            raise Error(f"Tiles serve up to {MOST_DIMENSIONS} dimensions, not {dimensions:,}.")
        if isinstance(self.bins, tuple) and len(self.bins) != dimensions:
            raise Error(f"bins has {len(self.bins)} entries for {dimensions} dimensions.")
        return finite_box(box, self.low, self.high, "Tiles")

    def range_in(self, box: Any) -> Box:
        return self.covering(box)

    def for_box(self, box: Box, rows: int) -> Features:
        return TileFeatures(self.covering(box), self, rows)

    def for_table(self, states: Labels, used: Flags) -> Features:
        raise Error("Tiles are for continuous observations, and this problem's are discrete.")


class TileFeatures(BinaryFeatures, trusted=True):
    """One tile of each tiling is on."""

    def __init__(self, box: Box, tiles: Tiles, rows: int) -> None:
        tilings, dimensions = tiles.tilings, len(box.low)
        bins = np.broadcast_to(
            tiles.bins or np.clip(round(4096 ** (1 / dimensions)), 2, 8), dimensions
        )
        room = MOST_WEIGHTS // (tilings * len(box.actions))
        strides, block = _strides(bins + (tilings > 1), room)
        super().__init__(tilings * block, rows, tilings)
        self.range = Range(box)
        span = np.where(box.high > box.low, box.high - box.low, 1.0)
        self.density = tuple((bins * tilings / span).tolist())  # in offsets: 1/tilings of a tile
        self.last = tuple((bins * tilings - 1.0).tolist())
        self.strides = frozen(strides)
        self.block = block
        self.mask = (1 << (block - 1).bit_length()) - 1

    def encode(self, row: int, observation: Any) -> None:
        point, low, tilings = as_floats(observation), self.range.low, self.width
        self.range.count(point)
        for tiling in range(tilings):
            tile = 0
            for axis in range(len(low)):
                scaled = (point[axis] - low[axis]) * self.density[axis]
                position = int(min(scaled, self.last[axis])) if scaled > 0 else 0
                offset = tiling * (2 * axis + 1) % tilings  # the book's (1, 3, 5, ...)
                tile += (position + offset) // tilings * self.strides[axis]
            self.active[row * tilings + tiling] = tiling * self.block + (tile & self.mask)

    def warning(self) -> str | None:
        return self.range.warning()


def _strides(sizes: Offsets, room: int) -> tuple[Offsets, int]:
    """What a step along each axis adds to a tile's number, and how many numbers a tiling has."""
    tiles = math.prod(sizes.tolist())
    if tiles <= room:
        return np.cumprod([1, *sizes[:-1]]), tiles
    # Odd pseudo-random strides, taken modulo a power of two, are a hash.
    strides = [pow(0x9E3779B1, axis + 1, 2**31 - 1) | 1 for axis in range(len(sizes))]
    return np.array(strides), 1 << (max(room, 1).bit_length() - 1)
