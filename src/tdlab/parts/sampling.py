"""Drawing from many discrete distributions, each in constant time."""

from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Indices, Offsets, frozen, offsets_of, places_in
from tdlab.jit.compilation import kernel
from tdlab.jit.lanes import prefetch
from tdlab.jit.part import Constant, Part, address
from tdlab.jit.primitives import pinned, select, wide_multiply
from tdlab.parts.randomness import Random

_MOST_EVEN_WIDTH = 4
_MOST_PADDING = 1.5  # slots for each entry
_MANTISSA = 2**53 - 1


class Draws(Part, trusted=True):
    """Rows of `width` equally likely slots. `entries` says which entry each slot holds.

    A draw gives a slot, and its entry's label: the next state or the action, which is what the
    following step waits for.
    """

    python_only = ("entries",)

    def __init__(self, width: int, entries: Offsets, labels: Indices) -> None:
        self.width = Constant(width) if width <= _MOST_EVEN_WIDTH else width
        self.labels = frozen(labels[entries])
        self.entries, self.address = entries, address(self.labels)

    def draw(self, row: int, random: Random) -> tuple[int, int]:
        return self.redeem(row, 0, self.ticket(random.bits()) if self.by_chance() else 0)

    def by_chance(self) -> bool:
        return self.width > 1

    def ticket(self, bits: int) -> int:
        """As much of a draw as can be made before its row is known."""
        return wide_multiply(bits, self.width)[0]

    def redeem(self, row: int, later: int, ticket: int) -> tuple[int, int]:
        """The draw from row + later, such as a state's first row and an action."""
        slot = self.slot(row, later, ticket)
        return slot, int(np.int64(self.labels[slot]))

    def slot(self, row: int, later: int, ticket: int) -> int:
        return (row + later) * self.width + ticket

    def fetch(self, row: int, later: int, ticket: int) -> int:
        """Start loading what `redeem` would read. Return a slot near the one that it would give."""
        slot = self.slot(row, later, ticket)
        prefetch(self.address + 4 * slot)
        return slot


class GroupedDraws(Draws, trusted=True):
    """Each `group` of rows is stored column by column, so a draw waits for `later` by one sum."""

    def __init__(self, width: int, entries: Offsets, labels: Indices, group: int) -> None:
        super().__init__(width, entries.reshape(-1, group, width).swapaxes(1, 2).ravel(), labels)
        self.group = Constant(group)

    def ticket(self, bits: int) -> int:
        return wide_multiply(bits, self.width)[0] * self.group

    def slot(self, row: int, later: int, ticket: int) -> int:
        return pinned(row * self.width + ticket) + later


class AliasDraws(Draws, trusted=True):
    """Any probabilities, by Walker's alias method: pick a slot, then keep it or take its alias.

    A slot's threshold and both labels lie side by side, so a draw waits for memory only once.
    """

    def __init__(self, first: Offsets, entries: Offsets, chances: Floats, labels: Indices) -> None:
        sizes, alias = np.diff(first), np.arange(len(entries))
        _pair_up(first, chances, alias, np.empty(sizes.max(), np.int64))
        own, records = labels[entries].astype(np.int64), np.empty((len(entries), 2), np.int64)
        records[:, 0], records[:, 1] = chances * 2.0**53, own[alias] << 32 | own
        self.records, self.alias = frozen(records.ravel()), frozen(alias)
        self.first, self.width = frozen(first), int(sizes[0])
        self.even = Constant(sizes.min() == sizes.max())
        self.entries, self.address = entries, address(self.records)
        self.alias_address = address(self.alias)

    def by_chance(self) -> bool:
        return True

    def ticket(self, bits: int) -> int:
        return bits

    def pick(self, row: int, ticket: int) -> tuple[int, int]:
        """A slot of the row, and the random bits that are left over."""
        first = row * self.width if self.even else self.first[row]
        size = self.width if self.even else self.first[row + 1] - first
        place, rest = wide_multiply(ticket, size)
        return first + place, rest

    def fetch(self, row: int, later: int, ticket: int) -> int:
        slot = self.pick(row + later, ticket)[0]
        prefetch(self.address + 16 * slot)
        prefetch(self.alias_address + 8 * slot)
        return slot

    def redeem(self, row: int, later: int, ticket: int) -> tuple[int, int]:
        slot, rest = self.pick(row + later, ticket)
        kept, both = rest >> 11 & _MANTISSA < self.records[2 * slot], self.records[2 * slot + 1]
        return select(kept, slot, self.alias[slot]), select(kept, both & 0xFFFFFFFF, both >> 32)


def draws(
    offsets: Offsets, probability: Floats, labels: Any, rows: Offsets, size: int, group: int = 1
) -> Draws:
    """`size` rows, where `rows[i]` draws from the entries offsets[i]:offsets[i + 1].

    The other rows are never meant to be used, and give entry 0. If there are groups of rows,
    `redeem` must be given the first row of one.
    """
    labels, counts = np.asarray(labels, np.uint32), np.diff(offsets)
    starts, sizes = np.zeros(size, np.int64), np.ones(size, np.int64)
    starts[rows], sizes[rows] = offsets[:-1], counts
    width = int(counts.max())
    divides = (width <= _MOST_EVEN_WIDTH or size == 1) and not (width % counts).any()
    if divides and np.abs(probability * counts.repeat(counts) - 1).max() < 1e-14:
        entries = (starts[:, None] + np.arange(width) % sizes[:, None]).ravel()
        if min(group, width) > 1:
            return GroupedDraws(width, entries, labels, group)
        return Draws(width, entries, labels)
    # Where it is cheap, rows are padded to one length, which saves looking up where they begin.
    slots = np.full(size, width) if size * width <= _MOST_PADDING * sizes.sum() else sizes
    first = offsets_of(slots)
    place = places_in(first)
    real = place < sizes.repeat(slots)
    entries = starts.repeat(slots) + place * real
    return AliasDraws(first, entries, probability[entries] * real, labels)


@kernel
def _pair_up(first: Offsets, keep: Floats, alias: Offsets, work: Offsets) -> None:
    """Vose's construction, which turns each slot's probability into its chance of being kept.

    `work` stacks the light slots from below and the heavy ones from above.
    """
    for row in range(len(first) - 1):
        size = first[row + 1] - first[row]
        light, heavy = 0, size
        for entry in range(first[row], first[row + 1]):
            keep[entry] *= size
            if keep[entry] < 1:
                work[light] = entry
                light += 1
            else:
                heavy -= 1
                work[heavy] = entry
        while light > 0 and heavy < size:
            small, large = work[light - 1], work[heavy]
            alias[small] = large
            keep[large] -= 1 - keep[small]
            if keep[large] < 1:
                work[light - 1] = large
                heavy += 1
            else:
                light -= 1
