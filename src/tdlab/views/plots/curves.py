"""Learning curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from tdlab.base.arrays import Floats
from tdlab.studies.study import Study
from tdlab.training.run import Run
from tdlab.views.plots.canvas import (
    BLUE,
    Canvas,
    axes_on,
    chart,
    colours,
    legend,
    say_instead,
    text,
)
from tdlab.views.plots.studies import best_of, checked, cut_scale, leaders, names_and_title
from tdlab.views.subject import Subject

_MOST_CURVES, _RUN_POINTS, _CALM_POINTS = 7, 200, 100


def plot_curves(result: Study | Run, ax: Canvas = None) -> Axes:
    """Learning curves: a study's best settings with 95% bands, or one run's returns."""
    if isinstance(result, Run):
        return _of_run(result, axes_on(ax))
    study = checked(result)
    ax, count = axes_on(ax), len(study.settings)
    methods, (names, title) = study.summary["method"][study.ranking], names_and_title(study)
    shown = sorted(study.ranking[place] for place in leaders(list(methods), _MOST_CURVES))
    columns = study.curves[[study.unit, "mean", "low", "high"]].to_numpy(float)
    curves = columns.T.reshape(4, count, -1)[:, shown]
    (where, mean, low, high), pooled = _calmed(curves)
    entries: list[Any] = []
    for at, (setting, colour) in enumerate(zip(shown, colours(len(shown)), strict=True)):
        label = names[setting]
        if diverged := study.summary["diverged"][setting]:
            label += f"\n({diverged:,} of {len(study.seeds):,} runs diverged)"
        elif np.isinf(mean[at]).any():
            label += "\n(infinite where not drawn)"
        ax.fill_between(where[at], low[at], high[at], color=colour, alpha=0.2, linewidth=0)
        form = "o-" if len(where[at]) <= 25 else "-"
        entries += ax.plot(where[at], mean[at], form, color=colour, lw=1.3, ms=4, label=label)
    chart(ax, title, study.unit + f" (means of {pooled} points)" * (pooled > 1), study.measure.axis)
    _frame(ax, mean, study.maximised, study.budget.length)
    if count > 1 or "\n" in entries[0].get_label():
        legend(ax, entries, best_of(len(shown), count))
    return ax


def _calmed(curves: Floats) -> tuple[Floats, int]:
    """Pool the points of jagged curves, which hide each other. A pooled band errs by being wide."""
    points = curves.shape[-1]
    means, size = curves[1][np.isfinite(curves[1]).all(axis=1)], points // _CALM_POINTS
    if size < 3 or len(means) == 0:
        return curves, 1
    jitter = np.median(np.abs(np.diff(means)), axis=1).max()
    if jitter <= np.ptp(np.quantile(means, [0.1, 0.9])) / 40:
        return curves, 1
    starts = np.arange(0, points, size)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(curves, starts, axis=-1) / np.diff(starts, append=points), size


def _of_run(run: Run, ax: Axes) -> Axes:
    episodes, noun = run.episodes, "return" if run.sign > 0 else "cost"
    chart(ax, text(Subject(run).title, 90), "step", f"{noun} per episode")
    if episodes.empty:
        say_instead(ax, "No episode ended.")
        return ax
    stretches = episodes.groupby((episodes["step"] - 1) * _RUN_POINTS // run.steps)
    where, returns = stretches["step"].max(), stretches["return"]
    style: dict[str, Any] = {"color": BLUE, "marker": "o" if len(where) <= 25 else ""}
    entries: list[Any] = [*ax.plot(where, returns.mean(), lw=1.3, ms=4, label="mean", **style)]
    if len(episodes) > 2 * len(where):
        band = where, returns.quantile(0.1), returns.quantile(0.9)
        entries += [ax.fill_between(*band, color=BLUE, alpha=0.2, lw=0, label="80% of episodes")]
        legend(ax, entries)
    _frame(ax, returns.mean().to_numpy()[None], run.sign > 0, run.steps)
    return ax


def _frame(ax: Axes, curves: Floats, maximised: bool, length: int) -> None:
    """The first episodes can be a hundred times worse than the rest, so they may be cut off."""
    ax.set_xlim(0, 1.02 * length)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if not (finite := np.isfinite(curves)).any():
        say_instead(ax, "No point is finite.")
        return
    best = (np.max if maximised else np.min)(curves[finite])
    behind = np.abs(curves - best)
    first = behind[np.arange(len(curves)), finite.argmax(axis=1)][finite.any(axis=1)].min()
    reach = min(1.5 * np.quantile(behind[finite], 0.9), 100 * (first or np.inf))
    if limits := cut_scale(curves, maximised, max(reach, first / 10, abs(best) / 2)):
        ax.set(ylim=limits, ylabel=f"{ax.get_ylabel()} (the worst are off the scale)")
