"""The right picture for a result."""

from typing import Any

from matplotlib.axes import Axes

from tdlab.studies.study import Study
from tdlab.views.plots.boards import board_of
from tdlab.views.plots.canvas import Canvas
from tdlab.views.plots.curves import plot_curves
from tdlab.views.plots.policies import plot_policy
from tdlab.views.plots.scores import plot_sensitivity
from tdlab.views.plots.studies import swept_numbers
from tdlab.views.plots.tiles import box_of
from tdlab.views.plots.values import plot_values
from tdlab.views.subject import Subject


def plot(result: Any, ax: Canvas = None) -> Axes:
    """The most telling picture of what `solve`, `evaluate`, `train`, `fit` or `compare` returned.

    `ax` is Matplotlib axes, or an empty figure, which is then sized to suit. By default a new one.
    """
    if isinstance(result, Study):
        is_sweep = any(len(values) > 3 for values in swept_numbers(result).values())
        return plot_sensitivity(result, ax) if is_sweep else plot_curves(result, ax)
    subject = Subject(result)
    if result.values is None:
        return plot_values(result, ax) if len(box_of(subject).low) <= 2 else plot_curves(result, ax)
    chooses = not subject.predicts and len(subject.pairs.actions) > 1
    return plot_policy(result, ax) if chooses and board_of(subject) else plot_values(result, ax)
