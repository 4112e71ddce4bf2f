"""The user's names for states and actions, and their positions in arrays."""

import re
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.arrays import Indices
from tdlab.base.errors import Error, did_you_mean
from tdlab.base.stored import stored

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")


def as_text(label: object) -> str:
    """A label as JSON and the command line spell it: several columns are joined by commas."""
    return ",".join(map(as_text, label)) if isinstance(label, tuple) else str(label)


def tidied(text: str) -> str:
    """Text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def as_integer(label: object) -> int | None:
    """The integer that a label is or plainly spells. `007` is not plain."""
    if isinstance(label, str):
        return int(label) if _PLAIN_INTEGER.fullmatch(label) else None
    if isinstance(label, int | np.integer) or (isinstance(label, float) and label.is_integer()):
        return int(label)
    return None


@stored("Labels")
class Labels:
    """An ordered set of labels. With several `columns`, each label is a tuple."""

    def __init__(
        self, names: Sequence[Hashable], noun: str, columns: Sequence[str] | None = None
    ) -> None:
        self.names = names  # a `range` where the labels are consecutive integers
        self.noun = noun  # "state" or "action", for messages
        self.columns = tuple(columns or [noun])

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Any:
        return self.names[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels) and (
            self.names is other.names or self.names == other.names or list(self) == list(other)
        )

    def __repr__(self) -> str:
        shown = ", ".join(repr(self[index]) for index in range(min(len(self), 6)))
        return f"<{len(self):,} {self.noun}s: {shown}{', ...' if len(self) > 6 else ''}>"

    def get(self, label: Any) -> int | None:
        """The position of a label, given as itself or as its text; None if there is none."""
        if isinstance(label, np.ndarray | np.generic):
            label = label.tolist()
        if isinstance(label, list):
            label = tuple(label)
        if isinstance(self.names, range):
            label = as_integer(label)
            return self.names.index(label) if label is not None and label in self.names else None
        try:
            found = self._by_name.get(label)
        except TypeError:  # unhashable, so no label
            return None
        return self._by_text.get(tidied(as_text(label))) if found is None else found

    def index(self, label: Any) -> int:
        """The position of a label that must be there."""
        found = self.get(label)
        if found is not None:
            return found
        if isinstance(self.names, range):
            hint = f" The {self.noun}s are {self.names[0]} to {self.names[-1]}."
        else:
            hint = did_you_mean(as_text(label), map(as_text, self))
        raise Error(f"Unknown {self.noun} {label!r}.{hint}")

    def lookalikes(self) -> tuple[str, str] | None:
        """The first two names that differ only in case, in width or by a full stop at the end."""
        if isinstance(self.names, range):
            return None
        seen: dict[str, str] = {}
        for name in (name for name in self if isinstance(name, str)):
            plain = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
            if (first := seen.setdefault(plain, name)) != name:
                return first, name
        return None

    def observation(self, index: int) -> Any:
        """The label in the form that a user's function expects it."""
        return self[index]

    def text(self, index: int) -> str:
        return as_text(self[index])

    def to_columns(self, indices: Any = slice(None)) -> dict[str, Any]:
        """The labels at `indices` as the columns of a table."""
        if isinstance(self.names, range):
            return {self.columns[0]: np.arange(self.names.start, self.names.stop)[indices]}
        parts = [self.names] if len(self.columns) == 1 else zip(*self.names, strict=True)
        return {
            column: np.fromiter(part, object, len(self))[indices]
            for column, part in zip(self.columns, parts, strict=True)
        }

    @cached_property
    def _by_name(self) -> dict[Hashable, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {tidied(as_text(name)): index for index, name in enumerate(self.names)}


def in_columns(states: Labels, columns: Sequence[str] | None) -> Labels:
    """The states, with the user's names for the parts of their tuples."""
    if isinstance(columns, str):
        columns = [column.strip() for column in columns.split(",")]
    states = Labels(states.names, states.noun, columns)
    for state in states if len(states.columns) > 1 else ():
        if not isinstance(state, tuple) or len(state) != len(states.columns):
            raise Error(f"State {state!r} does not fit the columns {', '.join(states.columns)}.")
    return states


def ordered_labels(names: Sequence[Hashable], noun: str) -> tuple[Labels, Indices]:
    """Labels for distinct names, and the position that each name takes among them.

    Integers come first, sorted, then tuples of integers, sorted, and then the rest as given.
    """
    integers, tuples, rest = [], [], []
    for index, name in enumerate(names):
        if type(name) is int:
            integers.append(index)
        elif type(name) is tuple and set(map(type, name)) == {int}:
            tuples.append(index)
        else:
            rest.append(index)
    name_at: Any = names.__getitem__
    order = sorted(integers, key=name_at) + sorted(tuples, key=name_at) + rest
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    return Labels(compact(list(map(name_at, order))), noun), position


def compact(names: Sequence[Hashable]) -> Sequence[Hashable]:
    """The names as a `range` if they are consecutive integers, and otherwise as a tuple."""
    names = tuple(names)
    if names and isinstance(first := names[0], int) and set(map(type, names)) == {int}:
        run = range(first, first + len(names))
        if names[-1] == run[-1] and names == tuple(run):
            return run
    return names
