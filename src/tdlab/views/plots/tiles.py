"""Pictures of a tile-coded run: a slice through its first two dimensions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tdlab.base.arrays import Floats
from tdlab.mdp.box import Box
from tdlab.parts.tiles import Tiles
from tdlab.training.task import space_of
from tdlab.views.plots.canvas import BLUE, Canvas, action_colours, axes_on, chart, legend, text
from tdlab.views.subject import Subject

_SAMPLES = 120  # along each dimension
_CELLS: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}


def draw_values(subject: Subject, canvas: Canvas) -> Axes:
    ax, q = axes_on(canvas), _sampled(subject)
    values = q.mean(axis=-1) if subject.predicts else q.max(axis=-1)
    if len(values) == 1:
        left, right, _, _ = _extent(subject)
        ax.plot(np.linspace(left, right, 2 * _SAMPLES + 1)[1::2], values[0], color=BLUE)
    else:
        image = ax.imshow(values, extent=_extent(subject), cmap="viridis", **_CELLS)
        ax.figure.colorbar(image, ax=ax, label="value (white: never visited)")
    _label(ax, subject, "value")
    return ax


def draw_policy(subject: Subject, canvas: Canvas) -> Axes:
    ax, q, names = axes_on(canvas), _sampled(subject), list(box_of(subject).actions)
    several = subject.predicts | ((q == q.max(axis=-1, keepdims=True)).sum(axis=-1) > 1)
    image = np.where(np.isnan(q[..., 0]), np.nan, np.where(several, len(names), q.argmax(axis=-1)))
    colouring, entries = action_colours(names, image)
    ax.imshow(image, extent=_extent(subject), **colouring | _CELLS)
    _label(ax, subject, "")
    legend(ax, entries, "action")
    if len(image) == 1:
        ax.set_yticks([])
    return ax


def box_of(subject: Subject) -> Box:
    """The range that the tiles cover."""
    space = space_of(subject.problem)
    assert isinstance(space, Box)
    return (subject.result.method.tiles or Tiles()).covering(space)


def _sampled(subject: Subject) -> Floats:
    """[y, x, action], with further dimensions at their middles; NaN where nothing was learned."""
    policy, box = subject.result.policy, box_of(subject)
    low, high = box.low, box.high
    fractions = np.full((_SAMPLES if len(low) > 1 else 1, _SAMPLES, len(low)), 0.5)
    across = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    fractions[..., 0], fractions[..., 1:2] = across, across[: len(fractions), None, None]
    q = np.apply_along_axis(policy.action_values, -1, low + (high - low) * fractions)
    untouched = np.isclose(q, subject.result.method.initial, rtol=1e-12, atol=0).all(axis=-1)
    return np.where(untouched[..., None], np.nan, q)


def _extent(subject: Subject) -> tuple[float, float, float, float]:
    box = box_of(subject)
    bottom, top = (box.low[1], box.high[1]) if len(box.low) > 1 else (0, 1)
    return box.low[0], box.high[0], bottom, top


def _label(ax: Axes, subject: Subject, height: str) -> None:
    dimensions = len(box_of(subject).low)
    rest = " (the others at their middles)" * (dimensions > 2)
    second = "observation[1]" if dimensions > 1 else height
    chart(ax, text(subject.title, 90), f"observation[0]{rest}", second)
    ax.grid(False)
