"""Pictures of policies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tdlab.mdp.labels import Labels
from tdlab.problems.policies import as_policy
from tdlab.views.plots import grids, tiles
from tdlab.views.plots.boards import BLACKJACK, Board, board_of
from tdlab.views.plots.canvas import (
    BLUE,
    INK,
    RED,
    Canvas,
    action_colours,
    axes_on,
    chart,
    is_number,
    legend,
    legend_below,
    text,
)
from tdlab.views.plots.values import MANY_POINTS, MOST_NAMED, short_numbers
from tdlab.views.subject import Subject


def plot_policy(result: Any, ax: Canvas = None, *, policy: Any = None) -> Axes:
    """The policy of a solution, an evaluation, a run or a fit, or another `policy` on its states.

    A grid gives arrows on a map of the values, with the path from the start. Blackjack, two-column
    states and tiles give a chart of the actions. Where a run's action is not optimal, it is marked.
    """
    subject = Subject(result)
    if result.values is None and policy is None:
        return tiles.draw_policy(subject, ax)
    if policy is not None:
        hidden = getattr(subject.problem, "looks_like", {})
        subject = Subject(result, as_policy(policy, subject.pairs, hidden))
    if (board := board_of(subject)) is None:
        return _by_state(subject, axes_on(ax))
    ax = board.axes(ax, text(subject.title, 90))
    entries = _arrows(ax, board, subject) if subject.grid else _actions(ax, board, subject)
    legend_below(ax, entries + board.frame(ax, subject.mistaken, RED if subject.grid else INK))
    return ax


def _arrows(ax: Axes, board: Board, subject: Subject) -> list[Any]:
    assert subject.grid is not None
    values = subject.result.values
    numbered = board.write(ax, short_numbers(values[board.states]), below=0.28, zorder=5)
    entries = board.shade(ax, values, subject.worth, numbered=numbered)
    entries += grids.draw_terrain(ax, board, subject.grid)
    grids.draw_arrows(ax, board, subject, raised=numbered)
    return entries + grids.draw_path(ax, board, subject, raised=numbered)


def _actions(ax: Axes, board: Board, subject: Subject) -> list[Any]:
    """A colour for each action, and its name or initial where that fits."""
    names = list(subject.pairs.actions)
    if subject.pairs.states.columns == BLACKJACK and names == [0, 1]:
        names = ["stick", "hit"]
    several = subject.pairs.total(subject.taken) > 1
    chosen = np.where(several, len(names), subject.policy.likeliest)
    image = board.image(np.where(chosen < 0, np.nan, chosen))
    colouring, entries = action_colours(names, image)
    board.paint(ax, image, **colouring)
    board.rule(ax)
    words = [text(name) for name in names]
    for spelling in words, _initials(names):
        cells = ([*spelling, "+", ""][action] for action in chosen[board.states])
        if spelling and board.write(ax, cells):
            return [] if all(map(is_number, names)) and not several.any() else entries
    return entries


def _initials(names: Sequence[Any]) -> list[str]:
    initials = [text(str(name)[:1].upper()) for name in names]
    return initials if len(set(initials)) == len(names) and not any(map(is_number, names)) else []


def _by_state(subject: Subject, ax: Axes) -> Axes:
    """A dot for each action that the policy favours."""
    pairs, entries = subject.pairs, []
    size = 7 if len(pairs.states) <= MOST_NAMED else 3.5
    style: dict[str, Any] = {"mew": 0, "rasterized": len(pairs.states) > MANY_POINTS}
    for which, form, colour, label in (
        (subject.taken & ~subject.mistakes, "o", BLUE, "optimal"),
        (subject.mistakes, "X", RED, "not optimal"),
    ):
        x = _places(pairs.states, pairs.state[which])
        y = _places(pairs.actions, pairs.action[which])
        entries += ax.plot(
            x, y, form, color=colour, ms=size + 2 * (form == "X"), label=label, **style
        )
    _name_ticks(ax.xaxis, pairs.states)
    _name_ticks(ax.yaxis, pairs.actions)
    if not isinstance(pairs.states.names, range):
        ax.tick_params(axis="x", labelrotation=90)
    chart(ax, text(subject.title, 90), "state", "action")
    legend(ax, entries if subject.mistakes.any() else [])
    return ax


def _places(labels: Labels, indices: Any) -> Any:
    """Consecutive integers stand at their own values, and other labels at their positions."""
    return indices + (float(labels[0]) if isinstance(labels.names, range) else 0.0)


def _name_ticks(axis: Any, labels: Labels) -> None:
    def name(at: float, _: Any) -> str:
        return text(labels[int(at)], 20) if at in range(len(labels)) else ""

    most = 10 if isinstance(labels.names, range) else MOST_NAMED
    axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    if not isinstance(labels.names, range):
        axis.set_major_formatter(FuncFormatter(name))
