"""Pictures of values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tdlab.base.arrays import Floats, Offsets
from tdlab.mdp.estimates import Estimates
from tdlab.views.plots import continuous, grids
from tdlab.views.plots.boards import Board, short_numbers
from tdlab.views.plots.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    Canvas,
    axes_on,
    chart,
    key,
    legend,
    legend_below,
    say_instead,
    text,
    title,
)
from tdlab.views.plots.layouts import board_of
from tdlab.views.plots.slices import Dimensions, Held, Slice
from tdlab.views.subject import Subject

MOST_NAMED = 40
MANY_POINTS = 5_000  # past this, a vector file holds the points as one image


def plot_values(
    result: Estimates, ax: Canvas = None, *, dimensions: Dimensions = None, at: Held = None
) -> Axes:
    """Draw the state values, in the form that suits the states.

    Grids, Taxi, blackjack, states of two parts and continuous states give a map. Other states give
    a chart, in which a run's estimates stand against the exact values.

    Parameters
    ----------
    result : Solution, Evaluation, Run or Fit
    ax : Axes or Figure, default None
        Where to draw. By default, a new pyplot figure.
    dimensions : pair of int or str, default None
        For states with several parts, the two to draw across and up, by index or by name.
        By default, the first two that `at` does not hold; of binned states, the two finest.
    at : dict, default None
        The values at which to hold other parts. By default a continuous part is at the middle of
        its range, and any other is as in the likeliest start, or the most visited state.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> best = tdlab.solve("blackjack")
    >>> ax = tdlab.plot_values(best, Figure(), dimensions=(1, 0), at={"usable_ace": 1})
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('dealer', 'player')
    """
    subject, wanted = Subject(result), Slice(dimensions, at)
    if result.values is None:
        return continuous.draw_values(subject, ax, wanted)
    board = board_of(subject, wanted)
    if board and not (board.fences and subject.exact):  # Taxi's errors are too many to see on a map
        return _on_board(subject, board, ax)
    states = np.flatnonzero(subject.shown)
    if len(states) <= MOST_NAMED and subject.grid is None:
        return _by_name(subject, states, ax)
    ax, reference = (
        axes_on(ax),
        (result.values if subject.exact is None else subject.exact_values)[states],
    )
    if subject.grid or (isinstance(subject.pairs.states.names, range) and _smooth(reference)):
        entries = _along_line(subject, states, ax)
    elif subject.exact is not None:
        entries = _against_exact(subject, states, ax)
    else:
        entries = _spread(subject, states, ax)
    lost = np.count_nonzero(~np.isfinite(reference))
    legend(ax, entries + [key(f"{lost:,} not finite, left out")] * bool(lost))
    return ax


def _on_board(subject: Subject, board: Board, canvas: Canvas) -> Axes:
    ax, values = board.axes(canvas, title(subject.title, board.caption)), subject.result.values
    numbered = board.write(ax, short_numbers(values[board.states]))
    entries = board.shade(ax, values, subject.worth, numbered=numbered)
    entries += grids.draw_terrain(ax, board)
    legend_below(ax, entries)
    return ax


def _by_name(subject: Subject, states: Offsets, canvas: Canvas) -> Axes:
    """A row for each state, with its action."""
    ax, rows = axes_on(canvas, (7.6, 1.6 + 0.26 * max(len(states), 4))), np.arange(len(states))
    values, wrong, entries = subject.result.values[states], subject.mistaken[states], []
    if subject.exact is not None:
        exact = subject.exact_values[states]
        ax.hlines(rows, values, exact, color=GREY, linewidth=1)
        entries += ax.plot(exact, rows, "|", color=INK, markersize=13, mew=1.6, label="exact")
    entries += _dots(ax, values, rows, wrong)
    for row in np.flatnonzero(np.isinf(values)).tolist():
        side = int(values[row] > 0)
        place: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "center"}
        word, place["ha"] = ("+∞ → ", "right") if side else (" ← −∞", "left")
        ax.text(side, row, word, color=BLUE, **place)
    pairs, actions = subject.pairs, subject.result.policy.likeliest[states]
    names = [text(subject.words.state(pairs.states[state]), 28) for state in states]
    several = pairs.total(subject.taken)[states] > 1
    chooses = len(pairs.actions) > 1 and not several.all()
    choices = [*(text(name, 20) for name in subject.action_names()), "as before"]  # -1: no advice
    for row in np.flatnonzero(chooses & ((actions >= 0) | subject.is_fit)).tolist():
        names[row] += f" → {'several' if several[row] else choices[actions[row]]}"
    ax.set_yticks(rows, names)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    chart(ax, title(subject.title), subject.worth, "state → action" if chooses else "state")
    legend(ax, entries if subject.exact else [])
    return ax


def _along_line(subject: Subject, states: Offsets, ax: Axes) -> list[Any]:
    labels, entries = subject.pairs.states, []
    where, few = states + labels[0], len(states) <= MOST_NAMED
    if subject.exact is not None:
        entries += ax.plot(where, subject.exact_values[states], "--", color=INK, label="exact")
    values = subject.result.values[states]
    entries += ax.plot(where, values, "o-" if few else "-", color=BLUE, label="estimate")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    chart(ax, title(subject.title), text(labels.columns[0]), subject.worth)
    return entries if subject.exact else []


def _against_exact(subject: Subject, states: Offsets, ax: Axes) -> list[Any]:
    exact, values = subject.exact_values[states], subject.result.values[states]
    entries = _dots(ax, exact, values, subject.mistaken[states], size=3.5)
    chart(ax, title(subject.title), f"exact {subject.worth}", f"estimated {subject.worth}")
    if len(finite := exact[np.isfinite(exact)]):
        ends = finite.min(), finite.max()
        entries += ax.plot(ends, ends, "--", color=INK, linewidth=1, label="no error", zorder=1)
    return entries


def _spread(subject: Subject, states: Offsets, ax: Axes) -> list[Any]:
    values = subject.result.values[states]
    chart(ax, title(subject.title), subject.worth, "states")
    if len(values := values[np.isfinite(values)]) == 0:
        say_instead(ax, f"No {subject.worth} is finite.")
    else:
        margin = 1e-6 * np.abs(values).max() or 0.5  # equal values must still make bins
        ends = values.min() - margin, values.max() + margin
        ax.hist(values, bins=40, range=ends, color=BLUE, edgecolor="white", linewidth=0.5)
    return []


def _dots(ax: Axes, x: Any, y: Any, wrong: Any, size: float = 7) -> list[Any]:
    style: dict[str, Any] = {"markersize": size, "rasterized": len(x) > MANY_POINTS}
    entries = ax.plot(x[~wrong], y[~wrong], "o", color=BLUE, label="estimate", **style)
    if wrong.any():
        label = f"its action is not optimal\n({wrong.sum():,} of {len(wrong):,})"
        style["markersize"] += 2
        entries += ax.plot(x[wrong], y[wrong], "X", color=RED, mew=0, label=label, **style)
    return list(entries)


def _smooth(values: Floats) -> bool:
    """Whether neighbouring numbers are neighbouring states, as in a stock but not in Taxi."""
    values = values[np.isfinite(values)]
    return len(values) > 1 and bool(np.abs(np.diff(values)).sum() <= 6 * np.ptp(values))
