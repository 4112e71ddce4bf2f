"""Pictures of a run on continuous states: a slice through two of their dimensions."""

from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tdlab.base import checks
from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.mdp.box import Box
from tdlab.parts.features import FeatureSet
from tdlab.views.plots.canvas import BLUE, Canvas, action_colours, axes_on, chart, legend, title
from tdlab.views.plots.slices import Slice, held_text
from tdlab.views.subject import Subject

_CELLS: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}


class Sampled:
    """A run's estimates on a lattice. Other dimensions are at their middles, unless held."""

    def __init__(self, subject: Subject, wanted: Slice, samples: int = 120) -> None:
        self.subject, self.box = subject, box_of(subject)
        low, high = self.box.low, self.box.high
        self.names = [subject.words.dimension(axis) for axis in range(len(low))]
        self.shown, held = wanted.resolve(self.names)
        self.held: dict[int, Any] = {
            axis: checks.number(name, held.get(axis, self._middle(axis)))
            for axis, name in enumerate(self.names)
            if axis not in self.shown
        }
        middles = (np.arange(samples) + 0.5) / samples
        self.ticks = [low[axis] + (high[axis] - low[axis]) * middles for axis in self.shown]
        if not all(np.isfinite(it).all() for it in (*self.ticks, list(self.held.values()))):
            raise Error("These states have no finite range to draw. Use plot_curves.")
        for at, axis in enumerate(self.shown):
            if self.box.encoded_type[axis] is int:
                self.ticks[at] = np.unique(self.ticks[at].round())

    def _middle(self, axis: int) -> float:
        middle = (self.box.low[axis] + self.box.high[axis]) / 2
        return float(np.floor(middle) if self.box.encoded_type[axis] is int else middle)

    @cached_property
    def points(self) -> Floats:
        """Indexed [up, across, dimension]."""
        lattice = [np.atleast_2d(it) for it in np.meshgrid(*self.ticks)]
        points = np.empty((*lattice[0].shape, len(self.names)))
        for axis, value in (self.held | dict(zip(self.shown, lattice, strict=True))).items():
            points[..., axis] = value
        return points

    @cached_property
    def q(self) -> Floats:
        """Indexed [up, across, action]; NaN where nothing was learned."""
        run = self.subject.result
        q = np.apply_along_axis(run.policy.action_values, -1, self.points)
        if run.method.tiles is None:  # other features reach everywhere
            return np.asarray(q)
        untouched = (np.isclose(q, run.method.initial, rtol=1e-12, atol=0) | np.isinf(q)).all(
            axis=-1
        )
        return np.where(untouched[..., None], np.nan, q)

    @property
    def values(self) -> Floats:
        sign, allowed = self.subject.result.sign, np.ma.masked_invalid(self.q)
        values = (
            allowed.mean(axis=-1) if self.subject.predicts else sign * (sign * allowed).max(axis=-1)
        )
        return np.asarray(values.filled(np.nan))

    @property
    def title(self) -> str:
        return title(self.subject.title, held_text(self.names, self.held))

    def paint(self, ax: Axes, image: Floats, **colouring: Any) -> Any:
        ends = [side[axis] for axis in self.shown for side in (self.box.low, self.box.high)]
        for at, axis in enumerate(self.shown):
            if self.box.encoded_type[axis] is int:  # each whole number gets a cell around it
                ends[2 * at : 2 * at + 2] = self.ticks[at][[0, -1]] + [-0.5, 0.5]
        extent: Any = (*ends, 0, 1)[:4]
        return ax.imshow(image, extent=extent, **colouring | _CELLS)

    def label(self, ax: Axes, height: str) -> None:
        across, up, *_ = [*(self.names[axis] for axis in self.shown), height]
        chart(ax, self.title, across, up)
        ax.grid(False)
        for axis, scale in zip(self.shown, (ax.xaxis, ax.yaxis), strict=False):
            if self.box.encoded_type[axis] is int:
                scale.set_major_locator(MaxNLocator(integer=True))


def draw_values(subject: Subject, canvas: Canvas, wanted: Slice) -> Axes:
    sampled = Sampled(subject, wanted)
    ax, values = axes_on(canvas), sampled.values
    if len(values) == 1:
        ax.plot(sampled.ticks[0], values[0], color=BLUE)
    else:
        unvisited = " (white: never visited)" * bool(np.isnan(values).any())
        image = sampled.paint(ax, values, cmap="viridis")
        ax.figure.colorbar(image, ax=ax, label=subject.worth + unvisited)
    sampled.label(ax, subject.worth)
    return ax


def draw_policy(subject: Subject, canvas: Canvas, wanted: Slice) -> Axes:
    sampled = Sampled(subject, wanted)
    ax, actions = axes_on(canvas), list(sampled.box.actions)

    def likeliest(point: Floats) -> int:
        chances = subject.policy.probabilities(point)
        first, *tied = (action for action, p in chances.items() if p == max(chances.values()))
        return len(actions) if tied else actions.index(first)

    image = np.apply_along_axis(likeliest, -1, sampled.points).astype(float)
    image[np.isnan(sampled.values)] = np.nan
    colouring, entries = action_colours(subject.action_names(actions), image)
    sampled.paint(ax, image, **colouring)
    sampled.label(ax, "")
    legend(ax, entries, "action")
    if len(image) == 1:
        ax.set_yticks([])
    return ax


def box_of(subject: Subject) -> Box:
    """The range that the estimates cover."""
    run = subject.result
    features = run.method.tiles or run.method.features
    box: Box = (
        features.range_in(run.space) if isinstance(features, FeatureSet) else None
    ) or run.space
    return box
