"""Methods crossed with grids of parameters."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from tdlab.core.errors import Error, did_you_mean
from tdlab.core.tiles import Tiles
from tdlab.methods.method import Method, setting_text

MOST_SETTINGS = 100_000
_OF_TILES = "tilings", "bins"


@dataclass(frozen=True, eq=False)
class Setting:
    """A method with one value of each parameter."""

    method: Method
    parameters: dict[str, Any]  # those that were swept, or that tell it from its namesakes

    @property
    def label(self) -> str:
        shown = (f"{name}={setting_text(value)}" for name, value in self.parameters.items())
        return " ".join([self.method.name, *shown])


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
    return settings


def _listed(name: str, given: Any) -> list[Any]:
    if not isinstance(given, list | tuple | range | np.ndarray):
        return [given]
    if not 0 < len(given) <= MOST_SETTINGS:
        raise Error(f"{name} needs from 1 to {MOST_SETTINGS:,} values, not {len(given):,}.")
    return list(given)


def _parameters(method: Method) -> list[str]:
    return [*method.setting_names(), *_OF_TILES]


def _with(method: Method, values: dict[str, Any]) -> Method:
    if of_tiles := {name: values.pop(name) for name in _OF_TILES if name in values}:
        values["tiles"] = replace(values.get("tiles") or method.tiles or Tiles(), **of_tiles)
    return replace(method, **values)


def _value(method: Method, name: str) -> Any:
    return getattr(method.tiles if name in _OF_TILES else method, name)


def _differences(method: Method, methods: Sequence[Method]) -> list[str]:
    namesakes = [other for other in methods if type(other) is type(method)]
    return [
        name
        for name in method.setting_names()
        if len({setting_text(getattr(other, name)) for other in namesakes}) > 1
    ]
