"""Methods crossed with grids of their settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.errors import Error, did_you_mean
from tdlab.methods.method import REGISTRY, Method
from tdlab.parts.tiles import Tiles

MOST_SETTINGS = 100_000
OF_TILES = "tilings", "bins"  # these may be swept as if they were the method's own


class GridPoint(NamedTuple):
    method: Method
    swept: tuple[str, ...]  # the settings that the grid gave it


def grid_points(methods: Sequence[Method], grid: Mapping[str, Any]) -> list[GridPoint]:
    """Each method with every combination of values of the settings that it has."""
    values = {name: _values_to_sweep(name, given) for name, given in grid.items()}
    known = {name for method in methods for name in _sweepable(method)}
    for name in values.keys() - known:
        names = " or ".join(dict.fromkeys(method.name for method in methods))
        raise Error(f"{name} is not a setting of {names}.{did_you_mean(name, known)}")
    owned = [{k: v for k, v in values.items() if k in _sweepable(method)} for method in methods]
    check_count(sum(math.prod(map(len, own.values())) for own in owned))
    return [
        GridPoint(with_settings(method, dict(zip(own, combination, strict=True))), tuple(own))
        for method, own in zip(methods, owned, strict=True)
        for combination in product(*own.values())
    ]


def check_count(settings: int) -> None:
    if settings > MOST_SETTINGS:
        raise Error(
            f"That makes {settings:,} settings, and a study holds at most {MOST_SETTINGS:,}."
        )


def names_a_setting(name: str) -> bool:
    """Whether some method has this setting, or one of which it is a likely misspelling."""
    known = {each for method in REGISTRY.values() for each in _sweepable(method)}
    return bool(get_close_matches(name, known, cutoff=0.8))


def with_settings(method: Method, values: dict[str, Any]) -> Method:
    """As `dataclasses.replace`, at half the cost: a study makes thousands of methods."""
    if of_tiles := {name: values.pop(name) for name in OF_TILES if name in values}:
        values["tiles"] = replace(values.get("tiles") or method.tiles or Tiles(), **of_tiles)
    changed = with_checked_settings(method, values)
    changed.__post_init__()
    return changed


def with_checked_settings(method: Method, values: dict[str, Any]) -> Method:
    """The same, for values that such a method has accepted already."""
    changed = object.__new__(type(method))
    vars(changed).update(vars(method), **values)
    return changed


def listed(name: str, given: Any) -> list[Any]:
    """The values of a list, tuple, range or array. Anything else is a single value."""
    if not isinstance(given, list | tuple | range | np.ndarray) or getattr(given, "ndim", 1) == 0:
        return [given]
    if not 0 < len(given) <= MOST_SETTINGS:
        raise Error(f"{name} needs from 1 to {MOST_SETTINGS:,} values, not {len(given):,}.")
    return given.tolist() if isinstance(given, np.ndarray) else list(given)


def _values_to_sweep(name: str, given: Any) -> list[Any]:
    """A policy or a table is itself an array or a list, so only a list of whole ones is swept."""
    if isinstance(given, np.ndarray):
        is_one_value = name in ("policy", "target", "features") or (
            name == "initial" and given.ndim != 1
        )
    else:
        is_list = isinstance(given, list | tuple | range)
        is_one_value = (
            is_list and name in ("policy", "target") and any(isinstance(it, Real) for it in given)
        )
    return [given] if is_one_value else listed(name, given)


def _sweepable(method: Method | type[Method]) -> list[str]:
    return [*method.setting_names(), *OF_TILES]
