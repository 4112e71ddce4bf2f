"""The rows of a study, and labels that show everything in which they differ."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Real
from typing import Any, cast

from tdlab.base.stored import stored
from tdlab.methods.method import Method
from tdlab.methods.settings import setting_text
from tdlab.problems.loading import Problem
from tdlab.studies.grids import OF_TILES, GridPoint, grid_points

_LONGEST_TEXT = 40  # characters of a list that is shown in a label
_ABSENT = object()


@stored("Setting")
@dataclass(frozen=True, eq=False)
class Setting:
    """One row of a study: a method with one value of each of its settings, on one problem.

    Attributes
    ----------
    method : Method
        The method as it ran, with its defaults filled in.
    parameters : dict
        What was swept, and whatever else differs from other rows.
    texts : dict
        Each of the `parameters` as the label shows it.
    label : str
        The method's name and the `texts`. No other row of the study has the same label.
    problem : Model, Simulator or Environment
    gamma : float or None
        The discount, or None for the long-run average.
    group : int
        Only rows of the same group have scores that can be compared.
    """

    method: Method
    parameters: dict[str, Any]
    suffix: str = ""  # tells apart rows that are alike in every setting
    texts: dict[str, str] = field(default_factory=dict)
    problem: Problem = field(default=None, repr=False)  # type: ignore[assignment]
    gamma: float | None = None
    group: int = 0

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The parts of the label, such as ("sarsa", "alpha=0.1")."""
        shown = (f"{name}={text}" for name, text in self.texts.items())
        return self.method.name, *shown, *self.suffix.split()

    @cached_property
    def label(self) -> str:
        return " ".join(self.words)

    def cell(self, name: str) -> Any:
        """A parameter as a table holds it: a number, a text, or None if this row has none."""
        value = self.parameters.get(name)
        return value if isinstance(value, Real | None) else self.texts[name]

    def all_cells(self) -> dict[str, Any]:
        """The problem, the discount, and every setting and parameter, as a table holds them."""
        own = _values(self.method)
        cells: dict[str, Any] = {"problem": self.problem.name, "gamma": self.gamma}
        cells |= {k: v if isinstance(v, Real | None) else _text(v) for k, v in own.items()}
        return cells | {name: self.cell(name) for name in self.parameters}


def expand(methods: Sequence[Method], grid: Mapping[str, Any]) -> list[Setting]:
    """Each method with every combination of the grid's values, labelled."""
    points = grid_points(methods, grid)
    return labelled([Setting(point.method, {}) for point in points], points)


def labelled(rows: Sequence[Setting], points: Sequence[GridPoint]) -> list[Setting]:
    """The rows, with what was swept and what else differs put before their own `parameters`."""
    parameters = []
    values = [_values(row.method, point.swept) for row, point in zip(rows, points, strict=True)]
    differing = _differing(values)
    for row, point, own in zip(rows, points, values, strict=True):
        others = [
            name
            for name, value in own.items()
            if name in differing
            and name not in point.swept
            and value is not None
            and (differing[name] or not is_off(row.method, name))
        ]
        of_problem = {f"problem.{k}" if k in own else k: v for k, v in row.parameters.items()}
        parameters.append({name: own[name] for name in (*others, *point.swept)} | of_problem)
    texts = _distinct_texts(parameters)
    settings = [
        replace(row, parameters=own, texts={k: texts[k][_key(v)] for k, v in own.items()})
        for row, own in zip(rows, parameters, strict=True)
    ]
    suffixes = numbering([setting.label for setting in settings])
    return [
        replace(setting, suffix=suffix) if suffix else setting
        for setting, suffix in zip(settings, suffixes, strict=True)
    ]


def is_off(method: Method, name: str) -> bool:
    """Whether a setting is at a default that does nothing, so that it is as if it were absent."""
    value = getattr(method, name, _ABSENT)
    if not isinstance(value, int | float | None) or name in method.settings():
        return False
    return not value or (name, value) == ("n", 1)


def numbering(texts: Sequence[str]) -> list[str]:
    """Suffixes that tell equal texts apart: " #1", " #2" and so on, or "" for a unique text."""
    counts, seen, suffixes = Counter(texts), Counter[str](), []
    for text in texts:
        seen[text] += 1
        suffixes.append(f" #{seen[text]}" if counts[text] > 1 else "")
    return suffixes


def _values(method: Method, swept: Sequence[str] = ()) -> dict[str, Any]:
    """The method's settings. Tiles are given field by field, since their text leaves some out."""
    values = {name: getattr(method, name) for name in method.setting_names()}
    if method.tiles is not None:
        for name in (each.name for each in fields(method.tiles)):
            values[name if name in OF_TILES else f"tiles.{name}"] = getattr(method.tiles, name)
    if "tiles" not in swept:
        del values["tiles"]
    return values


def _differing(rows: list[dict[str, Any]]) -> dict[str, bool]:
    """The settings that differ: true if they take several values, false if some rows lack them."""
    names = dict.fromkeys(name for row in rows for name in row)
    found = {name: {_key(row.get(name, _ABSENT)) for row in rows} for name in names}
    return {name: len(keys - {_ABSENT}) > 1 for name, keys in found.items() if len(keys) > 1}


def _key(value: Any) -> Hashable:
    """Equal for values that are surely the same."""
    try:
        hash(value)
    except TypeError:  # it is, or holds, a list or an array
        return "object", id(value)
    return cast(Hashable, value)


def _distinct_texts(rows: list[dict[str, Any]]) -> dict[str, dict[Hashable, str]]:
    """For each parameter, a text for each of its values, of which no two are the same."""
    values = defaultdict[str, dict[Hashable, Any]](dict)
    for row in rows:
        for name, value in row.items():
            values[name][_key(value)] = value
    found = {}
    for name, own in values.items():
        texts = list(map(_text, own.values()))
        found[name] = {
            key: repr(float(value)) if suffix and isinstance(value, float) else text + suffix
            for (key, value), text, suffix in zip(own.items(), texts, numbering(texts), strict=True)
        }
    return found


def _text(value: Any) -> str:
    if isinstance(value, list | tuple) and len(value) <= _LONGEST_TEXT:
        text = f"({','.join(map(_text, value))})"
        return text if len(text) <= _LONGEST_TEXT else "given"
    name = getattr(value, "__name__", "")
    return name if callable(value) and name.isidentifier() else setting_text(value)
