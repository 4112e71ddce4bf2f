"""Keeps the book's eligibility traces z beside a rule's own, which have α multiplied in."""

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

    def clear(self) -> None:
        self.z, self.pending_decay = {}, 1.0
