"""Which actions each state offers.

A rule numbers a state's actions from 0, so it needs no masks. These parts say which of the
problem's actions each of those numbers stands for.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Indices
from tdlab.base.errors import Error
from tdlab.jit.part import Part
from tdlab.parts.rows import Rows, UnevenRows
from tdlab.parts.state_forms import StateForm


class Offers(Part):
    """Every state offers every action."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    def action(self, S: int, A: int) -> int:
        """The index, among all of the problem's actions, of the state's action A."""
        return A

    def fill(self, S: int, observation: Any) -> None:
        """From now on, S stands for this observation."""

    def copy_mask(self, other: "Offers", S: int) -> None:
        """Where masks come from outside, take the next one from what `other` offers in S."""

    def set_mask(self, mask: Flags) -> None:
        """The same, from Python."""

    def keep_only(self, S: int, actions: list[int]) -> None:
        """From Python, when the mask of a listed state is first seen."""


class ListedOffers(Offers, trusted=True):
    """Each state offers its own actions, listed by cell."""

    def __init__(self, rows: Rows, actions: Indices) -> None:
        self.rows, self.actions = rows, actions

    def action(self, S: int, A: int) -> int:
        return int(np.int64(self.actions[self.rows.cell(S, A)]))

    def keep_only(self, S: int, actions: list[int]) -> None:
        self.actions[self.rows.start(S) :][: len(actions)] = actions


class SlotRows(UnevenRows, trusted=True):
    """Rows whose lengths change as their slots are reused."""

    saved = ("counts",)


class ObservedOffers(ListedOffers, trusted=True):
    """The actions of each recent observation, found when it is observed."""

    rows: SlotRows
    saved = ("actions",)

    def __init__(self, slots: int, actions: int) -> None:
        rows = SlotRows(np.ones(slots, np.int64), actions)
        super().__init__(rows, np.zeros(rows.size, np.int32))

    def allows(self, observation: Any, action: int) -> bool:
        raise NotImplementedError

    def fill(self, S: int, observation: Any) -> None:
        first, count = self.rows.start(S), 0
        for action in range(self.rows.width):
            self.actions[first + count] = action
            count += 1 if self.allows(observation, action) else 0
        if count == 0:
            raise Error("The run reached a state with no allowed action, before its episode ended.")
        self.rows.counts[S] = count


class AllowedOffers(ObservedOffers, trusted=True):
    """By the simulator's own function."""

    def __init__(
        self, slots: int, actions: int, allowed: Callable[..., Any], form: StateForm
    ) -> None:
        super().__init__(slots, actions)
        self.allowed, self.form = allowed, form

    def allows(self, observation: Any, action: int) -> bool:
        return bool(self.allowed(self.form.native(observation), action))


class MaskedOffers(ObservedOffers, trusted=True):
    """By `mask`, which the caller sets before each observation."""

    def __init__(self, slots: int, actions: int) -> None:
        super().__init__(slots, actions)
        self.mask = np.ones(actions, np.int8)

    def allows(self, observation: Any, action: int) -> bool:
        return bool(self.mask[action])

    def set_mask(self, mask: Flags) -> None:
        self.mask[:] = mask

    def copy_mask(self, other: Offers, S: int) -> None:
        for action in range(self.rows.width):
            self.mask[action] = 0
        for A in range(other.rows.count(S)):
            self.mask[other.action(S, A)] = 1
