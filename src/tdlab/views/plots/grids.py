"""What a gridworld adds to a board: terrain, wind, arrows and the path."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from tdlab.base.errors import counted
from tdlab.mdp.geometry import Grid
from tdlab.views.plots.boards import Board
from tdlab.views.plots.canvas import GREEN, GREY, INK, RED, key
from tdlab.views.subject import Subject

_TERRAIN = {"wall": "#3A3A3A", "cliff": "#8C6D5A", "hole": "#8C6D5A", "goal": GREEN}
_PATH = "#F5C342"
_LEAST_CELL = 5  # points; below this, marks would only blur the colours
# An arrow's outline, pointing right, from its tail at 0 to its tip at 1.
_ARROW = np.array([-0.065j, 0.58 - 0.065j, 0.58 - 0.25j, 1, 0.58 + 0.25j, 0.58 + 0.065j, 0.065j])


def draw_terrain(ax: Axes, board: Board, grid: Grid) -> list[Any]:
    """Gives the legend's entries."""
    kinds, cell, entries = np.array(grid.kinds), board.cell_points(ax), []
    for kind, colour in _TERRAIN.items():
        if (kinds == kind).any():
            layer = 2.5 if kind == "goal" else 0  # the path ends under the goal
            image = np.where(kinds == kind, 1, np.nan)
            board.paint(ax, image, cmap=ListedColormap(colour), zorder=layer)
            if cell < 2 * _LEAST_CELL or kind == "wall":
                entries.append(Patch(color=colour, label=kind))
            else:
                _letters(ax, kinds == kind, kind[0].upper(), min(0.6 * cell, 14), "white", 0)
    if cell >= 2 * _LEAST_CELL:
        _letters(ax, kinds == "start", "S", min(0.42 * cell, 10), INK, -0.28)
    if np.isin(kinds, ["open", "start"]).sum() > len(board.states):
        entries.append(Patch(facecolor="white", edgecolor=GREY, label="out of reach"))
    if grid.wind and cell >= 2 * _LEAST_CELL:
        strengths = [f"{'↓↑'[wind > 0]}{abs(wind)}" if wind else "" for wind in grid.wind]
        ax.set_xticks(range(len(strengths)), strengths)
        ax.set_xlabel("wind")
    return entries


def draw_arrows(ax: Axes, board: Board, subject: Subject, *, raised: bool) -> None:
    """One for each action that the policy favours. `raised` leaves room for a number."""
    grid, pairs = subject.grid, subject.pairs
    assert grid is not None
    if board.cell_points(ax) < _LEAST_CELL:
        return
    taken = np.flatnonzero(subject.taken & np.isin(pairs.state, board.states))
    alone = pairs.total(subject.taken)[pairs.state[taken], None] == 1
    # As complex numbers, points turn by multiplication.
    heading = np.array(grid.moves)[pairs.action[taken]] @ [[1j], [1]]
    centre = grid.cells[pairs.state[taken]] @ [[1j], [1]] - 0.1j * raised
    size = 0.75 if raised else 1.0
    shape = np.where(alone, 0.62 * (_ARROW - 0.5), 0.38 * _ARROW)
    points = centre + size * shape * heading / np.abs(heading)
    colours = np.where(subject.mistakes[taken], RED, INK).tolist()
    outlines = list(np.stack([points.real, points.imag], axis=-1))
    arrows = PolyCollection(outlines, facecolors=colours, linewidths=0, zorder=4, gid="arrows")
    ax.add_collection(arrows, autolim=False)


def draw_path(ax: Axes, board: Board, subject: Subject, *, raised: bool) -> list[Any]:
    """Gives the legend's entry."""
    states, ends = subject.path()
    if not states:
        return []
    assert subject.grid is not None and subject.model is not None
    row, column = subject.grid.cells[states].T
    width = float(np.clip(0.3 * board.cell_points(ax), 1, 11))
    style: dict[str, Any] = {"solid_capstyle": "round", "solid_joinstyle": "round", "zorder": 2}
    ax.plot(column, row - 0.1 * raised, color=_PATH, linewidth=width, gid="path", **style)
    greedy = subject.learned or np.isin(subject.policy.weights, (0, 1)).all()
    certain = greedy and (subject.model.probability == 1).all()
    length = counted(len(states) - 1, "step") if ends else "it loops"
    label = f"{'path' if certain else 'likeliest path'}: {length}"
    return [key(label, color=_PATH, linestyle="-", linewidth=5)]


def _letters(ax: Axes, where: Any, letter: str, size: float, colour: str, shift: float) -> None:
    style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "weight": "bold", "zorder": 5}
    for row, column in np.argwhere(where) + shift:
        ax.text(column, row, letter, size=size, color=colour, in_layout=False, **style)
