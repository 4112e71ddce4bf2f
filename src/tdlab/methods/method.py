"""A method's settings, and the registry of methods."""

from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

from tdlab.base import checks
from tdlab.base.budget import Budget
from tdlab.base.errors import Error, did_you_mean
from tdlab.parts import schedules
from tdlab.parts.schedules import Exponential, Linear, Schedule, Visits
from tdlab.parts.tiles import Tiles

if TYPE_CHECKING:
    from tdlab.methods.rule import Rule
    from tdlab.methods.setup import Setup

REGISTRY: dict[str, type["Method"]] = {}
_NUMBER = int | float | None
_SHORT = int | str | Linear | Exponential | Visits | Tiles | None  # settings that print briefly


@dataclass(frozen=True)
class Defaults:
    """What a method uses where the user gives nothing."""

    alpha: Schedule = Visits(0.8, delay=10)  # noqa: RUF009  (immutable)
    epsilon: Schedule = 0.3
    steps: int = 50_000_000


def setting(default: Any, check: Callable[..., Any], *limits: Any, **options: Any) -> Any:
    """A field whose value passes through `check(name, value, *limits, **options)`."""
    return field(default=default, metadata={"check": lambda *its: check(*its, *limits, **options)})


n_setting = partial(setting, check=checks.whole_number, high=1_000_000)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Settings:
    """Makes each subclass a frozen dataclass, and registers it if it is given a name."""

    name: ClassVar[str]
    _names: ClassVar[list[str]]
    _checked: ClassVar[list[Field[Any]]]

    def __init_subclass__(cls, name: str | None = None) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
        declared = fields(cls)  # type: ignore[arg-type]  # listed once: a study makes thousands
        cls._names = [each.name for each in declared]
        cls._checked = [each for each in declared if "check" in each.metadata]
        if name is not None:
            cls.name = name
            REGISTRY[name] = cls  # type: ignore[assignment]

    def __new__(cls, *unnamed: Any, **given: Any) -> Self:
        known = cls.setting_names()
        if unnamed:
            raise Error(f"{cls.__name__} takes its settings by name: {', '.join(known)}.")
        for name in given.keys() - known:
            hint = did_you_mean(name, known) or f" It has: {', '.join(known)}."
            raise Error(f"{cls.__name__} has no setting {name!r}.{hint}")
        return super().__new__(cls)

    @classmethod
    def setting_names(cls) -> list[str]:
        return list(cls._names)


class Method(_Settings):
    """The settings that every method has.

    alpha:   the step size, a number or a schedule.
    policy:  a fixed policy to follow: "uniform", a table, an array, a dict or a function.
    initial: the first estimates, a number or an array indexed [state] or [state, action].
    tiles:   the tile coding for continuous observations.
    """

    alpha: Schedule | None = setting(None, schedules.checked, 2.0)
    policy: Any = None
    initial: Any = 0.0
    tiles: Tiles | None = None

    defaults: ClassVar[Defaults] = Defaults()
    # None for a method that needs a table.
    tile_defaults: ClassVar[Defaults | None] = Defaults(Linear(0.2, 0), Linear(0.1, 0), 5_000_000)
    # The policy that is learned about when no `target` is given: the one followed, or "greedy".
    default_target: ClassVar[str | None] = None
    equation: ClassVar[str] = ""  # the update's target, for `explain`
    if_stochastic: ClassVar[str] = ""  # a warning, from a method that assumes determinism

    def __post_init__(self) -> None:
        for each in self._checked:
            value = getattr(self, each.name)
            if not (value is None and each.default is None):
                object.__setattr__(self, each.name, each.metadata["check"](each.name, value))
        if not isinstance(self.tiles, Tiles | None):
            raise Error(f"tiles must be a tdlab.Tiles, not {self.tiles!r}.")

    def rule(self, setup: "Setup") -> "Rule":
        """The learner for one run."""
        raise NotImplementedError

    def code_digest(self) -> str | None:
        """Tells one version of a user's rule from another."""
        return None

    @property
    def learns_q(self) -> bool:
        return False

    @property
    def weighs_by_ratios(self) -> bool:
        """Whether a product of n importance ratios multiplies the step size."""
        return False

    def suitable_defaults(self, *, tiled: bool) -> Defaults:
        if not tiled:
            return self.defaults
        if self.tile_defaults is None:
            raise Error(
                f"{self.name} keeps a record for each state, so it cannot work with tiles. "
                "For continuous observations use a one-step, n-step or trace method, such as sarsa."
            )
        return self.tile_defaults

    def steps_remembered(self, longest_episode: int | None) -> int:
        """How many past observations the tiles must keep."""
        return int(getattr(self, "n", 1))

    def step_cost(self, predecessors: float) -> float:
        """A step's work beside what the default budget allows, given a state's mean ways in."""
        return 1.0

    def completed(self, defaults: Defaults, budget: Budget) -> Self:
        """These settings with the gaps filled in."""
        gaps = {name: getattr(defaults, name) for name in self.gaps()}
        for name, schedule in gaps.items():
            if isinstance(schedule, Linear | Exponential) and not budget:  # it has nothing to span
                gaps[name] = min(schedule.start, 0.1)
        return replace(self, **gaps) if gaps else self

    def gaps(self) -> list[str]:
        return ["alpha"] if self.alpha is None and "alpha" in self.setting_names() else []

    def settings(self) -> dict[str, Any]:
        """The settings that differ from the class's own."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {
            each.name: value
            for each, value in values
            if not (isinstance(value, int | float | str | None) and value == each.default)
        }

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={setting_text(it)}" for name, it in self.settings().items())
        return f"{type(self).__name__}({shown})"


class Control(Method):
    """A method that learns action values, and explores unless it is given a `policy`.

    epsilon:     the probability of a random action, a number or a schedule.
    temperature: explore by softmax instead.
    """

    epsilon: Schedule | None = setting(None, schedules.checked, 1.0)
    temperature: Schedule | None = setting(None, schedules.checked, 1e300, positive=True)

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
    defaults = Defaults(Visits(0.7, delay=30), Exponential(0.3, 0.001))

    def suitable_defaults(self, *, tiled: bool) -> Defaults:
        if tiled or (self.policy is None and getattr(self, "target", None) is None):
            return super().suitable_defaults(tiled=tiled)
        return Defaults()


def setting_value(value: Any) -> float | str | None:
    """A setting as a table's cell: a number, or a few characters."""
    return value if isinstance(value, _NUMBER) else setting_text(value)


def setting_text(value: Any) -> str:
    """A setting in a few characters."""
    if isinstance(value, float):
        return f"{value:g}"
    return str(value) if isinstance(value, _SHORT) else "given"
