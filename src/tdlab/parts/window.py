"""The last n steps of an episode, shared by every n-step method and by Monte Carlo."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, frozen
from tdlab.jit.part import Part
from tdlab.jit.primitives import pinned, rarely

_NEGLIGIBLE = 1e-150  # a product of two such discounts is not yet subnormal, and so not slow


class RingSize(Part):
    """A power of two. Rings share one, so that a time is wrapped once for all of them."""

    def __init__(self, keeps: int) -> None:
        self.mask = (1 << (keeps - 1).bit_length()) - 1


class Ring(Part, trusted=True):
    """Values indexed by time, of which only the latest are kept: the book's "mod n + 1"."""

    saved = ("slots",)
    not_rewound = ("slots",)
    traced = ("slots",)

    def __init__(self, size: RingSize, dtype: type) -> None:
        self.size = size
        self.slots: Any = np.zeros(size.mask + 1, dtype)

    def __getitem__(self, time: int) -> Any:
        return self.slots[time & self.size.mask]

    def __setitem__(self, time: int, value: Any) -> None:
        self.slots[time & self.size.mask] = value


class Window(Part, trusted=True):
    """S[τ], A[τ] and R[τ] for the last n steps. `t` is the number of steps taken so far.

    An n-step return costs the same for any n. Every n steps, one backward pass stores the return
    from each time up to `split`; the rewards since then are summed as they come. Nothing is
    subtracted or divided by γ, so no accuracy is lost.
    """

    saved = "t", "split", "return_since"
    derived = "powers", "power_mask"

    def __init__(self, n: int, gamma: float) -> None:
        self.n, self.gamma = n, gamma
        self.size = size = RingSize(n + 1)
        self.S, self.A, self.R = Ring(size, np.int64), Ring(size, np.int64), Ring(size, float)
        self.return_to_split = Ring(size, float)
        self.clear()
        self.recompute_derived()

    def recompute_derived(self) -> None:
        self.power_mask = 0 if self.gamma == 1 else self.size.mask
        self.powers = _powers(self.gamma, self.power_mask + 1)

    def discount(self, steps: int) -> float:
        return float(self.powers[steps & self.power_mask])

    def clear(self) -> None:
        self.t = self.split = 0
        self.return_since = 0.0

    def store(self, S: int, A: int, R: float) -> None:
        """Record a step: in S the action A was taken, and R followed."""
        self.S[self.t] = S
        self.A[self.t] = A
        self.return_since += self.discount(self.t - self.split) * R
        self.t += 1
        self.R[self.t] = R

    def due(self, episode_over: bool) -> range:
        """The times τ to update now: the one n steps back, and at the end all that are left."""
        first = self.t - self.n
        if episode_over:
            return range(max(first, 0), self.t)
        return range(first, first + 1 if first >= 0 else first)

    def rewards(self, tau: int) -> tuple[float, float]:
        """R[τ+1] + γR[τ+2] + ... up to R[t], and the discount γ^(t−τ) of whatever follows."""
        if rarely(tau >= self.split):
            self.resplit(tau)
        discount = self.discount(self.split - tau)
        G = self.return_to_split[tau] + discount * self.return_since
        return G, discount * self.discount(self.t - self.split)

    def resplit(self, tau: int) -> None:
        G, time = 0.0, self.t
        while time > tau:
            G = self.R[time] + self.gamma * G
            time = pinned(time - 1)  # unrolling would cost a short window more than it saves
            self.return_to_split[time] = G
        self.split, self.return_since = self.t, 0.0


@lru_cache(maxsize=8)
def _powers(gamma: float, count: int) -> Floats:
    """1, γ, γ², ..., with zero for the negligible ones, whose memory is never touched."""
    powers, rate = np.zeros(count), -math.log(max(gamma, _NEGLIGIBLE))
    needed = min(count, 3 - int(math.log(_NEGLIGIBLE) / rate)) if rate else count
    head = np.cumprod(np.append(1.0, np.full(needed - 1, gamma)))
    powers[:needed] = np.where(head > _NEGLIGIBLE, head, 0.0)
    return frozen(powers)
