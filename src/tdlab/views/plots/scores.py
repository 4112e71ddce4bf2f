"""A study's scores: ranked, and against a swept parameter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.studies.study import Study
from tdlab.views.plots.canvas import (
    BLUE,
    GREY,
    Canvas,
    axes_on,
    chart,
    colours,
    is_number,
    key,
    legend,
    text,
    wrapped,
)
from tdlab.views.plots.overlays import OFF_SCALE
from tdlab.views.plots.scales import Limits, score_limits
from tdlab.views.plots.studies import (
    best_of,
    for_each_group,
    leaders,
    names_and_title,
    swept_numbers,
)

_MOST_ROWS = 20
_MARKERS = "osD<>pXhPd"  # one for each line that can be drawn


def plot_scores(study: Study, ax: Canvas = None) -> Axes:
    """Draw the mean scores of a study's best 20 settings, best first, with 95% intervals.

    Parameters
    ----------
    study : Study
    ax : Axes or Figure, default None
        Where to draw. By default, a new pyplot figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> study = tdlab.compare("walk19", tdlab.TD(), alpha=[0.1, 0.5], episodes=10, seeds=6)
    >>> [tick.get_text() for tick in tdlab.plot_scores(study, Figure()).get_yticklabels()]
    ['alpha=0.5', 'alpha=0.1']
    """
    return for_each_group(study, ax, _scores)


def plot_sensitivity(study: Study, ax: Canvas = None, *, parameter: str | None = None) -> Axes:
    """Draw a study's mean score against a swept parameter.

    Each line is one choice of the other settings, with a 95% band and a mark at its best point.
    A setting without that parameter is a level, dashed line.

    Parameters
    ----------
    study : Study
    ax : Axes or Figure, default None
        Where to draw. By default, a new pyplot figure.
    parameter : str, default None
        By default, the one that takes the most numbers.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> study = tdlab.compare("walk19", tdlab.TD(), alpha=[0.1, 0.3, 0.5], episodes=10, seeds=6)
    >>> tdlab.plot_sensitivity(study, Figure()).get_xlabel()
    'alpha'
    """
    return for_each_group(study, ax, lambda group, on: _sensitivity(group, on, parameter))


def _scores(study: Study, canvas: Canvas) -> Axes:
    shown, (names, title) = study.ranking[:_MOST_ROWS], names_and_title(study)
    ticks, rows = [wrapped(names[at], 44) for at in shown], np.arange(len(shown))
    height = 0.1 + 0.16 * max(tick.count("\n") + 1 for tick in ticks)
    ax = axes_on(canvas, (7.6, 1.1 + height * max(len(shown), 3)))
    summary = study.summary.iloc[shown]
    mean, low, high = summary[["mean", "low", "high"]].to_numpy().T
    ax.hlines(rows, low, high, color=BLUE)
    ax.plot(mean, rows, "o", color=BLUE)
    left, right = ax.set_xlim(*(score_limits(mean, study.maximised) or ax.get_xlim())[:2])
    for row in np.flatnonzero(~((left <= mean) & (mean <= right))).tolist():
        missing = "diverged" if summary["diverged"].iloc[row] else "no score"
        word = missing if np.isnan(mean[row]) else f"{mean[row]:.4g}, off the scale"
        place: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "center"}
        ax.text(0.5, row, word, color=GREY, ha="center", backgroundcolor="white", size=8, **place)
    ax.set_yticks(rows, ticks)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    chart(ax, title, text(study.measure.title), best_of(study, len(rows), len(names)) or "")
    return ax


def _sensitivity(study: Study, canvas: Canvas, parameter: str | None) -> Axes:
    swept = swept_numbers(study)
    parameter = parameter or next(iter(swept), "any parameter")
    if parameter not in swept:
        way = f"Choose from {', '.join(swept)}." if swept else "Sweep one, as in alpha=[0.1, 0.5]."
        raise Error(f"The study has no range of numbers for {parameter}. {way}")
    every = _lines(study, parameter)
    lines = [every[at] for at in leaders([line.words[0] for line in every], len(_MARKERS))]
    lines.sort(key=lambda line: line.first)
    ax, (names, title) = axes_on(canvas), names_and_title(study, (line.words for line in lines))
    palette = colours(len(lines), ordered=len({line.words[0] for line in lines}) == 1)
    limits = score_limits(np.concatenate([line.mean for line in lines]), study.maximised)
    markers = _MARKERS if study.maximised is not None else [""] * len(lines)
    looks = zip(lines, map(wrapped, names), palette, markers, strict=False)
    entries = [line.draw(ax, name, colour, marker, limits) for line, name, colour, marker in looks]
    chart(ax, title, text(parameter), text(study.measure.title) + OFF_SCALE * bool(limits))
    _scale_for(ax, np.array(swept[parameter]))
    if limits:
        ax.set_ylim(limits.low, limits.high)
    missing = "diverged" if study.summary["diverged"].any() else "no score"
    entries += _mark_missing(ax, lines, palette, study.maximised is not False, missing)
    legend(ax, entries, best_of(study, len(lines), len(every)))
    return ax


@dataclass(frozen=True)
class _Line:
    words: tuple[str, ...]
    first: int  # its first setting, in the study's order
    x: Floats  # from the best setting to the worst; NaN where there is no such parameter
    mean: Floats
    low: Floats
    high: Floats

    def draw(self, ax: Axes, name: str, colour: Any, marker: str, limits: Limits | None) -> Any:
        if np.isnan(self.x[0]):
            ax.axhline(self.mean[0], color=colour, linestyle="--", linewidth=1.3)
            return key(name, color=colour, linestyle="--")
        x, mean, low, high = np.array([self.x, self.mean, self.low, self.high])[:, self.x.argsort()]
        # The band of a mean far off the scale would cover everything.
        seen = limits.contains(mean) if limits else np.isfinite(mean)
        ax.fill_between(x, low, high, where=seen, color=colour, alpha=0.2, linewidth=0)
        ax.plot(x, mean, ".-" if len(x) <= 12 else "-", color=colour, linewidth=1.3, markersize=5)
        ax.plot(self.x[0], self.mean[0], marker, color=colour, markersize=6, zorder=3)
        return key(name, color=colour, marker=marker, linestyle="-")


def _lines(study: Study, parameter: str) -> list[_Line]:
    """The settings that differ in this parameter alone form a line. The best line comes first."""
    groups: dict[tuple[str, ...], dict[int, Any]] = {}
    for at in study.ranking:
        setting = study.settings[at]
        words, x = setting.words, setting.parameters.get(parameter)
        if is_number(x):
            words = tuple(word for word in words if not word.startswith(f"{parameter}="))
        groups.setdefault(words, {})[at] = x if is_number(x) else np.nan
    summary = study.summary[["mean", "low", "high"]].to_numpy()
    return [
        _Line(name, min(x), np.array(list(x.values()), float), *summary[list(x)].T)
        for name, x in groups.items()
    ]


def _scale_for(ax: Axes, values: Floats) -> None:
    """A logarithmic axis if that spaces the values more evenly, and a tick at each of a few."""

    def unevenness(places: Floats) -> float:
        return float(np.diff(places).max() / np.ptp(places))

    if values[0] > 0 and values[-1] >= 8 * values[0]:
        ax.set_xscale("log" if unevenness(np.log(values)) < unevenness(values) else "linear")
    places = np.log(values) if ax.get_xscale() == "log" else values
    if np.diff(places).min() > np.ptp(places) / 12:
        ax.set_xticks(values, [f"{value:.3g}" for value in values])
        ax.xaxis.set_minor_locator(NullLocator())
    ends = places[[0, -1]] + 0.04 * np.ptp(places) * np.array([-1, 1])
    ax.set_xlim(*(np.exp(ends) if ax.get_xscale() == "log" else ends))


def _mark_missing(
    ax: Axes, lines: list[_Line], palette: Any, maximised: bool, name: str
) -> list[Any]:
    """Crosses along the bad edge, a row for each line. Gives the legend's entry."""
    lost = [(it.x[np.isnan(it.mean)], colour) for it, colour in zip(lines, palette, strict=True)]
    if not (lost := [(x, colour) for x, colour in lost if len(x)]):
        return []
    for row, (x, colour) in enumerate(lost, 1):
        height = np.full(len(x), 0.02 * row if maximised else 1 - 0.02 * row)
        ax.plot(x, height, "x", color=colour, ms=4, transform=ax.get_xaxis_transform())
    bottom, top = ax.get_ylim()
    room = 0.02 * (len(lost) + 1) * (top - bottom)
    ax.set_ylim((bottom - room, top) if maximised else (bottom, top + room))
    return [key(name, marker="x", color=GREY)]
