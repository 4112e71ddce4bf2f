"""Checks of users' parameters, made once at the boundary."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from pathlib import Path

from tdlab.base.errors import Error, did_you_mean


def number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> float:
    """`value` as a finite float from `low` to `high`; `above` leaves out `low` itself."""
    if isinstance(value, Real) and not isinstance(value, bool):
        real = float(value)
        if math.isfinite(real) and low <= real <= high and not (above and real == low):
            return real
    limits = [f"{'above' if above else 'at least'} {low:g}"] if low > -math.inf else []
    limits += [f"at most {high:g}"] if high < math.inf else []
    wanted = f"a number {' and '.join(limits)}" if limits else "a finite number"
    raise Error(f"{name} must be {wanted}, not {value!r}.")


def whole_number(name: str, value: object, low: int = 1, high: int = 2**62) -> int:
    """`value` as an int from `low` to `high`. A float such as 1e6 counts."""
    exact = int(value) if isinstance(value, float) and value.is_integer() else value
    if isinstance(exact, Integral) and not isinstance(exact, bool) and low <= int(exact) <= high:
        return int(exact)
    limits = f"of at least {low}" if high == 2**62 else f"from {low} to {high:,}"
    raise Error(f"{name} must be a whole number {limits}, not {value!r}.")


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """`value`, if it is among `choices`."""
    if isinstance(value, str) and value in choices:
        return value
    hint = did_you_mean(str(value), choices) or f" Choose from: {', '.join(choices)}."
    raise Error(f"Unknown {name} {value!r}.{hint}")


def flag(name: str, value: object) -> bool:
    """`value`, if it is True or False."""
    if isinstance(value, bool):
        return value
    raise Error(f"{name} must be True or False, not {value!r}.")


def path(name: str, value: object) -> Path:
    """`value` as a Path, with any ~ expanded."""
    if isinstance(value, str | os.PathLike):
        return Path(os.path.expanduser(value))  # noqa: PTH111  (Path's raises at ~$model.xlsx)
    raise Error(f"{name} must be given as a path, not {value!r:.80}.")


def progress(value: object) -> None:
    if value and not callable(value):
        raise Error(f"progress must be a function of the fraction done, not {value!r:.80}.")


def seed(value: object) -> int:
    return whole_number("seed", value, 0)


def discount(gamma: object, default: float) -> float:
    """The discount to use: the one given, or else the problem's own."""
    return default if gamma is None else number("gamma", gamma, 0, 1)
