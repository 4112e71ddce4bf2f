"""The last n steps of an episode, shared by every n-step method and by Monte Carlo."""

from typing import Any

import numpy as np

from tdlab.core.compilation import inline
from tdlab.core.parts import Part


class RingSize(Part):
    """A power of two. Rings share one, so that a time is wrapped once for all of them."""

    def __init__(self, keeps: int) -> None:
        self.mask = (1 << (keeps - 1).bit_length()) - 1


class Ring(Part):
    """Values indexed by time, of which only the latest are kept: the book's "mod n + 1"."""

    scratch = ("slots",)

    def __init__(self, size: RingSize, dtype: type) -> None:
        self.size = size
        self.slots: Any = np.zeros(size.mask + 1, dtype)

    def __getitem__(self, time: int) -> Any:
        return self.slots[time & self.size.mask]

    def __setitem__(self, time: int, value: Any) -> None:
        self.slots[time & self.size.mask] = value


class Window(Part):
    """S[τ], A[τ] and R[τ] for the last n steps. `t` is the number of steps taken so far.

    An n-step return costs the same for any n. Every n steps, one backward pass stores the return
    from each time up to `split`; the rewards since then are summed as they come. Nothing is
    subtracted or divided by γ, so no accuracy is lost.
    """

    def __init__(self, n: int, gamma: float) -> None:
        self.n, self.gamma = n, gamma
        self.size = size = RingSize(n + 1)
        self.S, self.A, self.R = Ring(size, np.int64), Ring(size, np.int64), Ring(size, float)
        self.return_to_split, self.discount_to_split = Ring(size, float), Ring(size, float)
        self.t = self.split = 0
        self.return_since, self.discount_since = 0.0, 1.0

    def clear(self) -> None:
        self.t = self.split = 0
        self.return_since, self.discount_since = 0.0, 1.0

    def store(self, S: int, A: int, R: float) -> None:
        """Record a step: in S the action A was taken, and R followed."""
        self.S[self.t] = S
        self.A[self.t] = A
        self.t += 1
        self.R[self.t] = R
        self.return_since += self.discount_since * R
        self.discount_since = _normal(self.discount_since * self.gamma)

    def due(self, episode_over: bool) -> range:
        """The times τ to update now: the one n steps back, and at the end all that are left."""
        return range(max(self.t - self.n, 0), self.t if episode_over else self.t - self.n + 1)

    def rewards(self, tau: int) -> tuple[float, float]:
        """R[τ+1] + γR[τ+2] + ... up to R[t], and the discount γ^(t−τ) of whatever follows."""
        if tau >= self.split:
            self.resplit(tau)
        discount = self.discount_to_split[tau]
        G = self.return_to_split[tau] + discount * self.return_since
        return G, discount * self.discount_since

    def resplit(self, tau: int) -> None:
        G, discount = 0.0, 1.0
        for time in range(self.t - 1, tau - 1, -1):
            G = self.R[time + 1] + self.gamma * G
            discount = _normal(discount * self.gamma)
            self.return_to_split[time] = G
            self.discount_to_split[time] = discount
        self.split, self.return_since, self.discount_since = self.t, 0.0, 1.0


@inline
def _normal(discount: float) -> float:
    """Zero, before products sink into the subnormal floats, where arithmetic is far slower."""
    return discount if discount > 1e-150 else 0.0
