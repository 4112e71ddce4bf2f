"""What the pictures of a study share: short names for its settings, and a fair scale."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.methods.method import setting_text
from tdlab.studies.study import Study
from tdlab.views.plots.canvas import is_number, text


def checked(study: Any) -> Study:
    if not isinstance(study, Study):
        raise Error(f"This draws what compare returns, not {study!r:.60}.")
    return study


def swept_numbers(study: Study) -> dict[str, list[float]]:
    """Each parameter that takes several numbers, with those numbers; the richest comes first."""
    found: dict[str, set[float]] = {}
    for setting in study.settings:
        for name, value in setting.parameters.items():
            found.setdefault(name, set()).update([value] if is_number(value) else [])
    richest = sorted(found, key=lambda name: (-len(found[name]), name != "alpha"))
    return {name: sorted(found[name]) for name in richest if len(found[name]) > 1}


def words(method: str, parameters: Mapping[str, Any]) -> tuple[str, ...]:
    return method, *(f"{name}={setting_text(value)}" for name, value in parameters.items())


def names_and_title(study: Study, described: Iterable[Sequence[str]] = ()) -> tuple[list[str], str]:
    """Names for the settings, or for other groups of `words`. What all share goes in the title."""
    described = list(described) or [words(it.method.name, it.parameters) for it in study.settings]
    shared = [word for word in described[0] if all(word in each for each in described)]
    names = [" ".join(word for word in each if word not in shared) for each in described]
    seeds = f"{len(study.seeds):,} seeds, 95% intervals" if len(study.seeds) > 1 else "one seed"
    title = f"{text(study.problem.name)}: {text(' '.join(shared), 60)}".removesuffix(": ")
    names = [name or each[0] for name, each in zip(names, described, strict=True)]
    return list(map(text, names)), f"{title} ({seeds})"


def leaders(methods: Sequence[str], most: int) -> list[int]:
    """The first places of a ranking, given each one's method; every method's best has a place."""
    bests = {method: place for place, method in reversed(list(enumerate(methods)))}.values()
    return sorted(list(dict.fromkeys([*sorted(bests), *range(len(methods))]))[:most])


def best_of(shown: int, count: int) -> str | None:
    return f"{shown} leaders of {count:,}" if shown < count else None


def cut_scale(values: Floats, maximised: bool, reach: float) -> tuple[float, float] | None:
    """Limits that go `reach` from the best value, if the worst lies far beyond that."""
    values = values[np.isfinite(values)]
    if len(values) == 0 or not 0 < 2 * reach < np.ptp(values):
        return None
    best = values.max() if maximised else values.min()
    return (best - reach, best + reach / 20) if maximised else (best - reach / 20, best + reach)


def cut_outliers(scores: Floats, maximised: bool) -> tuple[float, float] | None:
    """Limits for when a few settings have blown up, and would flatten all the others."""
    scores = np.sort(scores[np.isfinite(scores)])[:: -1 if maximised else 1]
    if len(scores) < 2:
        return None
    typical = abs(scores[len(scores) // 2] - scores[0])
    size = abs(scores[0])
    return cut_scale(scores, maximised, min(max(5 * typical, 2 * size), 100 * (size or np.inf)))
