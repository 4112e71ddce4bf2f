"""Where a problem's states lie, for pictures. Nothing here affects the dynamics."""

from dataclasses import dataclass
from typing import Literal

from tdlab.base.arrays import Indices
from tdlab.base.stored import stored

CellKind = Literal["open", "wall", "start", "goal", "hole", "cliff"]


@stored("Grid")
@dataclass(frozen=True, eq=False)
class Grid:
    """A rectangle of cells. A chain, such as a random walk, is a grid of one row."""

    kinds: tuple[tuple[CellKind, ...], ...]  # [row][column]
    cells: Indices  # [state] -> (row, column)
    moves: tuple[tuple[int, int], ...]  # [action] -> (rows down, columns right)
    wind: tuple[int, ...] = ()  # [column] -> rows upward; empty if there is none

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.kinds), len(self.kinds[0])
