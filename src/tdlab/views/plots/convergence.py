"""How quickly a solver converged."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.planning.solution import Evaluation
from tdlab.views.plots.canvas import Canvas, axes_on, title
from tdlab.views.plots.overlays import Overlay
from tdlab.views.subject import Subject


def plot_convergence(
    result: Evaluation,
    ax: Canvas = None,
    *,
    against: Literal["iteration", "seconds"] = "iteration",
    label: str | None = None,
    **style: Any,
) -> Axes:
    """Draw each iteration's Bellman residual on a logarithmic scale.

    Call it again on the same axes to compare methods.

    Parameters
    ----------
    result : Solution or Evaluation
        From `solve` or `evaluate` with ``history=True``.
    ax : Axes or Figure, default None
        Where to draw. By default, a new pyplot figure.
    against : {"iteration", "seconds"}, default "iteration"
    label : str, default None
        The line's name in the legend.
    **style
        Properties of the line, such as `color` and `linestyle`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> best = tdlab.solve("gambler", method="value-iteration", history=True)
    >>> tdlab.plot_convergence(best, Figure(), label="value iteration").get_yscale()
    'log'
    """
    if not isinstance(result, Evaluation) or not result.history:
        raise Error("plot_convergence draws what solve or evaluate returns with history=True.")
    in_seconds = checks.one_of("against", against, ("iteration", "seconds")) == "seconds"
    residuals, seconds = np.array([(it.residual, it.seconds) for it in result.history]).T
    where = seconds if in_seconds else np.arange(1, len(residuals) + 1)
    overlay = Overlay(axes_on(ax), against)
    axes = overlay.ax
    axes.set_yscale("log")
    drawn = np.where((residuals > 0) & np.isfinite(residuals), residuals, np.nan)
    line = overlay.line(where, drawn, label, style)
    if (exact := residuals == 0).any():  # a logarithmic scale has no place for it
        floor: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        axes.plot(where[exact], np.zeros(exact.sum()), "v", color=line.get_color(), **floor)
        overlay.explain("residual 0", marker="v")
    if not in_seconds:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    overlay.finish(title(Subject(result).title), "Bellman residual")
    return axes
