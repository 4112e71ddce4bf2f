"""`Method`: frozen settings, which make a rule for each run."""

from functools import partial
from typing import ClassVar, cast

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.methods import settings
from tdlab.methods.rule import Rule
from tdlab.methods.settings import Defaults, Settings, Storage, setting
from tdlab.methods.settings import setting_text as setting_text
from tdlab.methods.settings import setting_value as setting_value
from tdlab.methods.setup import Setup
from tdlab.parts import schedules
from tdlab.parts.schedules import Exponential, Schedule, Visits

REGISTRY = cast(dict[str, type["Method"]], settings.REGISTRY)

n_setting = partial(
    setting,
    check=checks.whole_number,
    high=1_000_000,
    doc="int: How many rewards a return takes in before it bootstraps.",
)
target_setting = partial(
    setting,
    None,
    doc='policy: Learn about this policy, or "greedy", while following another. The one followed '
    "must sometimes take every action that the target might.",
)


class Method(Settings):
    """The base of all methods. A method is frozen settings, and can serve any number of runs.

    To write one, decorate a rule with `tdlab.method`.

    Examples
    --------
    >>> method = tdlab.Sarsa(n=4, alpha=0.1)
    >>> isinstance(method, tdlab.Method), method.name, method.settings()
    (True, 'sarsa', {'alpha': 0.1, 'n': 4})
    """

    def rule(self, setup: Setup) -> Rule:
        """The learner for one run."""
        raise NotImplementedError


class Control(Method):
    """A method that learns action values, and explores unless it is given a `policy`."""

    epsilon: Schedule | None = setting(
        None,
        schedules.checked,
        1.0,
        doc="float or schedule: The probability of a random action, which may be a greedy one.",
    )
    temperature: Schedule | None = setting(
        None,
        schedules.checked,
        1e300,
        positive=True,
        doc="float or schedule: Explore by softmax at this temperature, in place of `epsilon`.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(given := self._ways_of_acting()) > 1:
            raise Error(f"Give {given[0]} or {given[1]}, not both: each decides how to act.")

    @property
    def learns_q(self) -> bool:
        return True

    def gaps(self) -> list[str]:
        return super().gaps() + ([] if self._ways_of_acting() else ["epsilon"])

    def _ways_of_acting(self) -> list[str]:
        ways = "epsilon", "temperature", "policy"
        return [name for name in ways if getattr(self, name) is not None]


class OnPolicy(Control):
    """A method that learns the values of its own exploring policy, unless given a `target`."""

    # Exploration must fade for those values to become the optimal ones, and α must keep up.
    defaults: ClassVar[dict[Storage, Defaults]] = Method.defaults | {
        "table": Defaults(Visits(0.7, delay=30), Exponential(0.3, 0.001))
    }

    def suitable_defaults(self, storage: Storage = "table") -> Defaults:
        if storage != "table" or (self.policy is None and self.get("target") is None):
            return super().suitable_defaults(storage)
        return Method.defaults["table"]
