"""What the pictures of a study share: its groups, and short names for its settings."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes

from tdlab.base.errors import Error
from tdlab.studies.study import Study
from tdlab.views.plots.canvas import CHART_SIZE, Canvas, figure_on, is_number, new_axes, title

_MOST_GROUPS = 12


def checked(study: Any) -> Study:
    if not isinstance(study, Study):
        raise Error(f"This draws what compare returns, not {study!r:.60}.")
    return study


def for_each_group(study: Any, canvas: Canvas, draw: Callable[[Study, Canvas], Axes]) -> Axes:
    """Scores that cannot be compared never share an axis, so each group gets axes of its own."""
    groups = checked(study).groups
    if len(groups) == 1:
        return draw(study, canvas)
    if isinstance(canvas, Axes) or len(groups) > _MOST_GROUPS:
        raise Error(
            f"This study has {len(groups):,} groups whose scores cannot be compared. Draw one of "
            f"study.groups, or give a figure, which holds up to {_MOST_GROUPS}."
        )
    figure = figure_on(canvas, (CHART_SIZE[0], 0.8 * CHART_SIZE[1] * len(groups)))
    drawn = [draw(it, new_axes(figure, len(groups), 1, at)) for at, it in enumerate(groups, 1)]
    return drawn[0]


def swept_numbers(study: Study) -> dict[str, list[float]]:
    """Each parameter that takes several numbers, with those numbers; the richest comes first."""
    found: dict[str, set[float]] = {}
    for setting in study.settings:
        for name, value in setting.parameters.items():
            found.setdefault(name, set()).update([value] if is_number(value) else [])
    richest = sorted(found, key=lambda name: (-len(found[name]), name != "alpha"))
    return {name: sorted(found[name]) for name in richest if len(found[name]) > 1}


def names_and_title(study: Study, described: Iterable[Sequence[str]] = ()) -> tuple[list[str], str]:
    """Names for the settings, or for other lists of words. What all share goes in the title."""
    described = list(described) or [setting.words for setting in study.settings]
    shared = [word for word in described[0] if all(word in each for each in described)]
    names = [" ".join(word for word in each if word not in shared) for each in described]
    seeds = f"{len(study.seeds):,} seeds, 95% intervals" if len(study.seeds) > 1 else "one seed"
    news = [word for word in shared if word not in study.name and not word.startswith("problem=")]
    names = [name or each[0] for name, each in zip(names, described, strict=True)]
    return names, title(f"{study.name}: {', '.join(filter(None, [' '.join(news), seeds]))}")


def leaders(methods: Sequence[str], most: int) -> list[int]:
    """The first places of a ranking, given each one's method; every method's best has a place."""
    bests = {method: place for place, method in reversed(list(enumerate(methods)))}.values()
    return sorted(list(dict.fromkeys([*sorted(bests), *range(len(methods))]))[:most])


def best_of(study: Study, shown: int, count: int) -> str | None:
    """What to say if not all are drawn."""
    if shown == count:
        return None
    return f"{shown} of {count:,}" if study.maximised is None else f"{shown} leaders of {count:,}"
