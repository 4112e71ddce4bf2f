"""The blocking and shortcut mazes, the book's Examples 8.2 and 8.3.

Each has the same states before and after its change, so that a run can go on from one to the other.
"""

from dataclasses import replace

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import frozen
from tdlab.mdp.model import Model
from tdlab.problems.grids import gridworld

_BOTH_GAPS = """
    ........G
    .........
    .........
    .#######.
    .........
    ...S.....
"""
_LEFT, _RIGHT = (3, 0), (3, 8)


def blocking_maze(changed: bool = False) -> Model:
    """The short way, on the right, is open at first. Once `changed`, only the long way is."""
    return _with_gap_closed(_RIGHT if checks.flag("changed", changed) else _LEFT)


def shortcut_maze(changed: bool = False) -> Model:
    """Only the long way, on the left, is open at first. Once `changed`, the short way is too."""
    return _open_maze() if checks.flag("changed", changed) else _with_gap_closed(_RIGHT)


def _open_maze() -> Model:
    return gridworld(_BOTH_GAPS, gamma=0.95)


def _with_gap_closed(gap: tuple[int, int]) -> Model:
    """The gap stays a state. No move enters it, but an agent that is caught there can leave."""
    maze = _open_maze()
    assert maze.grid is not None
    enters = maze.next_state == maze.states.index(gap)
    next_state = np.where(enters, maze.pairs.state[maze.outcome_pair], maze.next_state)
    kinds = [list(row) for row in maze.grid.kinds]
    kinds[gap[0]][gap[1]] = "wall"
    grid = replace(maze.grid, kinds=tuple(map(tuple, kinds)))
    return replace(maze, next_state=frozen(next_state.astype(maze.next_state.dtype)), grid=grid)
