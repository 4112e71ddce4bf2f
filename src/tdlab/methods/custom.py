"""Turns a user's rule into a method."""

import inspect
import re
from typing import Any

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.jit.user_code import digest
from tdlab.methods.method import REGISTRY, Control, Method, setting
from tdlab.methods.rule import Rule, StateRule
from tdlab.methods.setup import Setup

_RESERVED = "gamma", "random", "target", "Q", "V", "begin", "observe", "leave", "tick"
_CHECKS: dict[Any, tuple[Any, ...]] = {
    "float": (checks.number,),
    "int": (checks.whole_number, -(2**62)),
    "bool": (checks.flag,),
}


def method(rule: type[Rule]) -> type[Method]:
    """A class decorator: register a `Rule`, and replace it by the class of its settings.

    Each annotated class attribute, a float, int or bool with a default, becomes a setting.
    """
    if not (isinstance(rule, type) and issubclass(rule, Rule)):
        raise Error("@tdlab.method decorates a subclass of tdlab.Rule or tdlab.StateRule.")
    if len(inspect.signature(rule.step).parameters) != 7 or rule.step is Rule.step:
        raise Error(f"{rule.__name__} needs step(self, S, A, R, S2, terminated, truncated).")
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "-", rule.__name__).lower()
    if name in REGISTRY and REGISTRY[name].__module__.startswith("tdlab."):
        name = f"my-{name}"
    base = Method if issubclass(rule, StateRule) else Control
    annotations = inspect.get_annotations(rule)
    namespace = {
        "__annotations__": annotations,
        "__doc__": rule.__doc__ or "A rule of your own.",
        "__module__": rule.__module__,
        "rule": lambda self, setup: _made(rule, setup),
        "code_digest": lambda self: digest(*vars(rule).values()),
        **{field: _setting(rule, base, field, kind) for field, kind in annotations.items()},
    }
    return type(rule.__name__, (base,), namespace, name=name)


def _made(rule: type[Rule], setup: Setup) -> Rule:
    made = rule(setup)
    if not hasattr(made, "Q"):
        raise Error(f"{rule.__name__}.__init__ must begin with super().__init__(setup).")
    return made


def _setting(rule: type[Rule], base: type[Method], name: str, kind: Any) -> Any:
    if hasattr(base, name) or name in _RESERVED:
        raise Error(f"{rule.__name__} may not declare {name!r}: every rule has it already.")
    check = _CHECKS.get(getattr(kind, "__name__", kind))
    if check is None or not hasattr(rule, name):
        raise Error(
            f"The setting {rule.__name__}.{name} must be a float, int or bool with a default. "
            "Make arrays in __init__."
        )
    return setting(getattr(rule, name), *check)
