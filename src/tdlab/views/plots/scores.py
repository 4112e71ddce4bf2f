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
)
from tdlab.views.plots.studies import (
    best_of,
    checked,
    cut_outliers,
    leaders,
    names_and_title,
    swept_numbers,
    words,
)

_MOST_ROWS = 20
_MARKERS = "osD<>pXhPd"  # one for each line that can be drawn


def plot_scores(study: Study, ax: Canvas = None) -> Axes:
    """The best settings' mean scores, with 95% intervals."""
    shown, (names, title) = checked(study).ranking[:_MOST_ROWS], names_and_title(study)
    ax, rows = axes_on(ax, (7.6, 1.1 + 0.26 * max(len(shown), 3))), np.arange(len(shown))
    mean, low, high = study.summary[["mean", "low", "high"]].to_numpy()[shown].T
    ax.hlines(rows, low, high, color=BLUE)
    ax.plot(mean, rows, "o", color=BLUE)
    left, right = ax.set_xlim(cut_outliers(mean, study.maximised) or ax.get_xlim())
    for row in np.flatnonzero(~((left <= mean) & (mean <= right))).tolist():
        word = "diverged" if np.isnan(mean[row]) else f"{mean[row]:.4g}, off the scale"
        place: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "center"}
        ax.text(0.5, row, word, color=GREY, ha="center", backgroundcolor="white", size=8, **place)
    ax.set_yticks(rows, [names[at] for at in shown])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    chart(ax, title, study.measure.title, best_of(len(rows), len(names)) or "")
    return ax


def plot_sensitivity(study: Study, ax: Canvas = None, *, parameter: str | None = None) -> Axes:
    """The mean score against a swept parameter, by default the one with the most values.

    Each line is one choice of the others, with a 95% band and a mark at its best point.
    A setting without that parameter is a level, dashed line.
    """
    swept = swept_numbers(checked(study))
    parameter = parameter or next(iter(swept), "any parameter")
    if parameter not in swept:
        way = f"Choose from {', '.join(swept)}." if swept else "Sweep one, as in alpha=[0.1, 0.5]."
        raise Error(f"The study has no range of numbers for {parameter}. {way}")
    every = _lines(study, parameter)
    lines = [every[at] for at in leaders([line.words[0] for line in every], len(_MARKERS))]
    lines.sort(key=lambda line: line.first)
    ax, (names, title) = axes_on(ax), names_and_title(study, (line.words for line in lines))
    palette = colours(len(lines), ordered=len({line.words[0] for line in lines}) == 1)
    limits = cut_outliers(np.concatenate([line.mean for line in lines]), study.maximised)
    looks = zip(lines, names, palette, _MARKERS, strict=False)
    entries = [line.draw(ax, name, colour, marker, limits) for line, name, colour, marker in looks]
    chart(ax, title, text(parameter), study.measure.title)
    _scale_for(ax, np.array(swept[parameter]))
    if limits:
        ax.set(ylim=limits, ylabel=f"{study.measure.title} (the worst are off the scale)")
    entries += _mark_diverged(ax, lines, palette, study.maximised)
    legend(ax, entries, best_of(len(lines), len(every)))
    return ax


@dataclass(frozen=True)
class _Line:
    words: tuple[str, ...]
    first: int  # its first setting, in the study's order
    x: Floats  # from the best setting to the worst; NaN where there is no such parameter
    mean: Floats
    low: Floats
    high: Floats

    def draw(self, ax: Axes, name: str, colour: Any, marker: str, limits: Any) -> Any:
        if np.isnan(self.x[0]):
            ax.axhline(self.mean[0], color=colour, linestyle="--", linewidth=1.3)
            return key(name, color=colour, linestyle="--")
        x, mean, low, high = np.array([self.x, self.mean, self.low, self.high])[:, self.x.argsort()]
        # The band of a mean far off the scale would cover everything.
        seen = mean == mean.clip(*limits or (-np.inf, np.inf))
        ax.fill_between(x, low, high, where=seen, color=colour, alpha=0.2, linewidth=0)
        ax.plot(x, mean, ".-" if len(x) <= 12 else "-", color=colour, linewidth=1.3, markersize=5)
        ax.plot(self.x[0], self.mean[0], marker, color=colour, markersize=6, zorder=3)
        return key(name, color=colour, marker=marker, linestyle="-")


def _lines(study: Study, parameter: str) -> list[_Line]:
    """The settings that differ in this parameter alone form a line. The best line comes first."""
    groups: dict[tuple[str, ...], dict[int, float]] = {}
    for at in study.ranking:
        others = dict(study.settings[at].parameters)
        x = others.pop(parameter) if is_number(others.get(parameter)) else np.nan
        groups.setdefault(words(study.settings[at].method.name, others), {})[at] = x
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


def _mark_diverged(ax: Axes, lines: list[_Line], palette: Any, maximised: bool) -> list[Any]:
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
    return [key("diverged", marker="x", color=GREY)]
