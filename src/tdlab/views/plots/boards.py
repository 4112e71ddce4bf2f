"""A board: states laid out in rows and columns, and the ways to draw on one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from tdlab.base.arrays import Floats, Offsets
from tdlab.mdp.geometry import Grid
from tdlab.views.plots.canvas import GREY, INK, Canvas, axes_on, key, text

SHADES = ListedColormap(colormaps["Blues"](np.linspace(0.06, 0.56, 256)))  # light, for dark marks
_MOST_TICKS = 24


@dataclass(frozen=True)
class Board:
    states: Offsets  # in rising order
    row: Offsets  # of each of those states
    column: Offsets
    row_labels: Sequence[Any]
    column_labels: Sequence[Any]
    titles: tuple[str, str]  # of the rows, and of the columns
    downward: bool = False
    caption: str = ""  # for a slice, where the state's other parts are held
    grid: Grid | None = None
    moves: Sequence[tuple[int, int]] = ()  # [action] -> (rows down, columns right), on a map
    fences: Sequence[tuple[int, int]] = ()  # the cells with a fence on their right

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_labels), len(self.column_labels)

    def image(self, per_state: Any) -> Floats:
        image = np.full(self.shape, np.nan)
        image[self.row, self.column] = per_state[self.states]
        return image

    def centres(self, states: Any) -> Any:
        """The places of some of the board's states, as the complex numbers column + row·j."""
        at = np.searchsorted(self.states, states)
        return self.column[at] + 1j * self.row[at]

    def axes(
        self, canvas: Canvas, heading: str, *, cell_inches: float = 0.8, is_square: bool = True
    ) -> Axes:
        rows, columns = self.shape
        room = cell_inches / 0.8
        inches = min(cell_inches, 8.4 * room / columns, max(5 * room / rows, min(0.26, 8 / rows)))
        size = max(columns * inches + 1.9, 5.6), max(rows * inches + 1.6, 2.4)
        ax = axes_on(
            canvas,
            size if is_square else (7.6, np.clip(1.8 + 0.28 * rows, 3, 13 if self.downward else 5)),
        )
        ax.set_title(heading, loc="left", fontsize="medium", wrap=True)
        ax.set(xlim=(-0.5, columns - 0.5), ylim=(-0.5, rows - 0.5))
        ax.set(
            ylabel=self.titles[0], xlabel=self.titles[1], aspect="equal" if is_square else "auto"
        )
        ax.yaxis.set_inverted(self.downward)
        width, height = self._cell_sides(ax)
        if is_square:
            width = height = min(width, height)
        _name_cells(ax.yaxis, self.row_labels, height)
        spacing = _name_cells(ax.xaxis, self.column_labels, width)
        if max(len(it.get_text()) for it in ax.get_xticklabels()) * 5 > spacing:
            ax.tick_params(axis="x", labelrotation=90)
        ax.tick_params(length=0, labelsize="small")
        ax.spines[:].set_color(GREY)
        return ax

    def cell_points(self, ax: Axes) -> float:
        """Roughly a cell's side, once the layout has made room for the keys."""
        return min(self._cell_sides(ax))

    def _cell_sides(self, ax: Axes) -> tuple[float, float]:
        box, points = ax.get_position(original=True), 72 / ax.figure.dpi
        box = box.transformed(ax.figure.transSubfigure)
        return points * box.width / self.shape[1], points * box.height / self.shape[0]

    def paint(self, ax: Axes, image: Any, **colouring: Any) -> Any:
        """Fill the cells."""
        rows, columns = self.shape
        left_right_bottom_top = (-0.5, columns - 0.5, -0.5, rows - 0.5)
        how: dict[str, Any] = {"origin": "lower", "interpolation": "nearest"} | colouring
        how["aspect"] = ax.get_aspect()
        painted = ax.imshow(image, extent=left_right_bottom_top, **how)
        ax.yaxis.set_inverted(self.downward)
        return painted

    def rule(self, ax: Axes, colour: str = "white") -> None:
        rows, columns = self.shape
        if self.cell_points(ax) >= 6:
            style: dict[str, Any] = {"color": colour, "linewidth": 0.7, "zorder": 1}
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
                self.colour_bar(ax, painted, worth)
        for infinity, colour, sign in (-np.inf, "#C9C2B8", "−"), (np.inf, "#F0E442", "+"):
            if (image == infinity).any():
                self.paint(ax, np.where(image == infinity, 1, np.nan), cmap=ListedColormap(colour))
                entries.append(Patch(color=colour, label=f"{worth} {sign}∞"))
        self.rule(ax)
        return entries

    def colour_bar(self, ax: Axes, painted: Any, name: str) -> None:
        """An arrow at one end shows that some values lie beyond the scale."""
        rows, columns = self.shape if ax.get_aspect() == 1 else (8, 8)
        side = max(rows, columns, 8)
        tall = max(1.0, 0.2 * side / rows)
        place = 1 + 0.025 * side / columns, (1 - tall) / 2, 0.03 * side / columns, tall
        values, (low, high) = np.ma.masked_invalid(painted.get_array()), painted.get_clim()
        extend = "min" if values.min() < low else "max" if values.max() > high else "neither"
        bar = ax.figure.colorbar(painted, cax=ax.inset_axes(place), label=name, extend=extend)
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
        corners = 0.465 * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
        squares = np.stack([self.column, self.row], axis=1)[marked, None] + corners
        width = min(1.6, self.cell_points(ax) / 16)
        frames = PolyCollection(list(squares), facecolor="none", edgecolor=colour, linewidth=width)
        ax.add_collection(frames, autolim=False).set(zorder=3, gid="mistakes")
        label = f"not optimal ({marked.sum():,} of {len(marked):,})"
        return [key(label, marker="s", markersize=9, color=colour, fillstyle="none")]


def short_numbers(values: Floats) -> list[str]:
    """Three digits of a large value, but not of a rare one, and as many decimals in the others."""
    finite = values[np.isfinite(values)]
    largest, form = np.abs(finite).max(initial=0), ".2g"
    if 1e-2 <= largest < 1e5:
        largest = max(np.quantile(np.abs(finite), 0.9, method="higher"), largest / 10)
        whole = (np.abs(finite - finite.round()) < 1e-6 * largest).all()
        form = f"z.{0 if whole else max(0, min(2 - int(np.floor(np.log10(largest))), 3))}f"
    words = (format(value, form) if value else "0" for value in values.tolist())
    return [word.replace("-", "−").replace("inf", "∞").replace("nan", "") for word in words]


def _name_cells(axis: Axis, labels: Sequence[Any], cell: float) -> float:
    """Label as many rows or columns as there is room for. Gives the points between labels."""
    named = [at for at, label in enumerate(labels) if label != ""]
    pitch = cell * len(labels) / len(named)
    is_numbered = all(str(labels[at]).lstrip("-").isdigit() for at in named)
    every = _round_up(
        max(len(named) / _MOST_TICKS * is_numbered, 11 / pitch, 13 / pitch * is_numbered)
    )
    axis.set_ticks(named[::every], [text(labels[at], 24) for at in named[::every]])
    return pitch * every


def _round_up(step: float) -> int:
    """The least of 1, 2, 5, 10, 20, ... that reaches `step`."""
    rounds: list[int] = [digit * 10**power for power in range(9) for digit in (1, 2, 5)]
    return next(each for each in rounds if each >= step)
