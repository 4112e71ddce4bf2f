"""Keeps the book's eligibility traces z beside a rule's own, which have α multiplied in."""

from collections.abc import Callable

from tdlab.views.explain.recording.updates import TraceVisit


class BookTraces:
    """z for each state and action that has a live trace, the latest visit last."""

    def __init__(self) -> None:
        self.z: dict[tuple[int, int], float] = {}
        self.latest: tuple[int, int] = 0, 0  # as the rule gave it, with its moment
        self.visit: TraceVisit | None = None
        self._decay = 1.0  # since the last step's update
        self._before: dict[tuple[int, int], float] | None = None  # z then, once this step has begun

    def decay(self, factor: float) -> None:
        self._decay *= factor
        if self._before is not None:
            self.z = {pair: z * factor for pair, z in self.z.items()}

    def add(self, S: int, A: int, kept: float, added: float) -> None:
        """z(S, A) ← kept · z(S, A) + added

        Of several in one step, as an actor makes, the largest addition counts as the visit.
        """
        if self._before is None:
            self._before, self.visit = self.z, None
            self.z = {pair: z * self._decay for pair, z in self.z.items()}
        pair = int(S), int(A)
        self.z[pair] = kept * self.z.get(pair, 0.0) + added
        if self.visit is None or added > self.visit.added:
            self.latest = S, A
            self.visit = TraceVisit(self._before.get(pair, 0.0), self._decay, kept, added)

    def end_step(self) -> tuple[int, int]:
        """The error is about to be passed back. Gives the pair that was visited."""
        pair = int(self.latest[0]), int(self.latest[1])
        if self._before is None:  # no visit in this step, so only the decay is new
            self.z, self.visit = {it: z * self._decay for it, z in self.z.items()}, None
        if pair in self.z:
            self.z[pair] = self.z.pop(pair)
        self._before, self._decay = None, 1.0
        return self.latest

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
        self.z, self.visit, self._decay, self._before = {}, None, 1.0, None
