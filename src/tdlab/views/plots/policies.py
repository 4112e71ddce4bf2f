"""Pictures of policies."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tdlab.base.errors import Error
from tdlab.mdp.estimates import Estimates
from tdlab.mdp.labels import Labels, compact
from tdlab.problems.policies import PolicyLike, as_policy
from tdlab.views.plots import continuous, grids
from tdlab.views.plots.boards import Board, short_numbers
from tdlab.views.plots.canvas import (
    BLUE,
    INK,
    PALETTE,
    RED,
    Canvas,
    action_colours,
    axes_on,
    chart,
    is_number,
    key,
    legend,
    legend_below,
    text,
    title,
)
from tdlab.views.plots.layouts import board_of
from tdlab.views.plots.slices import Dimensions, Held, Slice
from tdlab.views.plots.values import MANY_POINTS, MOST_NAMED
from tdlab.views.subject import Subject


def plot_policy(
    result: Estimates,
    ax: Canvas = None,
    *,
    policy: PolicyLike | None = None,
    dimensions: Dimensions = None,
    at: Held = None,
) -> Axes:
    """Draw the policy. Where a run's action is not optimal, it is marked.

    A grid and Taxi give arrows on a map of the values, with a grid's path from the start.
    Blackjack, states of two parts and continuous states give a chart of the actions.

    Parameters
    ----------
    result : Solution, Evaluation, Run or Fit
    ax : Axes or Figure, default None
        Where to draw. By default, a new pyplot figure.
    policy : anything that `evaluate` takes as a policy, default None
        Another policy to draw on the same states.
    dimensions, at : default None
        For states with several parts, as in `plot_values`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = tdlab.plot_policy(tdlab.solve("blackjack"), Figure())
    >>> [entry.get_text() for entry in ax.get_legend().get_texts()]
    ['stick', 'hit']
    """
    subject, wanted = Subject(result), Slice(dimensions, at)
    if result.values is None:
        if policy is not None:
            raise Error("policy= needs states that can be listed, and these are continuous.")
        return continuous.draw_policy(subject, ax, wanted)
    if policy is not None:
        hidden = getattr(subject.problem, "looks_like", {})
        subject = Subject(result, as_policy(policy, subject.pairs, hidden))
    if (board := board_of(subject, wanted)) is None:
        return _by_state(subject, axes_on(ax))
    ax = board.axes(ax, title(subject.title, board.caption))
    draw = _arrows if board.moves else _advice if subject.is_fit else _actions
    entries = draw(ax, board, subject)
    legend_below(ax, entries + board.frame(ax, subject.mistaken, RED if board.moves else INK))
    return ax


def _arrows(ax: Axes, board: Board, subject: Subject) -> list[Any]:
    values = subject.result.values
    numbered = board.write(ax, short_numbers(values[board.states]), below=0.28, zorder=5)
    entries = board.shade(ax, values, subject.worth, numbered=numbered)
    entries += grids.draw_terrain(ax, board)
    entries += grids.draw_arrows(ax, board, subject, raised=numbered)
    return entries + grids.draw_path(ax, board, subject, raised=numbered)


def _actions(ax: Axes, board: Board, subject: Subject) -> list[Any]:
    """A colour for each action, and its name or initial where that fits."""
    names, chosen = subject.action_names(), _chosen(subject)
    image = board.image(np.where(chosen < 0, np.nan, chosen))
    colouring, entries = action_colours(names, image)
    board.paint(ax, image, **colouring)
    board.rule(ax)
    is_plain = _write_actions(ax, board, subject) and all(map(is_number, names))
    return [] if is_plain and chosen.max() < len(names) else entries


def _advice(ax: Axes, board: Board, subject: Subject) -> list[Any]:
    """A fit's values as colours, with an action only where the log supports one."""
    values, names, chosen = subject.result.values, subject.action_names(), _chosen(subject)
    entries = board.shade(ax, values, subject.worth, numbered=False)
    if (spelling := _write_actions(ax, board, subject)) is None:
        for action, colour in zip(np.unique(chosen[chosen >= 0]), cycle(PALETTE[1:]), strict=False):
            here = chosen[board.states] == action
            name = text([*names, "several"][action])
            entries += ax.plot(board.column[here], board.row[here], ".", color=colour, label=name)
    elif spelling != list(map(text, names)):
        entries += [key(f"{spelling[at]}: {text(names[at])}") for at in range(len(names))]
    return [*entries, key("A cell shows the action advised; none means go on as before.")]


def _chosen(subject: Subject) -> Any:
    """Each state's action: -1 for none, and one past the last where several tie."""
    several = subject.pairs.total(subject.taken) > 1
    return np.where(several, len(subject.pairs.actions), subject.policy.likeliest)


def _write_actions(ax: Axes, board: Board, subject: Subject) -> list[str] | None:
    """Write the actions' names, or else their initials. Gives the spelling that fitted, if any."""
    names, chosen = subject.action_names(), _chosen(subject)[board.states]
    for spelling in list(map(text, names)), _initials(names):
        if spelling and board.write(ax, ([*spelling, "+", ""][action] for action in chosen)):
            return spelling
    return None


def _initials(names: Sequence[Any]) -> list[str]:
    initials = [text(str(name)[:1].upper()) for name in names]
    return initials if len(set(initials)) == len(names) and not any(map(is_number, names)) else []


def _by_state(subject: Subject, ax: Axes) -> Axes:
    """A dot for each action that the policy favours."""
    pairs, entries = subject.pairs, []
    actions = Labels(compact(subject.action_names()), "action")
    size = 7 if len(pairs.states) <= MOST_NAMED else 3.5
    style: dict[str, Any] = {"mew": 0, "rasterized": len(pairs.states) > MANY_POINTS}
    for which, form, colour, label in (
        (subject.taken & ~subject.mistakes, "o", BLUE, "optimal"),
        (subject.mistakes, "X", RED, "not optimal"),
    ):
        x = _places(pairs.states, pairs.state[which])
        y = _places(actions, pairs.action[which])
        entries += ax.plot(
            x, y, form, color=colour, ms=size + 2 * (form == "X"), label=label, **style
        )
    _name_ticks(ax.xaxis, pairs.states)
    _name_ticks(ax.yaxis, actions)
    if not isinstance(pairs.states.names, range):
        ax.tick_params(axis="x", labelrotation=90)
    chart(ax, title(subject.title), "state", "action")
    silent = subject.is_fit and (subject.policy.likeliest[subject.shown] < 0).any()
    legend(
        ax, entries * bool(subject.mistakes.any()) + [key("no dot: go on as before")] * bool(silent)
    )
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
