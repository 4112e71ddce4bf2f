"""Turns a user's rule into a method."""

import inspect
import re
from typing import Any

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.jit.part import is_builtin
from tdlab.methods.method import REGISTRY, Control, Method
from tdlab.methods.rule import Rule, StateRule
from tdlab.methods.settings import setting
from tdlab.methods.setup import Setup

_RESERVED = "gamma", "random", "target", "Q", "V", "encoder", "begin", "observe", "leave", "tick"
_CHECKS: dict[Any, tuple[Any, ...]] = {
    "float": (checks.number,),
    "int": (checks.whole_number, -(2**62)),
    "bool": (checks.flag,),
}


def method(rule: type[Rule]) -> type[Method]:
    """A class decorator that turns a rule into a method, and registers it.

    Parameters
    ----------
    rule : subclass of Rule or StateRule
        Each annotated class attribute, a float, int or bool with a default, becomes a setting.

    Returns
    -------
    subclass of Method
        It has the rule's name, and takes its settings beside those that all methods share.

    Examples
    --------
    >>> @tdlab.method
    ... class Cautious(tdlab.Rule):
    ...     caution: float = 0.5
    ...
    ...     def step(self, S, A, R, S2, terminated, truncated):
    ...         G = R if terminated else R + self.gamma * self.Q.max(S2)
    ...         self.Q.move(S, A, G, self.caution * self.alpha(S, A))
    ...         return self.policy.choose(self.Q, S2)
    >>> Cautious(caution=0.2, epsilon=0.1)
    Cautious(epsilon=0.1, caution=0.2)
    """
    if not (isinstance(rule, type) and issubclass(rule, Rule)):
        raise Error("@tdlab.method decorates a subclass of tdlab.Rule or tdlab.StateRule.")
    if len(inspect.signature(rule.step).parameters) != 7 or rule.step is Rule.step:
        raise Error(f"{rule.__name__} needs step(self, S, A, R, S2, terminated, truncated).")
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "-", rule.__name__).lower()
    if name in REGISTRY and REGISTRY[name].trusted:
        name = f"my-{name}"
    base = Method if issubclass(rule, StateRule) else Control
    annotations = {
        field: kind
        for cls in rule.__mro__[::-1]
        if not is_builtin(cls)
        for field, kind in inspect.get_annotations(cls).items()
        if cls is rule or (getattr(kind, "__name__", kind) in _CHECKS and hasattr(cls, field))
    }
    namespace = {
        "__annotations__": annotations,
        "__doc__": rule.__doc__ or "A rule of your own.",
        "__module__": rule.__module__,
        "__made_from__": rule,
        "rule": lambda self, setup: _made(rule, setup),
        "learns_policy": rule.overrides("policy_probability"),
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
    check = _CHECKS.get(kind_name := getattr(kind, "__name__", kind))
    if check is None or not hasattr(rule, name):
        raise Error(
            f"The setting {rule.__name__}.{name} must be a float, int or bool with a default. "
            "Make arrays in __init__."
        )
    return setting(getattr(rule, name), *check, doc=f"{kind_name}: A setting of this rule.")
