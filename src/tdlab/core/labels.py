"""The user's names for states and actions, and their positions in arrays."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.core.errors import Error, did_you_mean


def as_text(label: object) -> str:
    """A label as JSON and the command line spell it: several columns are joined by commas."""
    return ",".join(map(as_text, label)) if isinstance(label, tuple) else str(label)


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
        if isinstance(self.names, range) and isinstance(label, int):
            return self.names.index(label) if label in self.names else None
        if not isinstance(label, Hashable):
            return None
        found = self._by_name.get(label)
        return self._by_text.get(as_text(label)) if found is None else found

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
        return {as_text(name): index for index, name in enumerate(self.names)}
