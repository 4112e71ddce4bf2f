"""What a map adds to a board: terrain, wind, arrows and the path."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from tdlab.base.errors import counted
from tdlab.views.plots.boards import Board
from tdlab.views.plots.canvas import GREEN, GREY, INK, RED, key, text
from tdlab.views.subject import Subject

_TERRAIN = {"wall": "#3A3A3A", "cliff": "#8C6D5A", "hole": "#8C6D5A", "goal": GREEN}
_PATH = "#F5C342"
_LEAST_CELL = 5  # points; below this, marks would only blur the colours
# An arrow's outline, pointing right, from its tail at 0 to its tip at 1.
_ARROW = np.array([-0.065j, 0.58 - 0.065j, 0.58 - 0.25j, 1, 0.58 + 0.25j, 0.58 + 0.065j, 0.065j])


def draw_terrain(ax: Axes, board: Board) -> list[Any]:
    """Gives the legend's entries."""
    if board.fences:
        row, column = np.array(board.fences).T
        ax.vlines(column + 0.5, row - 0.5, row + 0.5, color=INK, linewidth=1.5, zorder=3)
    if (grid := board.grid) is None:
        return []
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
        below = zip(ax.get_xticks(), ax.get_xticklabels(), strict=True)
        ax.set_xticks(ax.get_xticks(), [f"{it.get_text()}\n{strengths[int(x)]}" for x, it in below])
        ax.set_xlabel("column, and the wind that blows in it")
    return entries


def draw_arrows(ax: Axes, board: Board, subject: Subject, *, raised: bool) -> list[Any]:
    """One for each move that the policy favours, and an initial for an action that is no move.

    `raised` leaves room for a number. Gives the legend's entries.
    """
    pairs, cell = subject.pairs, board.cell_points(ax)
    if cell < _LEAST_CELL:
        return []
    favoured = np.flatnonzero(subject.taken & np.isin(pairs.state, board.states))
    headings = np.array(board.moves) @ [1j, 1]
    taken = favoured[headings[pairs.action[favoured]] != 0]
    alone = pairs.total(subject.taken)[pairs.state[taken], None] == 1
    heading = headings[pairs.action[taken], None]
    centre = board.centres(pairs.state[taken])[:, None] - 0.1j * raised
    size = 0.75 if raised else 1.0
    shape = np.where(alone, 0.62 * (_ARROW - 0.5), 0.38 * _ARROW)
    points = centre + size * shape * heading / np.abs(heading)
    colours = np.where(subject.mistakes[taken], RED, INK).tolist()
    outlines = list(np.stack([points.real, points.imag], axis=-1))
    arrows = PolyCollection(outlines, facecolors=colours, linewidths=0, zorder=4, gid="arrows")
    ax.add_collection(arrows, autolim=False)
    entries = []
    for action in np.flatnonzero(headings == 0).tolist():
        name = text(subject.action_names()[action])
        chosen = board.image(pairs.total(subject.taken & (pairs.action == action))) > 0
        _letters(ax, chosen, name[0].upper(), 0.6 * cell, INK, 0)
        entries.append(key(name, marker=f"${name[0].upper()}$", color=INK, markersize=7, mew=0.3))
    return entries


def draw_path(ax: Axes, board: Board, subject: Subject, *, raised: bool) -> list[Any]:
    """Gives the legend's entry."""
    states, ends = subject.path() if board.grid else ([], False)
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
