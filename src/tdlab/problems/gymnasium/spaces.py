"""Gymnasium's spaces as tdlab's: labels for discrete values, and ranges for the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter, methodcaller
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp import box
from tdlab.mdp.binned import BinGrid, BinnedAxis
from tdlab.mdp.bins import Bins, Dimension
from tdlab.mdp.outcomes import MOST_STATES
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.product import ProductLabels
from tdlab.problems.builtin.classic_control import known_range
from tdlab.problems.simulation.survey import MOST_PAIRS

MASK_NAMES = "action_masks", "action_mask"  # as a key, a method or an attribute
_MOST_REMEMBERED = 1_000_000


@stored("SpaceLabels")
class SpaceLabels(ProductLabels):
    """A label for each value of a space: an integer, or a flat tuple of its integers.

    The labels are computed rather than listed. `index` also takes a value in the space's own
    form, such as a dict of arrays, and `observation` returns that form.
    """

    def __init__(self, space: Space[Any], noun: str) -> None:
        axes = _axes(space, noun, noun)
        for axis in (axis for axis in axes if not axis.discrete):
            raise Error(
                f"The {noun} space holds {axis.space}, which is not discrete. Use Discrete, "
                "MultiDiscrete, MultiBinary, a Box of integers, or a Tuple or Dict of these."
            )
        ranges = tuple(range(int(axis.low), int(axis.low) + axis.size) for axis in axes)
        if (size := math.prod(map(len, ranges))) > MOST_STATES:
            raise Error(
                f"The {noun} space has 10^{math.floor(math.log10(size))} values or more; "
                f"a table holds at most {MOST_STATES:,}."
            )
        super().__init__(ranges, noun, [axis.name for axis in axes])
        self.space = space
        self._key = _key_of(space)
        self._remembered: dict[Any, int] = {}

    def __identity__(self) -> Any:
        return self.names, self.columns

    def index(self, label: Any) -> int:
        """The position of an observation. This runs on every step, so answers are remembered."""
        try:
            return self._remembered[label if self._key is None else self._key(label)]
        except (LookupError, TypeError, AttributeError, ValueError):
            return self._look_up(label)

    def _look_up(self, label: Any) -> int:
        found = self.get(label)
        if found is None:
            raise Error(f"The {self.noun} {label!r:.200} is not in its space, {self.space}.")
        if len(self._remembered) < _MOST_REMEMBERED:
            with suppress(LookupError, TypeError, AttributeError, ValueError):
                self._remembered[label if self._key is None else self._key(label)] = found
        return found

    def parts_of(self, label: Any) -> list[Any]:
        return _leaves(self.space, label)

    def observation(self, index: int) -> Any:
        label = self[index]
        return _in_own_form(self.space, iter(label if isinstance(label, tuple) else [label]))


class _Axis(NamedTuple):
    """One number of an observation or an action."""

    name: str
    low: float
    high: float
    space: Space[Any]  # the part that it belongs to
    discrete: bool = True

    @property
    def size(self) -> int:
        """How many values it has; past the limit of a table, one more than that limit."""
        span = self.high - self.low if self.discrete else math.inf
        return int(min(span, MOST_STATES)) + 1


def axis_sizes(space: Space[Any]) -> list[int]:
    """How many values each dimension of a discrete action space has."""
    return [axis.size for axis in _axes(space, "action", "action")]


def _axes(space: Space[Any], name: str, noun: str) -> list[_Axis]:
    """Each number in a value of the space, in order."""
    parts: list[tuple[str, Any]] = []
    if isinstance(space, Discrete):
        return [_Axis(name, int(space.start), int(space.start) + int(space.n) - 1, space)]
    if isinstance(space, Box):
        bounds = enumerate(
            zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        )
        discrete = space.dtype.kind in "biu"
        return [_Axis(f"{name}_{i}", low, high, space, discrete) for i, (low, high) in bounds]
    if isinstance(space, MultiDiscrete):
        sizes = zip(space.nvec.ravel().tolist(), space.start.ravel().tolist(), strict=True)
        parts = [(f"{name}_{i}", Discrete(n, start=low)) for i, (n, low) in enumerate(sizes)]
    elif isinstance(space, MultiBinary):
        parts = [(f"{name}_{i}", Discrete(2)) for i in range(math.prod(space.shape))]
    elif isinstance(space, Tuple):
        parts = [(f"{name}_{i}", part) for i, part in enumerate(space.spaces)]
    elif isinstance(space, Dict):
        prefix = "" if name == "state" else f"{name}_"
        for key, part in space.items():
            # A mask is often declared as a Box of floats, but holds only zeros and ones.
            if key in MASK_NAMES and isinstance(part, Box) and part.dtype.kind == "f":
                part = MultiBinary(part.low.size)
            parts.append((f"{prefix}{key}", part))
    if not parts:
        wrapper = "TransformObservation" if noun == "state" else "TransformAction"
        raise Error(
            f"The {noun} space holds a {type(space).__name__} space, whose values tdlab cannot "
            f"list. Number them and declare Discrete(n), in the environment or through "
            f"gymnasium.wrappers.{wrapper}. Or give the dynamics to Model.from_function, which "
            "takes any labels."
        )
    return [axis for part_name, part in parts for axis in _axes(part, part_name, noun)]


def _leaves(space: Any, value: Any) -> list[Any]:
    """The numbers in a value, in the order of the axes. A flat label stays as it is."""
    if isinstance(value, np.ndarray | np.generic):
        return list(value.ravel().tolist())
    if isinstance(value, dict) and isinstance(space, Dict):
        return [leaf for key, part in space.items() for leaf in _leaves(part, value.get(key))]
    if isinstance(value, tuple | list):
        fits = isinstance(space, Tuple) and len(space) == len(value)
        parts = zip(space if fits else [None] * len(value), value, strict=True)
        return [leaf for part, item in parts for leaf in _leaves(part, item)]
    return [value]


def _in_own_form(space: Any, numbers: Iterator[int]) -> Any:
    """The value of the space that consists of these numbers."""
    if isinstance(space, Discrete):
        return next(numbers)
    if isinstance(space, Tuple):
        return tuple(_in_own_form(part, numbers) for part in space)
    if isinstance(space, Dict):
        return {key: _in_own_form(part, numbers) for key, part in space.items()}
    return np.fromiter(numbers, space.dtype, math.prod(space.shape)).reshape(space.shape)


def _key_of(space: Any) -> Callable[[Any], Any] | None:
    """A quick function that makes a value of the space hashable; None if it already is."""
    if isinstance(space, Discrete):
        return None
    if not isinstance(space, Tuple | Dict):
        return methodcaller("tobytes")
    parts = space.items() if isinstance(space, Dict) else enumerate(space)
    keys = [(place, _key_of(part)) for place, part in parts]
    if not any(key for _, key in keys):
        return itemgetter(*space) if isinstance(space, Dict) else None
    return lambda value: tuple([key(value[at]) if key else value[at] for at, key in keys])


@stored("CompositeBox")
@dataclass(frozen=True, eq=False)
class CompositeBox(box.Box):
    """Observations that are a Tuple or Dict with a Box in it, read as one vector of numbers."""

    observation_space: Space[Any]

    def encode(self, observation: Any) -> tuple[float, ...]:
        return super().encode(_leaves(self.observation_space, observation))


@stored("SpaceBins")
class SpaceBins(BinGrid):
    """Bins of a space's numbers. Like `SpaceLabels`, it takes and gives the space's own form."""

    def __init__(self, axes: Sequence[BinnedAxis], space: Space[Any]) -> None:
        super().__init__(axes, [axis.name for axis in _axes(space, "state", "state")])
        self.space = space

    def parts_of(self, label: Any) -> Sequence[Any]:
        return super().parts_of(label) if isinstance(label, str) else _leaves(self.space, label)

    def observation(self, index: int) -> Any:
        return _in_own_form(self.space, iter(self.parts_of(self[index])))


def learning_space(
    observation_space: Any, action_space: Any, bins: Bins | None = None
) -> Pairs | box.Box:
    """The space in which a learner works: a table if one fits, or else a range of vectors."""
    if not (isinstance(observation_space, Space) and isinstance(action_space, Space)):
        raise Error("Give the observation and action spaces as gymnasium.spaces, such as Discrete.")
    actions = SpaceLabels(action_space, "action")
    axes = _axes(observation_space, "state", "state")
    low, high = np.array([(axis.low, axis.high) for axis in axes], float).T.copy()
    if isinstance(observation_space, Box):
        low, high = known_range(low, high)
    if bins is not None:
        ranges = zip(axes, low.tolist(), high.tolist(), strict=True)
        dimensions = [Dimension(it.name, bottom, top, it.discrete) for it, bottom, top in ranges]
        binned = bins.axes(dimensions, MOST_PAIRS // len(actions))
        return Pairs.full(SpaceBins(binned, observation_space), actions)
    if isinstance(observation_space, Box):
        return box.Box(low, high, actions)
    size = math.prod(axis.size for axis in axes)
    fits = size <= MOST_STATES and size * len(actions) <= MOST_PAIRS
    if not fits and any(isinstance(axis.space, Box) for axis in axes):
        return CompositeBox(low, high, actions, observation_space)
    states = SpaceLabels(observation_space, "state")
    if not fits:
        raise Error(
            f"{len(states):,} states with {len(actions):,} actions each are too many: "
            f"a table holds at most {MOST_PAIRS:,} pairs."
        )
    return Pairs.full(states, actions)
