"""Lets commands share groups of options."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


def with_groups(command: Any) -> Callable[..., None]:
    """Spread each dataclass parameter into its fields, for Typer, and gather them again."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        k: it.annotation for k, it in own.items() if is_dataclass(it.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def spread(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{member: given.pop(member) for member in members[name]})
        command(**given)

    # A command's first group says how to read its input. It is seldom needed, so --help ends on it.
    names = sorted(own, key=lambda name: name == next(iter(groups), None))
    flat = [each for name in names for each in members.get(name, {name: own[name]}).values()]
    flat = [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    spread.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in flat}
    return spread
