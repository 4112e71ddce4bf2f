"""A map of all the action values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.errors import Error
from tdlab.mdp.estimates import Estimates
from tdlab.views.plots import grids
from tdlab.views.plots.boards import SHADES, Board, short_numbers
from tdlab.views.plots.canvas import GREY, INK, Canvas, key, legend_below, text, title
from tdlab.views.plots.layouts import board_of
from tdlab.views.plots.slices import Dimensions, Held, Slice
from tdlab.views.subject import Subject

_MOST_STRIPES = 4  # actions that can share a cell, if they are not moves
_MOST_PAIRS = 2_000_000


def plot_action_values(
    result: Estimates, ax: Canvas = None, *, dimensions: Dimensions = None, at: Held = None
) -> Axes:
    """Draw the value of every action in every state, and mark the policy's actions.

    On a grid or in Taxi, each cell has a wedge for each move. On another board, such as
    blackjack's, it has a stripe for each action. Otherwise there is a table of states by actions.

    Parameters
    ----------
    result : Solution, Evaluation, Run or Fit
    ax : Axes or Figure, default None
        Where to draw. By default, a new pyplot figure.
    dimensions, at : default None
        For states with several parts, as in `plot_values`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = tdlab.plot_action_values(tdlab.solve("cliff"), Figure())
    >>> ax.figure.savefig("q.png")
    """
    subject = Subject(result)
    if result.values is None:
        raise Error("Continuous states have no table of action values. Use plot_values.")
    if result.pair_q is None:
        raise Error("This method learns state values only. Use plot_values.")
    board = board_of(subject, Slice(dimensions, at))
    if board and (board.moves or len(subject.pairs.actions) <= _MOST_STRIPES):
        return _on_board(subject, board, ax)
    return _as_table(subject, board.states if board else np.flatnonzero(subject.shown), ax)


def _on_board(subject: Subject, board: Board, canvas: Canvas) -> Axes:
    pairs, names = subject.pairs, subject.action_names()
    ax = board.axes(canvas, title(subject.title, board.caption), cell_inches=1.1)
    shown = np.flatnonzero(np.isin(pairs.state, board.states))
    q, action = subject.result.pair_q[shown], pairs.action[shown]
    shapes = _wedges(board.moves) if board.moves else _stripes(len(names))
    centres = board.centres(pairs.state[shown])
    outlines = centres[:, None] + shapes[action]
    cell = board.cell_points(ax)
    colouring: dict[str, Any] = {"array": q, "cmap": SHADES, "norm": _scale(subject, q)}
    pieces = PolyCollection(_points(outlines), edgecolors="white", lw=cell / 60, **colouring)
    ax.add_collection(pieces, autolim=False).set_gid("action values")
    board.colour_bar(ax, pieces, f"action {subject.worth}")
    entries = grids.draw_terrain(ax, board)
    middles = centres + shapes.mean(axis=1)[action] * (0.78 if board.moves else 1)
    taken = subject.taken[shown]
    if board.grid:
        board.rule(ax, GREY)
    if cell >= (38 if board.moves else 11 * len(names)) and len(names) <= _MOST_STRIPES:
        entries += _numbers(ax, middles, q, taken, min(cell / (6.5 if board.moves else 4), 9))
    else:
        entries += _dots(ax, middles[taken], cell / 9)
    stays = [name for name, move in zip(names, board.moves, strict=False) if not any(move)]
    if stays or not board.moves:
        where = "middle of each cell" if stays else "each cell"
        entries.append(key(f"{where}, from the top: {', '.join(map(text, stays or names))}"))
    legend_below(ax, entries)
    return ax


def _wedges(moves: Any) -> Any:
    """Each action's four corners, as complex numbers. Those that stay put share the middle."""
    headings = np.array(moves) @ [1j, 1]
    moving = headings != 0
    half = np.pi / np.count_nonzero(moving)
    rays = np.exp(1j * (np.angle(headings)[:, None] + [-half, 0, half]))
    corners = 0.5 * rays / np.maximum(abs(rays.real), abs(rays.imag))
    wedges = np.column_stack([np.zeros(len(moves)), corners])
    wedges[~moving] = 0.42 * _stripes(int((~moving).sum())).conj()
    return wedges


def _stripes(count: int) -> Any:
    """From the top down, on axes that point up."""
    edges = 1j * np.linspace(0.46, -0.46, count + 1)
    top, bottom = edges[:-1], edges[1:]
    return np.column_stack([top - 0.46, top + 0.46, bottom + 0.46, bottom - 0.46])


def _as_table(subject: Subject, states: Offsets, canvas: Canvas) -> Axes:
    """States across and actions up, unless the states are few enough to be named in rows."""
    pairs, words = subject.pairs, subject.words
    if len(states) * len(pairs.actions) > _MOST_PAIRS:
        raise Error(f"A map holds up to {_MOST_PAIRS:,} action values. Use q_table() instead.")
    shown = np.flatnonzero(np.isin(pairs.state, states))
    state, action = (
        np.searchsorted(states, pairs.state[shown]),
        pairs.action[shown].astype(np.int64),
    )
    state_names = [words.state(pairs.states[it]) for it in states.tolist()]
    names, q = subject.action_names(), subject.result.pair_q
    if len(states) <= 40:
        table = Board(shown, state, action, state_names, names, ("state", "action"), downward=True)
    else:
        table = Board(shown, action, state, names, state_names, ("action", "state"))
    ax = table.axes(canvas, title(subject.title), is_square=False)
    painted = table.paint(ax, table.image(q), cmap=SHADES, norm=_scale(subject, q[shown]))
    table.rule(ax)
    table.colour_bar(ax, painted, f"action {subject.worth}")
    middles, taken = table.centres(shown), subject.taken[shown]
    if len(states) <= 40 and len(names) <= 12:
        legend_below(ax, _numbers(ax, middles, q[shown], taken, 9))
    else:
        legend_below(ax, _dots(ax, middles[taken], 2.5))
    return ax


def _scale(subject: Subject, q: Floats) -> Normalize:
    """A few terrible actions, such as a step off the cliff, would leave the rest one colour."""
    sign, values = subject.result.sign, subject.result.values[subject.shown]
    gains, values = sign * q[np.isfinite(q)], sign * values[np.isfinite(values)]
    if not len(gains) or not len(values):
        return Normalize(0, 1)
    floor = min(values.min() - np.ptp(values) / 2, np.quantile(gains, 0.2))
    return Normalize(*sorted(sign * np.array([max(gains.min(), floor), gains.max()])))


def _numbers(ax: Axes, places: Any, q: Floats, taken: Any, size: float) -> list[Any]:
    style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
    for place, word, bold in zip(places, short_numbers(q), taken, strict=True):
        weight = "bold" if bold else "normal"
        ax.text(place.real, place.imag, word, size=size, color=INK, weight=weight, **style)
    return [key("bold: the policy's action")]


def _dots(ax: Axes, places: Any, size: float) -> list[Any]:
    ax.plot(places.real, places.imag, "o", color=INK, ms=size, mew=0, scalex=False, scaley=False)
    return [key("the policy's action", marker="o", color=INK, markersize=4)]


def _points(outlines: Any) -> list[Any]:
    return list(np.stack([outlines.real, outlines.imag], axis=-1))
