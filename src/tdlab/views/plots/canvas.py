"""What all pictures share: axes, colours, and labels that stay text."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.mdp.labels import as_text
from tdlab.views.terminal import printable

Canvas = Axes | Figure | None

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PALETTE = BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9", "#222222"
# Paul Tol's light palette is as safe, and carries dark letters.
_FILLS = "#77AADD", "#EEDD88", "#EE8866", "#44BB99", "#FFAABB", "#99DDFF", "#AAAA00"
INK, GREY, PALE = "#222222", "#777777", "#E6E6E6"
CHART_SIZE = 7.6, 4.4
_MOST_KEYS = 12


def axes_on(canvas: Canvas, size: tuple[float, float] = CHART_SIZE) -> Axes:
    """The axes given, or new ones that fill a figure."""
    return canvas if isinstance(canvas, Axes) else new_axes(figure_on(canvas, size), 1, 1, 1)


def figure_on(canvas: Figure | None, size: tuple[float, float]) -> Figure:
    """The figure given, or a new one of pyplot's, at this size in inches."""
    if canvas is None:
        from matplotlib import pyplot

        canvas = pyplot.figure()
    if not isinstance(canvas, Figure):
        raise Error(f"ax must be Matplotlib axes or an empty figure, not {canvas!r:.80}.")
    canvas.set_size_inches(size)
    canvas.set_layout_engine("constrained")
    return canvas


def new_axes(figure: Figure, rows: int, columns: int, index: int) -> Axes:
    ax = figure.add_subplot(rows, columns, index)
    ax.set_prop_cycle(color=PALETTE)
    return ax


def text(label: object, longest: int = 48) -> str:
    """A user's label on one short line, in which Matplotlib will find no mathematics."""
    line = printable(as_text(label)).replace("\n", " ")
    line = line if len(line) <= longest else f"{line[: longest - 1]}…"
    return line.replace("$", r"\$")


def wrapped(label: str, width: int = 30) -> str:
    """A label on as many lines as it needs, since its end may be what tells it from another."""
    return textwrap.fill(text(label, 400), width, break_long_words=False, break_on_hyphens=False)


def title(*lines: str) -> str:
    return "\n".join(wrapped(line, 72) for line in lines if line)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def chart(ax: Axes, heading: str, x: str, y: str) -> None:
    """The plain look of a picture with two scales."""
    ax.set_title(heading, loc="left", fontsize="medium", wrap=True)
    ax.set(xlabel=x, ylabel=y, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=PALE, linewidth=0.6)


def colours(count: int, *, ordered: bool = False) -> Sequence[Any]:
    """Distinct colours; from dark to light if there are many, or several that have an order."""
    if count <= (4 if ordered else len(PALETTE)):
        return PALETTE[:count]
    return [colormaps["viridis"](0.9 * at / (count - 1)) for at in range(count)]


def action_colours(names: Sequence[Any], image: Floats) -> tuple[dict[str, Any], list[Any]]:
    """How to paint an image of actions, and its legend. One past the last stands for a tie."""
    used = np.unique(image[image < len(names)]).astype(int).tolist()
    fills = np.tile(to_rgba_array(PALE), (len(names) + 1, 1))
    signed = isinstance(names[0], int) and names[0] < 0
    if len(used) <= len(_FILLS) and not signed:
        order = used if len(names) <= len(_FILLS) else list(range(len(used)))
        fills[used] = to_rgba_array(_FILLS)[order]
    else:
        scale = colormaps["PuOr_r" if signed else "viridis"]
        fills[used] = 0.55 * scale(np.array(used) / max(len(names) - 1, 1)) + 0.45  # lightened
    listed = used[:: math.ceil(len(used) / _MOST_KEYS) or 1]
    entries = [Patch(color=tuple(fills[at]), label=text(names[at], 24)) for at in listed]
    entries += [Patch(color=PALE, label="several")] if (image == len(names)).any() else []
    return {"cmap": ListedColormap(fills), "vmin": -0.5, "vmax": len(names) + 0.5}, entries


def key(label: str, **style: Any) -> Line2D:
    """A legend's entry for a marker or a line."""
    style.setdefault("linestyle", "none")
    return Line2D([], [], label=label, **style)


def legend(ax: Axes, entries: Sequence[Any], heading: str | None = None) -> None:
    """To the right of the axes, where it hides nothing, if the figure's layout makes room there."""
    if not entries:
        return
    look: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "alignment": "left"}
    figure = ax.get_figure(root=True)
    if figure is not None and figure.get_layout_engine() is not None:
        look |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    ax.legend(entries, [it.get_label() for it in entries], title=heading, **look)


def legend_below(ax: Axes, entries: Sequence[Any]) -> None:
    """Under the ticks and their title, since a colour bar has the right-hand side."""
    if entries:
        is_two_lines = any("\n" in tick.get_text() for tick in ax.get_xticklabels())
        drop = 14 + 16 * bool(ax.get_xlabel()) + 11 * is_two_lines
        if ax.get_xticklabels()[0].get_rotation():
            drop += 5 * max(len(it.get_text()) for it in ax.get_xticklabels())
        under = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-drop, units="points")
        how: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "frameon": False}
        how |= {"bbox_transform": under, "ncols": 5, "fontsize": "small", "columnspacing": 1.2}
        ax.legend(entries, [it.get_label() for it in entries], **how)


def say_instead(ax: Axes, message: str) -> None:
    ax.text(0.5, 0.5, message, color=GREY, ha="center", va="center", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
