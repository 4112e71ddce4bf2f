"""Values as a surface over two dimensions of the state, as the book draws blackjack's."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.mdp.estimates import Estimates
from tdlab.views.plots.boards import SHADES, Board
from tdlab.views.plots.canvas import INK, Canvas, figure_on, text, title
from tdlab.views.plots.continuous import Sampled
from tdlab.views.plots.layouts import board_of
from tdlab.views.plots.slices import Dimensions, Held, Slice
from tdlab.views.subject import Subject
from tdlab.views.words import BLACKJACK_COLUMNS

_SIZE = 6.0, 4.8  # inches, of one surface
_TICK_LETTERS = 24  # that fit along one side


def plot_surface(
    result: Estimates, ax: Canvas = None, *, dimensions: Dimensions = None, at: Held = None
) -> Axes:
    """Draw the values as a surface in three dimensions.

    Blackjack gets the book's two surfaces, without a usable ace and with one, unless `at` chooses.

    Parameters
    ----------
    result : Solution, Evaluation, Run or Fit
        Its states must be a grid's, or have two parts or more.
    ax : Axes or Figure, default None
        Axes made with ``projection="3d"``, or an empty figure. By default, a new pyplot figure.
    dimensions, at : default None
        As in `plot_values`.

    Returns
    -------
    Axes
        The first surface's axes.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = tdlab.plot_surface(tdlab.solve("blackjack"), Figure())
    >>> [it.get_title() for it in ax.figure.axes]
    ['No usable ace', 'Usable ace']
    """
    subject, wanted = Subject(result), Slice(dimensions, at)
    if result.values is None:
        return _of_continuous_states(subject, ax, wanted)
    if subject.pairs.states.columns == BLACKJACK_COLUMNS and not wanted:
        return _of_blackjack(subject, ax)
    board = board_of(subject, wanted)
    if board is None or board.fences or min(board.shape) < 2:
        raise Error(
            "A surface needs states with two parts, or dimensions= to choose two. Use plot_values."
        )
    (axes,) = _axes(ax, 1)
    axes.set_title(title(subject.title, board.caption), fontsize="medium")
    _of_board(axes, subject, board)
    return axes


def _of_continuous_states(subject: Subject, canvas: Canvas, wanted: Slice) -> Axes:
    sampled = Sampled(subject, wanted, samples=40)
    if len(sampled.shown) < 2:
        raise Error("A surface needs states with two dimensions. Use plot_values.")
    (ax,) = _axes(canvas, 1)
    ax.set_title(sampled.title, fontsize="medium")
    across, up = (sampled.names[axis] for axis in sampled.shown)
    _draw(ax, sampled.ticks, sampled.values, (across, up, subject.worth))
    return ax


def _of_blackjack(subject: Subject, canvas: Canvas) -> Axes:
    if isinstance(canvas, Axes):
        raise Error(
            'Blackjack has two surfaces. Give a figure, or choose with at={"usable_ace": 1}.'
        )
    both: list[Any] = _axes(canvas, 2)
    for ace, (ax, name) in enumerate(zip(both, ("No usable ace", "Usable ace"), strict=True)):
        board = board_of(subject, Slice(("dealer", "player"), {"usable_ace": ace}))
        assert board is not None
        _of_board(ax, subject, board)
        ax.set_xticks(ax.get_xticks(), ["A" if it == 1 else it for it in board.column_labels])
        ax.set(title=name, xlabel="dealer's card", ylabel="player's sum", zlim=(-1, 1))
        ax.set_zticks([-1, 0, 1])
    both[0].figure.suptitle(title(subject.title), fontsize="medium")
    first: Axes = both[0]
    return first


def _of_board(ax: Any, subject: Subject, board: Board) -> None:
    rows, columns = board.shape
    up, across = (
        name or default for name, default in zip(board.titles, ("row", "column"), strict=True)
    )
    values = board.image(subject.result.values)
    _draw(ax, [np.arange(columns), np.arange(rows)], values, (across, up, subject.worth))
    for axis, labels in (ax.xaxis, board.column_labels), (ax.yaxis, board.row_labels):
        longest = max(len(text(it, 12)) for it in labels)
        every = math.ceil(len(labels) / np.clip(_TICK_LETTERS // longest, 3, 10))
        axis.set_ticks(range(0, len(labels), every), [text(it, 12) for it in labels[::every]])
    if board.downward:
        ax.invert_yaxis()


def _draw(ax: Any, ticks: Any, values: Floats, names: tuple[str, str, str]) -> None:
    heights = np.where(np.isfinite(values), values, np.nan)
    look = {"cmap": SHADES, "edgecolor": INK, "linewidth": 0.35, "gid": "surface"}
    ax.plot_surface(*np.meshgrid(*ticks), heights, **look)
    ax.set(xlabel=names[0], ylabel=names[1], zlabel=names[2])
    ax.set_box_aspect((1, 1, 0.5), zoom=0.9)
    ax.tick_params(labelsize="small")
    ax.view_init(elev=28, azim=-58)


def _axes(canvas: Canvas, count: int) -> list[Axes]:
    if isinstance(canvas, Axes):
        if canvas.name != "3d":
            raise Error('A surface needs axes made with projection="3d", or an empty figure.')
        return [canvas]
    figure = figure_on(canvas, (count * _SIZE[0], _SIZE[1]))
    figure.set_layout_engine("none")  # Matplotlib 3.10 cannot lay out axes of three dimensions
    boxes = ((at / count, 0.03, 0.97 / count, 0.85) for at in range(count))
    return [figure.add_axes(box, projection="3d") for box in boxes]
