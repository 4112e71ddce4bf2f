"""Methods crossed with grids of parameters."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from tdlab.base.errors import Error, did_you_mean
from tdlab.methods.method import REGISTRY, Method, setting_text
from tdlab.parts.tiles import Tiles

MOST_SETTINGS = 100_000
_OF_TILES = "tilings", "bins"


@dataclass(frozen=True, eq=False)
class Setting:
    """A method with one value of each parameter."""

    method: Method
    parameters: dict[str, Any]  # those that were swept, or that tell it from its namesakes
    suffix: str = ""

    @cached_property
    def label(self) -> str:
        shown = (f"{name}={setting_text(value)}" for name, value in self.parameters.items())
        return " ".join([self.method.name, *shown]) + self.suffix


def expand(methods: Sequence[Method], grid: Mapping[str, Any]) -> list[Setting]:
    """Every combination of values, for each method, of the parameters that it has."""
    values = {name: _listed(name, given) for name, given in grid.items()}
    known = {name for method in methods for name in _parameters(method)}
    for name in values.keys() - known:
        names = " or ".join(dict.fromkeys(method.name for method in methods))
        raise Error(f"{name} is not a setting of {names}.{did_you_mean(name, known)}")
    owned = [{k: v for k, v in values.items() if k in _parameters(method)} for method in methods]
    if (count := sum(math.prod(map(len, own.values())) for own in owned)) > MOST_SETTINGS:
        raise Error(f"That makes {count:,} settings, and a study holds at most {MOST_SETTINGS:,}.")
    settings = []
    for method, own in zip(methods, owned, strict=True):
        fixed = [name for name in _differences(method, methods) if name not in own]
        for combination in product(*own.values()):
            chosen = _with(method, dict(zip(own, combination, strict=True)))
            settings.append(Setting(chosen, {k: _value(chosen, k) for k in [*fixed, *own]}))
    return _told_apart(settings)


def names_a_setting(name: str) -> bool:
    """Whether some method has this setting, or one of which it is a likely misspelling."""
    known = {each for method in REGISTRY.values() for each in _parameters(method)}
    return bool(get_close_matches(name, known, cutoff=0.8))


def _told_apart(settings: list[Setting]) -> list[Setting]:
    """Number the settings that would share a label, as two with different policy tables do."""
    counts, seen = Counter(setting.label for setting in settings), Counter[str]()
    for at, setting in enumerate(settings):
        if counts[setting.label] > 1:
            seen[setting.label] += 1
            settings[at] = replace(setting, suffix=f" #{seen[setting.label]}")
    return settings


def _listed(name: str, given: Any) -> list[Any]:
    """A policy may itself be an array or a list, so only a list of whole policies is swept."""
    if not isinstance(given, list | tuple | range | np.ndarray):
        return [given]
    if name in ("policy", "target") and (
        isinstance(given, np.ndarray) or any(isinstance(item, Real) for item in given)
    ):
        return [given]
    if name == "initial" and isinstance(given, np.ndarray) and given.ndim != 1:
        return [given]
    if not 0 < len(given) <= MOST_SETTINGS:
        raise Error(f"{name} needs from 1 to {MOST_SETTINGS:,} values, not {len(given):,}.")
    return list(given)


def _parameters(method: Method | type[Method]) -> list[str]:
    return [*method.setting_names(), *_OF_TILES]


def _with(method: Method, values: dict[str, Any]) -> Method:
    if of_tiles := {name: values.pop(name) for name in _OF_TILES if name in values}:
        values["tiles"] = replace(values.get("tiles") or method.tiles or Tiles(), **of_tiles)
    changed = object.__new__(type(method))  # as `replace` would, at half the cost
    vars(changed).update(vars(method), **values)
    changed.__post_init__()
    return changed


def _value(method: Method, name: str) -> Any:
    return getattr(method.tiles if name in _OF_TILES else method, name)


def _differences(method: Method, methods: Sequence[Method]) -> list[str]:
    namesakes = [other for other in methods if type(other) is type(method)]
    return [
        name
        for name in method.setting_names()
        if len({setting_text(getattr(other, name)) for other in namesakes}) > 1
    ]
