"""Turns observations into the states S that a rule sees."""

from typing import Any

import numpy as np

from tdlab.jit.part import Part
from tdlab.parts.afterstates import Afterstates
from tdlab.parts.features import Features
from tdlab.parts.offers import Offers


class Rewards(Part):
    """Sees every reward. This one keeps nothing, and so compiles to nothing."""

    def see(self, R: float) -> None:
        pass


class Encoder(Part):
    """For a table, S is the state's index. A rule has one encoder, which all its values share."""

    def __init__(self, offers: Offers) -> None:
        self.offers = offers
        self.features = Features(0)  # each is replaced if some values need it
        self.afterstates = Afterstates()
        self.rewards = Rewards()

    def observe(self, observation: Any, terminated: bool) -> int:
        return int(observation)

    def times_filled(self, S: int) -> int:
        """A number that grows whenever S comes to stand for another observation."""
        return 0

    def place(self, S: int, A: int) -> int:
        """The rule's action A as a world takes it: see `Space`."""
        return A

    def latest_place(self, A: int) -> int:
        """The same, in the state that was observed last."""
        return A


class RecentObservations(Encoder):
    """For vectors, S is a slot in a ring, which holds all that is known of a recent observation."""

    saved = ("slot",)

    def __init__(self, offers: Offers, slots: int) -> None:
        super().__init__(offers)
        self.slots, self.slot = slots, 0

    def observe(self, observation: Any, terminated: bool) -> int:
        """A terminal observation keeps the last slot. It has no value, and may have no actions."""
        if not terminated:
            S = self.slot = self.slot + 1 if 0 <= self.slot < self.slots - 1 else 0
            self.offers.fill(S, observation)
            self.features.encode(S, observation)
            self.afterstates.fill(S, observation)
        return self.slot

    def place(self, S: int, A: int) -> int:
        return self.offers.action(S, A)

    def latest_place(self, A: int) -> int:
        return self.place(self.slot, A)


class CountedObservations(RecentObservations, trusted=True):
    """For values that keep what they have worked out for a slot, until it is reused."""

    derived = ("fills",)

    def __init__(self, offers: Offers, slots: int) -> None:
        super().__init__(offers, slots)
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.fills = np.zeros(self.slots, np.int64)

    def observe(self, observation: Any, terminated: bool) -> int:
        S = super().observe(observation, terminated)
        self.fills[S] += 1
        return S

    def times_filled(self, S: int) -> int:
        return int(self.fills[S])
