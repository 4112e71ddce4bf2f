"""Boards: states laid out in cells, as a grid's are, or blackjack's, or any with two columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from tdlab.base.arrays import Floats, Offsets
from tdlab.mdp.geometry import Grid
from tdlab.mdp.labels import Labels
from tdlab.views.plots.canvas import GREY, INK, Canvas, axes_on, key, text
from tdlab.views.subject import Subject

BLACKJACK = "player", "dealer", "usable_ace"
SHADES = ListedColormap(colormaps["Blues"](np.linspace(0.06, 0.56, 256)))  # light, for dark marks
_MOST_TICKS, _LONGEST_SIDE = 24, 500


@dataclass(frozen=True)
class Board:
    states: Offsets
    row: Offsets  # of each of those states
    column: Offsets
    row_labels: Sequence[Any]
    column_labels: Sequence[Any]
    titles: tuple[str, str]  # of the rows, and of the columns
    downward: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_labels), len(self.column_labels)

    def image(self, per_state: Any) -> Floats:
        image = np.full(self.shape, np.nan)
        image[self.row, self.column] = per_state[self.states]
        return image

    def axes(self, canvas: Canvas, title: str) -> Axes:
        rows, columns = self.shape
        inches = min(0.8, 8.4 / columns, max(5.0 / rows, min(0.26, 8.0 / rows)))
        ax = axes_on(canvas, (max(columns * inches + 1.9, 5.6), max(rows * inches + 1.6, 2.4)))
        ax.set_title(title, loc="left", fontsize="medium")
        ax.set(xlim=(-0.5, columns - 0.5), ylim=(-0.5, rows - 0.5), aspect="equal")
        ax.set(ylabel=self.titles[0], xlabel=self.titles[1])
        ax.yaxis.set_inverted(self.downward)
        cell = self.cell_points(ax)
        for axis, labels in (ax.yaxis, self.row_labels), (ax.xaxis, self.column_labels):
            every = _round_up(max(len(labels) / _MOST_TICKS, 13 / cell))
            axis.set_ticks(range(0, len(labels), every), [text(it, 16) for it in labels[::every]])
        if max(len(it.get_text()) for it in ax.get_xticklabels()) * 5 > cell * every:
            ax.tick_params(axis="x", labelrotation=90)
        ax.tick_params(length=0, labelsize="small")
        ax.spines[:].set_color(GREY)
        return ax

    def cell_points(self, ax: Axes) -> float:
        """Roughly a cell's side, once the layout has made room for the keys."""
        box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
        return min(box.height / self.shape[0], box.width / self.shape[1]) * 72 / ax.figure.dpi

    def paint(self, ax: Axes, image: Any, **colouring: Any) -> Any:
        """Fill the cells."""
        rows, columns = self.shape
        left_right_bottom_top = (-0.5, columns - 0.5, -0.5, rows - 0.5)
        how: dict[str, Any] = {"origin": "lower", "interpolation": "nearest"} | colouring
        painted = ax.imshow(image, extent=left_right_bottom_top, **how)
        ax.yaxis.set_inverted(self.downward)
        return painted

    def rule(self, ax: Axes) -> None:
        rows, columns = self.shape
        if self.cell_points(ax) >= 6:
            style: dict[str, Any] = {"color": "white", "linewidth": 0.7, "zorder": 1}
            ax.hlines(np.arange(1, rows) - 0.5, -0.5, columns - 0.5, **style)
            ax.vlines(np.arange(1, columns) - 0.5, -0.5, rows - 0.5, **style)

    def shade(self, ax: Axes, values: Floats, worth: str, *, numbered: bool) -> list[Any]:
        """Colour cells by value, with a scale unless `numbered`. Gives the legend's entries."""
        image, entries = self.image(values), []
        if np.isfinite(image).any():
            painted = self.paint(ax, np.ma.masked_invalid(image), cmap=SHADES)
            if numbered:
                entries.append(Patch(color=SHADES(0.6), label=worth))
            else:
                self._scale(ax, painted, worth)
        for infinity, colour, sign in (-np.inf, "#C9C2B8", "−"), (np.inf, "#F0E442", "+"):
            if (image == infinity).any():
                self.paint(ax, np.where(image == infinity, 1, np.nan), cmap=ListedColormap(colour))
                entries.append(Patch(color=colour, label=f"{worth} {sign}∞"))
        self.rule(ax)
        return entries

    def _scale(self, ax: Axes, painted: Any, worth: str) -> None:
        rows, columns = self.shape
        side = max(rows, columns, 8)
        tall = max(1.0, 0.2 * side / rows)
        place = 1 + 0.025 * side / columns, (1 - tall) / 2, 0.03 * side / columns, tall
        bar = ax.figure.colorbar(painted, cax=ax.inset_axes(place), label=worth)
        bar.ax.tick_params(labelsize="small")

    def write(self, ax: Axes, words: Iterable[str], below: float = 0.0, **style: Any) -> bool:
        """Put a word in each state's cell, if they all fit, and say whether they did."""
        cell = self.cell_points(ax)
        if cell < (26 if below else 8):
            return False
        words = list(words)
        size = min(1.35 * cell / max(map(len, words), default=1), cell * 0.62, 8 if below else 10)
        if size < 5:
            return False
        style |= {"ha": "center", "va": "center_baseline", "color": INK, "in_layout": False}
        for x, y, word in zip(self.column, self.row + below, words, strict=True):
            ax.text(x, y, word, fontsize=size, **style)
        return True

    def frame(self, ax: Axes, mistaken: Any, colour: str) -> list[Any]:
        """Frame the cells whose action is not optimal. Gives the legend's entry."""
        marked = mistaken[self.states]
        if not marked.any():
            return []
        corners = 0.43 * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
        squares = np.stack([self.column, self.row], axis=1)[marked, None] + corners
        width = min(1.6, self.cell_points(ax) / 16)
        frames = PolyCollection(list(squares), facecolor="none", edgecolor=colour, linewidth=width)
        ax.add_collection(frames, autolim=False).set(zorder=3, gid="mistakes")
        label = f"not optimal ({marked.sum():,} of {len(marked):,})"
        return [key(label, marker="s", markersize=9, color=colour, fillstyle="none")]


def board_of(subject: Subject) -> Board | None:
    """Where the states lie, if they form a board."""
    states, labels, grid = np.flatnonzero(subject.shown), subject.pairs.states, subject.grid
    if grid is not None:
        return _gridworld(grid, states)
    return (_blackjack if labels.columns == BLACKJACK else _two_columns)(labels, states)


def _gridworld(grid: Grid, states: Offsets) -> Board | None:
    if len(grid.moves) < 2:
        return None  # a chain reads better as a line
    states = states[np.isin(np.array(grid.kinds)[*grid.cells[states].T], ["open", "start"])]
    rows, columns = map(range, grid.shape)
    row, column = grid.cells[states].T.astype(np.int64)
    return Board(states, row, column, rows, columns, ("", ""), downward=True)


def _two_columns(labels: Labels, states: Offsets) -> Board | None:
    names = [] if isinstance(labels.names, range) else [labels[it] for it in states.tolist()]
    if not names or not all(isinstance(name, tuple) and len(name) == 2 for name in names):
        return None
    (rows, row), (columns, column) = map(_positions, zip(*names, strict=True))
    mostly_empty = len(rows) * len(columns) > 5 * len(states)
    if mostly_empty or max(len(rows), len(columns)) > _LONGEST_SIDE:
        return None
    first, second = map(text, labels.columns) if len(labels.columns) == 2 else ("first", "second")
    return Board(states, row, column, rows, columns, (first, second), downward=first == "row")


def _blackjack(labels: Labels, states: Offsets) -> Board | None:
    """The player's sum by the dealer's card, without a usable ace and then with one."""
    hands = {state: labels[state] for state in states.tolist()}
    hands = {k: it for k, it in hands.items() if it[1] in range(1, 11) and it[2] in (0, 1)}
    if not hands:
        return None
    sums, dealer, ace = zip(*hands.values(), strict=True)
    (rows, row), cards = _positions(sums), ["A", *range(2, 11)]
    column = np.array(dealer, np.int64) - 1 + 11 * np.array(ace, np.int64)
    titles = "player's sum", "dealer's card: no usable ace (left), usable ace (right)"
    return Board(np.array(list(hands)), row, column, rows, [*cards, "", *cards], titles)


def _positions(parts: Sequence[Any]) -> tuple[list[Any], Offsets]:
    """The distinct parts, numbers in order and others as they come, and each one's place."""
    distinct = list(dict.fromkeys(parts))
    if all(isinstance(part, Real) for part in distinct):
        distinct.sort()
    place = {part: at for at, part in enumerate(distinct)}
    return distinct, np.array([place[part] for part in parts])


def _round_up(step: float) -> int:
    """The least of 1, 2, 5, 10, 20, ... that reaches `step`."""
    rounds: list[int] = [digit * 10**power for power in range(9) for digit in (1, 2, 5)]
    return next(each for each in rounds if each >= step)
