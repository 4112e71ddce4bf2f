"""Keeps the book's eligibility traces z beside a rule's own, which have α multiplied in."""

from collections.abc import Callable

from tdlab.views.explain.recording.updates import TraceVisit


class BookTraces:
    """z for each state and action that has a live trace, the latest visit last."""

    def __init__(self) -> None:
        self.z: dict[tuple[int, int], float] = {}
        self.pending_decay = 1.0
        self.latest: tuple[int, int] = 0, 0  # as the rule gave it, with its moment
        self.visit: TraceVisit | None = None

    def decay(self, factor: float) -> None:
        """This is applied at the next visit, which can then show the trace before and after."""
        self.pending_decay *= factor

    def add(self, S: int, A: int, kept: float, added: float) -> None:
        """z(S, A) ← kept · z(S, A) + added"""
        pair, decay = (int(S), int(A)), self.pending_decay
        before = self.z.pop(pair, 0.0)
        self.z = {other: z * decay for other, z in self.z.items() if z * decay}
        self.z[pair] = kept * decay * before + added
        self.latest, self.pending_decay = (S, A), 1.0
        self.visit = TraceVisit(before, decay, kept, added)

    def live(
        self, step_of: Callable[[int, int], float], alpha: float, *, for_each_pair: bool
    ) -> dict[tuple[int, int], tuple[float, float]]:
        """Each pair's z and α, whose product is `step_of` it, less those that the rule dropped.

        With features, traces belong to weights. Then only the latest pair is given, with z·x.
        """
        latest = int(self.latest[0]), int(self.latest[1])
        if not for_each_pair or latest not in self.z:
            self.z = {}
            return {latest: (step_of(*latest) / alpha, alpha)}
        steps = {pair: step_of(*pair) for pair in self.z}
        self.z = {pair: z for pair, z in self.z.items() if steps[pair] or pair == latest}
        return {pair: (z, steps[pair] / z if z else alpha) for pair, z in self.z.items()}

    def clear(self) -> None:
        self.z, self.pending_decay, self.visit = {}, 1.0, None
