"""The settings that every method has, and how a method declares more."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, Self, dataclass_transform

from numpy.typing import ArrayLike

from tdlab.base import checks
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.policy import PolicyLike
from tdlab.methods.guesses import unknown_setting
from tdlab.parts import schedules
from tdlab.parts.features import FeatureSet
from tdlab.parts.network.settings import Network
from tdlab.parts.own_features import FeaturesLike, feature_set
from tdlab.parts.schedules import Exponential, Linear, Schedule, Visits
from tdlab.parts.tiles import Tiles

Storage = Literal["table", "linear", "network"]  # how values are kept; each has its own defaults
GivenPolicy = PolicyLike | None
REGISTRY: dict[str, type["Settings"]] = {}


@dataclass(frozen=True)
class Defaults:
    """What a method uses where the user gives nothing."""

    alpha: Schedule = Visits(0.8, delay=10)  # noqa: RUF009  (immutable)
    epsilon: Schedule = 0.3
    steps: int = 50_000_000
    average_step: float = 0.01


def setting(
    default: Any, check: Callable[..., Any] | None = None, *limits: Any, doc: str, **options: Any
) -> Any:
    """A field whose value passes through `check(name, value, *limits, **options)`.

    `doc` is its type, a colon and its meaning, for the method's docstring.
    """
    checking = {"check": lambda *its: check(*its, *limits, **options)} if check else {}
    return field(default=default, metadata={"doc": doc, **checking})


NETWORK_DEFAULTS = Defaults(Linear(1e-3, 0), Linear(0.5, 0.02), 20_000_000, average_step=0.3)


def _instance(name: str, value: object, kind: type) -> object:
    if not isinstance(value, kind):
        raise Error(f"{name} must be a tdlab.{kind.__name__}, not {value!r}.")
    return value


def _features(name: str, value: Any) -> Any:
    feature_set(value)
    return value


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Declared:
    """Makes each subclass a frozen dataclass, and registers it if it is given a name.

    A class that says `trusted=True` runs without checks of its indices. That is not inherited.
    """

    name: ClassVar[str]
    trusted: ClassVar[bool]
    _fields: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls, name: str | None = None, trusted: bool = False) -> None:
        own_doc = cls.__doc__
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
        declared = fields(cls)  # type: ignore[arg-type]  # listed once: a study makes thousands
        cls._fields, cls.trusted = {each.name: each for each in declared}, trusted
        if name is not None:
            cls.name = name
            REGISTRY[name] = cls  # type: ignore[assignment]
            cls.__doc__ = _with_parameters(own_doc or "", cls)
        if trusted and name is not None:
            stored(cls.__name__)(cls)

    def __new__(cls, *unnamed: Any, **given: Any) -> Self:
        if unnamed:
            raise Error(f"{cls.__name__} takes its settings by name: {', '.join(cls._fields)}.")
        for name in given.keys() - cls._fields:
            owners = [it.__name__ for it in REGISTRY.values() if name in it._fields]
            raise unknown_setting(cls.__name__, name, list(cls._fields), owners)
        return super().__new__(cls)

    @classmethod
    def setting_names(cls) -> list[str]:
        """The name of every setting."""
        return list(cls._fields)


class Settings(_Declared):
    """All that `Method` is, apart from making its rule. A subclass overrides what it needs to."""

    alpha: Schedule | None = setting(
        None,
        schedules.checked,
        2.0,
        doc="float or schedule: The step size. With features it means what it means for a table.",
    )
    policy: GivenPolicy = setting(
        None,
        doc='policy: A fixed policy to follow: "uniform", a result\'s policy, a function, a dict, '
        "an array or a file.",
    )
    initial: ArrayLike = setting(
        0.0,
        doc="float or array: The first estimates, indexed [state] or [state, action]. With "
        "features, an array gives the first weights.",
    )
    tiles: Tiles | None = setting(
        None,
        _instance,
        Tiles,
        doc="Tiles: Store the values by tile coding, for continuous observations.",
    )
    features: FeaturesLike | None = setting(
        None,
        _features,
        doc="function, array, Fourier, Polynomial or Sparse: Make the values linear in these "
        "features. A function takes a state to its numbers, and an array is [state, feature].",
    )
    network: Network | None = setting(
        None,
        _instance,
        Network,
        doc="Network: Store the values in a neural network, over the state's numbers or over its "
        "features. `alpha` is then Adam's step size.",
    )
    centring: bool | None = setting(
        None,
        checks.flag,
        doc="bool: Learn what all discounted values have in common as one shared number. It "
        "helps where γ is near 1 and episodes are long. Q-learning and double Q-learning do so in "
        "a table at a γ above 0.99, unless `alpha` or `initial` is given.",
    )
    average_step: float | None = setting(
        None,
        checks.number,
        0,
        100,
        doc="float: The step size of the average reward, as a multiple of `alpha`: the book's "
        "β / α. It is for `average=True`, and for `centring`, where it is at most (1 − γ) / 2 "
        "unless given.",
    )
    restarts: bool | None = setting(
        None,
        checks.flag,
        doc="bool: Spend half of the steps on going back to states that were seen, each in turn. "
        "It needs a model, or a simulator with listed states. Those steps belong to no episode.",
    )

    # The defaults for each kind of storage that the method can use.
    defaults: ClassVar[dict[Storage, Defaults]] = {
        "table": Defaults(),
        "linear": Defaults(Linear(0.2, 0), Linear(0.1, 0), 5_000_000),
        "network": NETWORK_DEFAULTS,
    }
    # The policy that is learned about when no `target` is given: the one followed, or "greedy".
    default_target: ClassVar[str | None] = None
    learns_policy: ClassVar[bool] = False  # its rule overrides `policy_probability`
    stores_values: ClassVar[bool] = True  # so that it needs a representation
    can_centre: ClassVar[bool] = True  # its rule may be given R − R̄ in place of R
    can_share: ClassVar[bool] = True  # pairs with the same afterstate may share an estimate
    centres_by_default: ClassVar[bool] = False  # in a table, at a γ above 0.99, with no `alpha`
    plans_in_sweeps: ClassVar[bool] = False  # it rewrites Q as a whole, not update by update
    equation: ClassVar[str] = ""  # the update's target, for `explain`
    if_stochastic: ClassVar[str] = ""  # a warning, from a method that assumes determinism

    def __post_init__(self) -> None:
        for name, declared in self._fields.items():
            value, check = getattr(self, name), declared.metadata.get("check")
            if check and not (value is None and declared.default is None):
                object.__setattr__(self, name, check(name, value))
        if self.tiles is not None and self.features is not None:
            raise Error("Give tiles or features, not both: each decides how values are stored.")

    def get(self, name: str, default: Any = None) -> Any:
        """A setting that only some methods have, such as "target"; else `default`."""
        return getattr(self, name) if name in self._fields else default

    def settings(self) -> dict[str, Any]:
        """The settings that differ from the class's own."""
        return {
            name: value
            for name, value in self.all_settings().items()
            if not (isinstance(value, int | float | str) and value == self._fields[name].default)
        }

    def all_settings(self) -> dict[str, Any]:
        """Every setting that has a value."""
        return {name: it for name in self._fields if (it := getattr(self, name)) is not None}

    @property
    def learns_q(self) -> bool:
        """Whether the method learns action values, and not just state values."""
        return False

    @property
    def weighs_by_ratios(self) -> bool:
        """Whether a product of n importance ratios multiplies the step size."""
        return False

    @property
    def starts_anywhere(self) -> bool:
        """Whether the run acts in states to which the problem's own starts did not just lead."""
        return self.has_exploring_starts or bool(self.restarts)

    @property
    def has_exploring_starts(self) -> bool:
        """Whether episodes themselves begin in any of a model's states."""
        return False

    @property
    def explores_by_restarts(self) -> bool:
        """Whether the method restarts wherever it can, and then tries each action in turn."""
        return False

    @property
    def representation(self) -> FeatureSet | None:
        """The features that the method asks for, in whichever form they were given."""
        return self.tiles if self.features is None else feature_set(self.features)

    def can_store(self, storage: Storage) -> bool:
        """Whether the method works with such values. tdlab's own with a λ need linear ones."""
        has_traces = self.trusted and "lam" in self._fields
        return storage in self.defaults and not (storage == "network" and has_traces)

    def suitable_defaults(self, storage: Storage = "table") -> Defaults:
        """The defaults for values that are stored in this way, or an error if they cannot be."""
        if not self.can_store(storage):
            needs = "a table" if len(self.defaults) == 1 else "values that are linear"
            used = "tiles or other features" if storage == "linear" else f"a {storage}"
            raise Error(
                f"{self.name} needs {needs}, so it cannot work with {used}. "
                "Use a one-step or n-step method, such as sarsa."
            )
        return self.defaults[storage]

    def check_effective(self, storage: Storage) -> None:
        """Refuse a setting that, beside the others, could have no effect."""

    def steps_remembered(self, longest_episode: int | None) -> int:
        """How far back the rule looks, and so how many observations must be kept."""
        return int(self.get("n", 1))

    def step_cost(self, predecessors: float) -> float:
        """How many ordinary steps one step costs, if so many pairs lead to a typical state."""
        return 1.0

    def default_steps(self, facts: Any) -> int | None:
        """A default budget that depends on the problem's size, if the method has one."""
        return None

    def spelled_out(self, storage: Storage) -> Self:
        """With a value for each setting that was left out and follows from the others."""
        return self

    def gaps(self) -> list[str]:
        """The settings that are still to be filled in from the defaults."""
        return ["alpha"] if self.get("alpha", 0) is None else []

    def completed(self, defaults: Defaults, budget: Budget) -> Self:
        """These settings with the gaps filled in."""
        gaps = {name: getattr(defaults, name) for name in self.gaps()}
        for name, schedule in gaps.items():
            if isinstance(schedule, Linear | Exponential) and not budget:  # it has nothing to span
                gaps[name] = min(schedule.start, 0.1)
        return replace(self, **gaps) if gaps else self

    def __identity__(self) -> object:
        return self.settings()

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={setting_text(it)}" for name, it in self.settings().items())
        return f"{type(self).__name__}({shown})"


def setting_value(value: Any) -> float | str | None:
    """A setting as a table's cell: a number, or a few characters."""
    return value if isinstance(value, int | float | None) else setting_text(value)


def setting_text(value: Any) -> str:
    """A setting in a few characters."""
    if isinstance(value, float):
        return f"{value:g}"
    brief = int | str | Linear | Exponential | Visits | FeatureSet | Network | None
    return str(value) if isinstance(value, brief) else "given"


def _with_parameters(doc: str, cls: Any) -> str:
    """The docstring with a NumPy-style section on the settings, the method's own first."""
    summary, heading, examples = inspect.cleandoc(doc).partition("Examples\n---")
    lines = [summary.rstrip(), "", "Parameters", "----------", *_parameters(cls), ""]
    return "\n".join([*lines, heading + examples]).rstrip()


def _parameters(cls: Any) -> Iterator[str]:
    rare = [name for name in Settings.setting_names() if name != "alpha"]
    for name in sorted(cls._fields, key=rare.__contains__):
        declared = cls._fields[name]
        kind, _, meaning = declared.metadata["doc"].partition(": ")
        filled = {kind: getattr(it, name, None) for kind, it in cls.defaults.items()}
        default = next(iter(filled.values())) if declared.default is None else declared.default
        if len(set(filled.values())) > 1:
            others = (f"{it!r} if {kind}" for kind, it in filled.items() if kind != "table")
            meaning += f" By how values are stored, the default is instead {', '.join(others)}."
        yield f"{name} : {kind}, default {default!r}"
        yield textwrap.indent(textwrap.fill(meaning, 92), "    ")
