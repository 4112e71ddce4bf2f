"""The right picture for a result."""

import inspect
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from tdlab.base.display import Displayable
from tdlab.base.errors import Error
from tdlab.studies.study import Study
from tdlab.views.plots.canvas import Canvas
from tdlab.views.plots.continuous import box_of
from tdlab.views.plots.convergence import plot_convergence
from tdlab.views.plots.curves import plot_curves
from tdlab.views.plots.layouts import board_of
from tdlab.views.plots.policies import plot_policy
from tdlab.views.plots.scores import plot_sensitivity
from tdlab.views.plots.studies import swept_numbers
from tdlab.views.plots.values import plot_values
from tdlab.views.subject import Subject


def plot(result: Displayable, ax: Canvas = None, **options: Any) -> Axes:
    """Draw the picture that best suits a result. ``result.plot()`` does the same.

    That is the policy if the states form a board, and otherwise the values. A study gives its
    learning curves, or its sensitivity to a parameter that takes four numbers or more. A solution
    with ``history=True`` gives its convergence.

    Parameters
    ----------
    result : Solution, Evaluation, Run, Fit or Study
    ax : Axes or Figure, default None
        Matplotlib axes, or an empty figure, which is then sized to suit. By default, a new pyplot
        figure.
    **options
        Passed to the function that draws the picture, such as `dimensions` for `plot_values`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> tdlab.plot(tdlab.solve("windy"), Figure()).figure.savefig("windy.png")
    """
    draw = _chosen(result, is_sliced=bool(options.keys() & {"dimensions", "at"}))
    try:
        inspect.signature(draw).bind(result, ax, **options)
    except TypeError as mismatch:
        raise Error(f"This result is drawn by {draw.__name__}, which {mismatch}.") from None
    return draw(result, ax, **options)


def _chosen(result: Any, *, is_sliced: bool) -> Callable[..., Axes]:
    if isinstance(result, Study):
        counts = [max(map(len, swept_numbers(it).values()), default=0) for it in result.groups]
        return plot_sensitivity if min(counts) > 3 else plot_curves
    subject = Subject(result)
    if getattr(result, "history", None) and not is_sliced:
        return plot_convergence
    if result.values is None:
        return plot_values if is_sliced or len(box_of(subject).low) <= 2 else plot_curves
    chooses = not subject.predicts and len(subject.pairs.actions) > 1
    is_unscored = subject.learned and subject.model is None and not subject.predicts
    if is_unscored and not is_sliced and len(subject.pairs.states.columns) > 2:
        return plot_curves
    return plot_policy if chooses and (is_sliced or board_of(subject)) else plot_values
