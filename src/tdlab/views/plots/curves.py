"""Learning curves."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from tdlab.base import checks
from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.base.intervals import half_width
from tdlab.methods.method import setting_text
from tdlab.studies.study import Study
from tdlab.training.run import Run
from tdlab.views.plots.canvas import INK, Canvas, axes_on, say_instead, title
from tdlab.views.plots.overlays import OFF_SCALE, REFERENCE, Overlay, x_quantity
from tdlab.views.plots.scales import curve_limits
from tdlab.views.plots.studies import best_of, for_each_group, leaders, names_and_title
from tdlab.views.subject import Subject

_MOST_CURVES, _RUN_POINTS, _SMOOTHED_POINTS = 7, 200, 100
_FEWEST_IN_A_STRETCH = 10  # episodes, on average


def plot_curves(
    result: Study | Run,
    ax: Canvas = None,
    *,
    label: str | None = None,
    against: Literal["episode", "step"] | None = None,
    **style: Any,
) -> Axes:
    """Draw learning curves with 95% bands: a study's best settings, or one run's returns.

    A run on a model also gets the optimum, and the exact return of its final greedy policy.
    Call it again on the same axes to add curves: each takes the next colour and joins the legend.

    Parameters
    ----------
    result : Study or Run
    ax : Axes or Figure, default None
        Where to draw. By default, a new pyplot figure.
    label : str, default None
        The curve's name in the legend; by default, its settings. For a study of several settings,
        it goes before each one's name.
    against : {"episode", "step"}, default None
        The x axis of a run. By default that of any earlier curve, or else its budget's unit.
    **style
        Properties of the lines, such as `color` and `linestyle`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = Figure().add_subplot()
    >>> for alpha in 0.1, 0.5:
    ...     run = tdlab.train("cliff", tdlab.QLearning(alpha=alpha, epsilon=0.1), episodes=100)
    ...     ax = tdlab.plot_curves(run, ax, label=f"α = {alpha}")
    >>> ax.get_xlabel()
    'episode'
    """
    if against is not None:
        checks.one_of("against", against, ("episode", "step"))
    if isinstance(result, Run):
        return _of_run(result, axes_on(ax), label, against, style)
    if isinstance(result, Study) and against not in (None, result.unit):
        raise Error(f"This study's curves were kept by {result.unit}, the unit of its budget.")
    return for_each_group(result, ax, lambda group, on: _of_study(group, on, label, style))


def _of_study(study: Study, canvas: Canvas, label: str | None, style: dict[str, Any]) -> Axes:
    overlay, count = Overlay(axes_on(canvas), study.unit), len(study.settings)
    methods, (names, heading) = study.summary["method"][study.ranking], names_and_title(study)
    shown = sorted(study.ranking[place] for place in leaders(list(methods), _MOST_CURVES))
    columns = study.curves[[study.unit, "mean", "low", "high"]].to_numpy(float)
    (where, mean, low, high), pooled = _smoothed(columns.T.reshape(4, count, -1)[:, shown])
    limits = curve_limits(mean, low, high, study.maximised)
    for at, setting in enumerate(shown):
        name = names[setting] if label is None else label + f" {names[setting]}" * (count > 1)
        seen = limits.contains(mean[at])
        if diverged := study.summary["diverged"][setting]:
            name += f" ({diverged:,} of {len(study.seeds):,} runs diverged)"
        elif np.isinf(mean[at]).any():
            name += " (infinite where not drawn)"
        elif not seen[-len(seen) // 2 :].any() and np.isfinite(mean[at]).any():
            name += " (off the scale)"
        line = overlay.line(where[at], mean[at], name, style)
        # The band of a mean that is far off the scale would cover everything.
        overlay.band(line, *np.where(seen | (seen.mean() > 0.5), [low[at], high[at]], np.nan))
    if not np.isfinite(mean).any() and overlay.is_first:
        say_instead(overlay.ax, "No point is finite.")
    else:
        _count_along_x(overlay.ax)
    overlay.limit(limits.low, limits.high)
    up, note = study.measure.axis + OFF_SCALE * limits.is_cut, f" (means of {pooled} points)"
    overlay.finish(heading, up, note * (pooled > 1), best_of(study, len(shown), count))
    return overlay.ax


def _smoothed(curves: Floats) -> tuple[Floats, int]:
    """Average neighbouring points of jagged curves, which hide each other. Bands stay as wide."""
    points = curves.shape[-1]
    means, size = curves[1][np.isfinite(curves[1]).all(axis=1)], points // _SMOOTHED_POINTS
    if size < 3 or len(means) == 0:
        return curves, 1
    jitter = np.median(np.abs(np.diff(means)), axis=1).max()
    if jitter <= np.ptp(np.quantile(means, [0.1, 0.9])) / 40:
        return curves, 1
    starts = np.arange(0, points, size)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(curves, starts, axis=-1) / np.diff(starts, append=points), size


def _of_run(run: Run, ax: Axes, label: str | None, unit: str | None, style: dict[str, Any]) -> Axes:
    subject = Subject(run)
    unit = unit or x_quantity(ax) or ("episode" if subject.budget_in_episodes else "step")
    noun = "cost" if run.sign < 0 else "reward" if run.average else "return"
    overlay, up = Overlay(ax, unit), f"{noun} per {'step' if run.average else 'episode'}"
    if run.episode_sample.empty:
        if overlay.is_first:
            say_instead(ax, "No episode ended.")
        overlay.finish(title(subject.title), up)
        return ax
    where, mean, low, high = _stretches(run, unit)
    settings = (f"{name}={setting_text(it)}" for name, it in run.method.settings().items())
    name = " ".join([run.method.name, *settings]) if label is None else label
    line = overlay.line(where, mean, name, style)
    overlay.band(line, low, high)
    marks = []
    if returns := subject.exact_returns():
        marks = _mark_exact(overlay, where[-1], line.get_color(), noun, *returns)
    limits = curve_limits(mean[None], low[None], high[None], run.sign > 0, marks)
    _count_along_x(ax)
    overlay.limit(limits.low, limits.high)
    note = f" (means of {len(where)} stretches)" * (len(where) < run.episode_count)
    overlay.finish(title(subject.title), up + OFF_SCALE * limits.is_cut, note)
    return ax


def _stretches(run: Run, unit: str) -> tuple[Floats, Floats, Floats, Floats]:
    """For each stretch of the run: its end, its mean return, and the mean's interval if it has one.

    The interval stays within the stretch's returns, which a few skewed ones could make it leave.
    """
    episodes = run.episode_sample
    sizes = episodes["length"] if run.average else np.ones(len(episodes))  # what a mean divides by
    episodes = episodes.assign(size=sizes, score=episodes["return"] / sizes)
    if len(episodes) <= _RUN_POINTS:
        where, scores = episodes[[unit, "score"]].to_numpy(float).T
        return where, scores, *np.full((2, len(scores)), np.nan)
    points = min(_SMOOTHED_POINTS, len(episodes) // _FEWEST_IN_A_STRETCH)
    stretch = (episodes[unit] - 1) * points // episodes[unit].max()
    groups = episodes.groupby(stretch)
    mean = groups["return"].sum() / groups["size"].sum()
    squares = (episodes["return"] - stretch.map(mean) * episodes["size"]).pow(2).groupby(stretch)
    half = half_width(groups.size().to_numpy(), squares.sum().to_numpy()) / groups["size"].mean()
    low, high = np.clip([mean - half, mean + half], groups["score"].min(), groups["score"].max())
    return groups[unit].max().to_numpy(), mean.to_numpy(), low, high


def _mark_exact(
    overlay: Overlay, end: float, colour: Any, noun: str, earned: float, best: float
) -> list[float]:
    """The curve is of episodes that explore, so it can stay below what the policy has learned."""
    if not overlay.has_label(name := f"optimal {noun}: {best:.4g}"):
        overlay.ax.axhline(best, color=INK, linestyle="--", linewidth=1, label=name, gid=REFERENCE)
    if np.isfinite(earned):
        overlay.ax.plot(end, earned, "D", color=colour, mec="white", ms=7, zorder=4, gid="greedy")
        overlay.explain("final greedy policy (exact)", marker="D")
    return [best]


def _count_along_x(ax: Axes) -> None:
    ax.update_datalim([(0, 0)], updatey=False)
    ax.lines[-1].sticky_edges.x.append(0)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
