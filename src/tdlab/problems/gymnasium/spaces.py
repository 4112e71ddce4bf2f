"""Gymnasium's discrete spaces as labels, computed rather than listed."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from tdlab.base.errors import Error
from tdlab.mdp import box
from tdlab.mdp.building import MOST_STATES
from tdlab.mdp.labels import Labels, as_integer
from tdlab.mdp.pairs import Pairs
from tdlab.problems.builtin.classic_control import known_range
from tdlab.problems.simulator import MOST_PAIRS

_MOST_REMEMBERED = 1_000_000


class SpaceLabels(Labels):
    """A label for each value of a space: an integer, or a flat tuple of its integers.

    They also take and give values in the space's own form.
    """

    def __init__(self, space: Space[Any], noun: str) -> None:
        columns, self._ranges = zip(*_axes(space, noun, noun), strict=True)
        if (size := math.prod(map(len, self._ranges))) > MOST_STATES:
            raise Error(
                f"The {noun} space has 10^{math.floor(math.log10(size))} values or more; "
                f"a table holds at most {MOST_STATES:,}."
            )
        names = self._ranges[0] if len(columns) == 1 else _Product(self._ranges)
        super().__init__(names, noun, columns)
        self.space = space
        self._key = _key_of(space)
        self._remembered: dict[Any, int] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return SpaceLabels, (self.space, self.noun)

    def index(self, label: Any) -> int:
        """The position of an observation. This runs on every step, so answers are remembered."""
        try:
            return self._remembered[label if self._key is None else self._key(label)]
        except (LookupError, TypeError, AttributeError, ValueError):
            return self._learn(label)

    def _learn(self, label: Any) -> int:
        found = self.get(label)
        if found is None:
            raise Error(f"The {self.noun} {label!r:.200} is not in its space, {self.space}.")
        if len(self._remembered) < _MOST_REMEMBERED:
            with suppress(LookupError, TypeError, AttributeError, ValueError):
                self._remembered[label if self._key is None else self._key(label)] = found
        return found

    def get(self, label: Any) -> int | None:
        parts = label.split(",") if isinstance(label, str) else _leaves(self.space, label)
        if len(parts) != len(self._ranges):
            return None
        position = 0
        for part, values in zip(map(as_integer, parts), self._ranges, strict=True):
            if part is None or part not in values:
                return None
            position = position * len(values) + part - values.start
        return position

    def observation(self, index: int) -> Any:
        label = self[index]
        return _native(self.space, iter(label if isinstance(label, tuple) else [label]))

    def to_columns(self, indices: Any = slice(None)) -> dict[str, Any]:
        parts = np.unravel_index(np.arange(len(self))[indices], list(map(len, self._ranges)))
        named = zip(self.columns, parts, self._ranges, strict=True)
        return {column: part + values.start for column, part, values in named}


class _Product(Sequence[tuple[int, ...]]):
    """Every combination of some ranges, with the last varying fastest."""

    def __init__(self, ranges: tuple[range, ...]) -> None:
        self.ranges = ranges

    def __len__(self) -> int:
        return math.prod(map(len, self.ranges))

    def __getitem__(self, index: Any) -> Any:
        rest, parts = range(len(self))[index], []
        for values in reversed(self.ranges):
            rest, offset = divmod(rest, len(values))
            parts.append(values[offset])
        return tuple(reversed(parts))

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return product(*self.ranges)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Product) and self.ranges == other.ranges

    def __repr__(self) -> str:
        return f"product{self.ranges}"


def _axes(space: Space[Any], name: str, noun: str) -> list[tuple[str, range]]:
    """The name and the values of each integer in the space."""
    parts: list[tuple[str, Any]] = []
    if isinstance(space, Discrete):
        return [(name, range(int(space.start), int(space.start) + int(space.n)))]
    if isinstance(space, MultiDiscrete):
        sizes = zip(space.nvec.ravel().tolist(), space.start.ravel().tolist(), strict=True)
        parts = [(f"{name}_{i}", Discrete(n, start=low)) for i, (n, low) in enumerate(sizes)]
    elif isinstance(space, MultiBinary):
        parts = [(f"{name}_{i}", Discrete(2)) for i in range(math.prod(space.shape))]
    elif isinstance(space, Box) and space.dtype.kind in "biu":
        bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        return [
            (f"{name}_{i}", range(low, min(high, low + MOST_STATES) + 1))  # `len` must not overflow
            for i, (low, high) in enumerate(bounds)
        ]
    elif isinstance(space, Tuple):
        parts = [(f"{name}_{i}", part) for i, part in enumerate(space.spaces)]
    elif isinstance(space, Dict):
        prefix = "" if name == "state" else f"{name}_"
        parts = [(f"{prefix}{key}", part) for key, part in space.spaces.items()]
    if not parts:
        flatten = " For tiles, wrap it in gymnasium.wrappers.FlattenObservation."
        raise Error(
            f"The {noun} space holds {space}, which is not discrete. Use Discrete, MultiDiscrete, "
            "MultiBinary, a Box of integers, or a Tuple or Dict of these."
            + (flatten if noun == "state" else "")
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


def _native(space: Any, numbers: Iterator[int]) -> Any:
    if isinstance(space, Discrete):
        return next(numbers)
    if isinstance(space, Tuple):
        return tuple(_native(part, numbers) for part in space)
    if isinstance(space, Dict):
        return {key: _native(part, numbers) for key, part in space.items()}
    return np.fromiter(numbers, space.dtype, math.prod(space.shape)).reshape(space.shape)


def _key_of(space: Any) -> Callable[[Any], Any] | None:
    """The quickest way to make a value hashable; None if it is already."""
    if isinstance(space, Discrete):
        return None
    if not isinstance(space, Tuple | Dict):
        return methodcaller("tobytes")
    parts = space.items() if isinstance(space, Dict) else enumerate(space)
    keys = [(place, _key_of(part)) for place, part in parts]
    if not any(key for _, key in keys):
        return itemgetter(*space) if isinstance(space, Dict) else None
    return lambda value: tuple([key(value[at]) if key else value[at] for at, key in keys])


def learning_space(observation_space: Any, action_space: Any) -> Pairs | box.Box:
    """What a learner needs to know of two spaces: a table's pairs, or a box to cover with tiles."""
    if not (isinstance(observation_space, Space) and isinstance(action_space, Space)):
        raise Error("Give the observation and action spaces as gymnasium.spaces, such as Discrete.")
    actions = SpaceLabels(action_space, "action")
    if isinstance(observation_space, Box):
        low, high = observation_space.low, observation_space.high
        return box.Box(*known_range(low.ravel().astype(float), high.ravel().astype(float)), actions)
    states = SpaceLabels(observation_space, "state")
    if len(states) * len(actions) > MOST_PAIRS:
        raise Error(
            f"{len(states):,} states with {len(actions):,} actions each are too many: "
            f"a table holds at most {MOST_PAIRS:,} pairs."
        )
    return Pairs.full(states, actions)
