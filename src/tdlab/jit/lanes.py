"""Several parts of one shape, which share a single copy of the compiled code. Compiled only."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from tdlab.jit.packing import Packed
from tdlab.jit.part import Part, address

_Part = TypeVar("_Part", bound=Part)


def part_at(like: _Part, words: int) -> _Part:
    """The part whose words lie at this address, and which has the same shape as `like`."""
    raise NotImplementedError("only a compiled part has words")


def prefetch(where: int) -> None:
    """Begin to bring an address into the cache. It need not be a valid one."""


class Lanes(Part, trusted=True):
    """`lanes[k]` is the k-th part. Python does not see what compiled code does to its numbers."""

    python_only = ("packed",)

    def __init__(self, parts: Sequence[Part]) -> None:
        self.packed = [Packed(part) for part in parts]
        if len({packed.shape for packed in self.packed}) > 1:
            # Meanwhile, a number that a user's code reads has turned from a constant into data.
            self.packed = [Packed(part) for part in parts]
        assert len({packed.shape for packed in self.packed}) == 1
        self.like, self.count = parts[0], len(parts)
        self.addresses = np.array([address(packed.words) for packed in self.packed])

    def __getitem__(self, lane: int) -> Any:
        return part_at(self.like, self.addresses[lane])
