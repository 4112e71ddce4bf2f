"""Puts a tree of parts back as it was, inside compiled code, so that many runs share one call."""

from typing import Any

import numpy as np

from tdlab.jit.packing import Packed
from tdlab.jit.part import Part, address
from tdlab.jit.primitives import copy_bytes, load_words


class Rewinder(Part, trusted=True):
    """Keeps a copy of a part's words, and of each array that a run can change. Compiled only."""

    python_only = ("_copies",)

    def __init__(self, root: Part) -> None:
        self.root = root
        root._packed = packed = Packed(root)
        arrays: dict[int, Any] = {
            at: array
            for part, name, array, at in packed.arrays
            if array.flags.writeable and name not in type(part).not_rewound
        }
        self._copies = [array.copy() for array in arrays.values()]
        self.words, self.count = packed.words, len(arrays)
        self.homes = np.array(list(arrays))
        self.copies = np.array([address(array) for array in self._copies])
        self.sizes = np.array([array.nbytes for array in self._copies])
        self.bytes = int(self.sizes.sum())

    def rewind(self) -> None:
        load_words(self.root, self.words)
        for at in range(self.count):
            copy_bytes(self.homes[at], self.copies[at], self.sizes[at])
