"""What a problem says of itself besides its dynamics, and which objective that leads to."""

from collections.abc import Mapping
from typing import Any, TypedDict

from tdlab.base import checks
from tdlab.base.errors import Error

DEFAULT_GAMMA = 0.99


class ModelSettings(TypedDict, total=False):
    """The keywords that every constructor of a model takes."""

    name: str
    gamma: float
    average: bool  # the objective is the long-run average per step
    time_limit: int | None
    costs: bool  # the rewards given are costs, to be minimised
    method_settings: Mapping[str, Any]  # for learning methods that leave them out


def checked_settings(given: Mapping[str, Any], *, also: tuple[str, ...] = ()) -> dict[str, Any]:
    """The settings as a model stores them. Names in `also` are let through unchecked."""
    for name in given:
        checks.one_of("option", name, (*ModelSettings.__annotations__, *also))
    settings = dict(given)
    checks.flag("costs", settings.get("costs", False))
    if not isinstance(for_methods := settings.get("method_settings", {}), Mapping):
        raise Error(f"method_settings must be a dict of settings by name, not {for_methods!r:.80}.")
    if "gamma" in settings:
        settings["gamma"] = checks.number("gamma", settings["gamma"], 0, 1)
    if "average" in settings:
        settings["average"] = uses_average(False, settings["average"], settings.get("gamma"))
    if settings.get("time_limit") is not None:
        settings["time_limit"] = checks.whole_number("time_limit", settings["time_limit"])
    return settings


def uses_average(
    default: bool, average: object, gamma: object = None, horizon: object = None
) -> bool:
    """Whether the objective is the long-run average, given a call's options and the problem's own.

    An option that was left out is None. A given `gamma` or `horizon` overrides the `default`.
    """
    if average is None:
        return default and gamma is None and horizon is None
    if not checks.flag("average", average):
        return False
    if gamma is not None:
        raise Error(
            "average and gamma are two different objectives: the long-run average per step is "
            "not discounted. Leave out one of them."
        )
    if horizon is not None:
        raise Error(
            "average and horizon are two different objectives: the long-run average per step "
            "counts all steps. Leave out one of them."
        )
    return True
