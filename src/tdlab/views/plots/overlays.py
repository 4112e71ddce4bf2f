"""Adds lines to axes that may have some already, as Matplotlib's own functions do."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.views.plots.canvas import GREY, chart, legend, wrapped

OFF_SCALE = " (the worst are off the scale)"
REFERENCE = "reference"  # the gid of a line that is no curve, and so comes last in the legend
_X_QUANTITIES = "episode", "step", "iteration", "seconds"


def x_quantity(ax: Axes) -> str | None:
    """What an earlier call drew along the x axis of these axes."""
    word = ax.get_xlabel().partition(" ")[0]
    return word if ax.has_data() and word in _X_QUANTITIES else None


class Overlay:
    """One call's drawing. Colours go on in the axes' cycle, and limits and legend only grow."""

    def __init__(self, ax: Axes, across: str) -> None:
        if x_quantity(ax) not in (None, across):
            raise Error(
                f"These axes run by {x_quantity(ax)}, and this curve by {across}. Use other axes."
            )
        self.ax, self.across = ax, across
        self.is_first = not ax.has_data()
        self.earlier_limits = () if self.is_first else ax.get_ylim()

    def line(self, x: Any, y: Floats, label: str | None, style: dict[str, Any]) -> Line2D:
        look: dict[str, Any] = {
            "linewidth": 1.3,
            "markersize": 4,
            "marker": "o" if len(x) <= 25 else "",
        }
        look |= normalize_kwargs(style, Line2D)
        if unknown := [name for name in look if not hasattr(Line2D, f"set_{name}")]:
            raise Error(f"{unknown[0]} is neither an option of this plot nor a property of a line.")
        (line,) = self.ax.plot(x, y, label=label and wrapped(label), **look)
        return line

    def band(self, line: Line2D, low: Floats, high: Floats) -> None:
        self.ax.fill_between(line.get_xdata(), low, high, color=line.get_color(), alpha=0.2, lw=0)

    def has_label(self, label: str) -> bool:
        return label in self.ax.get_legend_handles_labels()[1]

    def explain(self, label: str, **style: Any) -> None:
        """Give a kind of mark one entry in the legend, however many curves use it."""
        if not self.has_label(label):
            self.ax.plot([], [], label=label, color=GREY, linestyle="none", gid=REFERENCE, **style)

    def limit(self, low: float, high: float) -> None:
        """Show this range as well as the earlier one, unless the user has fixed the limits."""
        if self.ax.get_autoscaley_on() and low < high:
            ends = np.array([low, high, *self.earlier_limits])
            self.ax.set_ylim(ends.min(), ends.max(), auto=None)

    def finish(self, title: str, up: str, note: str = "", heading: str | None = None) -> None:
        """Label the axes. A title or label keeps only what holds for all that is drawn."""
        ax = self.ax
        if not self.is_first:
            title = _common_part(ax.get_title("left"), title)
            both = ax.get_ylabel(), up
            names = dict.fromkeys(it.removesuffix(OFF_SCALE) for it in both if it)
            up = "; ".join(names) + OFF_SCALE * any(it.endswith(OFF_SCALE) for it in both)
            note = note if ax.get_xlabel() == self.across + note else ""
        chart(ax, "" if ax.get_title() else title, self.across + note, up)
        entries = ax.get_legend_handles_labels()[0]
        legend(ax, sorted(entries, key=lambda it: it.get_gid() == REFERENCE), heading)


def _common_part(earlier: str, title: str) -> str:
    """Of two titles like "cliff: sarsa after 500 steps", the problem's name."""
    name = title.partition(":")[0]
    return title if earlier == title else name if earlier.partition(":")[0] == name else ""
