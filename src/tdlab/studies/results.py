"""What is kept of a study's runs, and how it is gathered."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.studies.curves import FACTS
from tdlab.training.checkpoints import MOST_QUANTITIES


class Batch(NamedTuple):
    """Consecutive seeds of one setting. This is the unit of work that a folder records."""

    setting: int
    first: int  # the position of its first seed
    size: int

    @property
    def seeds(self) -> slice:
        return slice(self.first, self.first + self.size)


@stored("StudyResults")
class Results(NamedTuple):
    """The numbers of one batch or, with a first axis for the setting, of a whole study.

    Most measures have one quantity. A user's function may give several, by name.
    """

    facts: Floats  # [seed, fact], in the order of FACTS
    scores: dict[str, Floats]  # [seed], for each quantity; NaN where a run diverged
    moments: dict[str, Floats]  # [3, point]: the curves' count, sum and sum of squares

    def of_rows(self, rows: Sequence[int]) -> "Results":
        scores, moments = (
            {name: numbers[list(rows)] for name, numbers in each.items()} for each in self[1:]
        )
        return Results(self.facts[list(rows)], scores, moments)

    def agree_with(self, other: "Results") -> bool:
        """Whether the runs came out the same, to rounding."""
        if [*self.scores] != [*other.scores]:
            return False
        mine, theirs = (
            [it.facts[:, :-1], *it.scores.values(), *it.moments.values()] for it in (self, other)
        )
        pairs = zip(mine, theirs, strict=True)
        return all(np.allclose(*pair, rtol=1e-12, atol=0, equal_nan=True) for pair in pairs)


class Tally:
    """Gathers batches. Curves are added in the seeds' order, so no sum depends on timing."""

    def __init__(self, settings: int, seeds: int, points: int) -> None:
        self.points, self.runs_done = points, 0
        self.done = np.zeros((settings, seeds), bool)
        self._results = Results(np.zeros((settings, seeds, len(FACTS))), {}, {})
        self._first_seen: dict[str, tuple[Batch, int]] = {}
        self._next_seed = [0] * settings
        self._early: dict[tuple[int, int], tuple[int, Mapping[str, Floats]]] = {}

    def lacks(self, batch: Batch) -> bool:
        """Whether these are runs of the study, and none of them has been added."""
        settings, seeds = self.done.shape
        inside = 0 <= batch.setting < settings and 0 <= batch.first <= seeds - batch.size
        return inside and not self.done[batch.setting, batch.seeds].any()

    def add(self, batch: Batch, results: Results) -> None:
        row, whole = batch.setting, self._results
        self.done[row, batch.seeds] = True
        self.runs_done += batch.size
        whole.facts[row, batch.seeds] = results.facts
        for place, (name, scores) in enumerate(results.scores.items()):
            self._make_room(name, (batch, place))
            whole.scores[name][row, batch.seeds] = scores
        self._early[row, batch.first] = batch.size, results.moments
        while (row, self._next_seed[row]) in self._early:
            size, moments = self._early.pop((row, self._next_seed[row]))
            self._next_seed[row] += size
            with np.errstate(invalid="ignore", over="ignore"):
                for name, own in moments.items():
                    whole.moments[name][row] += own

    def missing(self, sizes: Sequence[int]) -> Iterator[Batch]:
        """The runs that have not been added, in batches of at most each setting's size."""
        edges = np.argwhere(np.diff(self.done, prepend=True, append=True)).tolist()
        for (row, start), (_, end) in zip(edges[::2], edges[1::2], strict=True):
            for first in range(start, end, sizes[row]):
                yield Batch(row, first, min(sizes[row], end - first))

    def results(self, name: str) -> Results:
        """The quantities come in the order of the first run's. With none, there is `name`."""
        if not self._first_seen:
            self._make_room(name, (Batch(0, 0, 0), 0))
        names = sorted(self._first_seen, key=self._first_seen.__getitem__)
        facts, scores, moments = self._results
        return Results(facts, {it: scores[it] for it in names}, {it: moments[it] for it in names})

    def _make_room(self, name: str, place: tuple[Batch, int]) -> None:
        if name not in self._first_seen:
            if len(self._first_seen) == MOST_QUANTITIES:
                raise Error(
                    f"The measure gave more than {MOST_QUANTITIES} different names. Use the same "
                    "names at every checkpoint."
                )
            self._results.scores[name] = np.full(self.done.shape, np.nan)
            self._results.moments[name] = np.zeros((len(self.done), 3, self.points))
        self._first_seen[name] = min(place, self._first_seen.get(name, place))
