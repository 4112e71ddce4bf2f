"""The two dimensions of a state that a picture shows, and where it holds the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tdlab.base import checks
from tdlab.base.errors import Error

Dimension = int | str  # its index, or its name
Dimensions = Sequence[Dimension] | None
Held = Mapping[Any, Any] | None


@dataclass(frozen=True)
class Slice:
    """What the user asked for, as `dimensions=` and `at=`. It is false if neither is given."""

    dimensions: Dimensions = None
    at: Held = None

    def __bool__(self) -> bool:
        return self.dimensions is not None or self.at is not None

    def resolve(self, names: Sequence[str]) -> tuple[list[int], dict[int, Any]]:
        """The indices of the dimensions to show, across and then up, and the values held."""
        if not isinstance(self.at, Mapping | None):
            raise Error(f"at must map dimensions to values, as in {{{names[-1]!r}: 0}}.")
        held = {_index(name, names): value for name, value in (self.at or {}).items()}
        if self.dimensions is None:
            shown = [axis for axis in range(len(names)) if axis not in held][:2]
        elif isinstance(self.dimensions, list | tuple):
            shown = [_index(name, names) for name in self.dimensions]
        else:
            shown = []
        wanted = min(len(names), 2)
        if len(shown) != wanted or len(set(shown) - held.keys()) != wanted:
            raise Error(
                f"dimensions must list {wanted} different dimensions that at does not hold. "
                f"They are: {', '.join(names)}."
            )
        return shown, held


def held_text(names: Sequence[str], held: Mapping[int, Any]) -> str:
    """A line for the title."""
    values = (f"{it:.3g}" if isinstance(it, float) else it for it in held.values())
    parts = [f"{names[axis]} = {value}" for axis, value in zip(held, values, strict=True)]
    return f"at {', '.join(parts)}" if parts else ""


def _index(dimension: Any, names: Sequence[str]) -> int:
    if isinstance(dimension, str):
        return list(names).index(checks.one_of("dimension", dimension, names))
    return checks.whole_number("A dimension", dimension, 0, len(names) - 1)
