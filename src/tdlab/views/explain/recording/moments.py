"""Keeps a learner's experience as a list of moments."""

from typing import Any

import numpy as np

from tdlab.training.learner import Learner
from tdlab.views.explain.recording.updates import Moment


class MomentLog:
    """Where states cannot be listed, S is a slot that is soon reused, so moments stand for them."""

    def __init__(self, learner: Learner, tabular: bool) -> None:
        self.learner, self.tabular = learner, tabular
        self.moments: list[Moment] = []
        self._episode = self._episodes_ended = learner.episodes
        self._observations: dict[int | None, Any] = {}  # by S, or under None for a terminal one
        self._latest: dict[int, int] = {}  # the moment at which each S was last seen

    @property
    def now(self) -> int:
        return max(len(self.moments) - 1, 0)

    def observed(self, S: int, observation: Any, terminated: bool) -> None:
        if not self.tabular:
            numbers = (it.item() if isinstance(it, np.generic) else it for it in observation)
            self._observations[None if terminated else S] = tuple(numbers)

    def step(self, S: int, A: int, R: float, S2: int, ending: str) -> None:
        if self.tabular and self.moments and self.moments[-1].state != S:  # the run has jumped
            self.moments[-1].ending = self.moments[-1].ending or "truncated"
        is_first = not self.moments or bool(self.moments[-1].ending)
        if is_first:
            self._episode += 1
            self._arrive(S, 0, "")
        self.moments[-1].action = int(A)
        arrival = self._arrive(S2, self.moments[-1].time + 1, ending)
        arrival.reward = R
        # Under the average objective a rule sees no ending, but only the next episode's start.
        arrival.restarted = not is_first and self.learner.episodes > self._episodes_ended
        self._episodes_ended = self.learner.episodes

    def locate(self, S: int) -> tuple[int | None, int]:
        """A state's moment, if that is known, and its number in the record."""
        if self.tabular:
            return getattr(S, "moment", None), int(S)
        moment = getattr(S, "moment", self._latest.get(S, 0))
        return moment, moment

    def _arrive(self, S: int, time: int, ending: str) -> Moment:
        index, is_terminal, rule = len(self.moments), ending == "terminated", self.learner.rule
        moment = Moment(self._episode, time, int(S) if self.tabular else index, None, ending=ending)
        if not self.tabular:
            moment.observation = self._observations[None if is_terminal else S]
            count = 0 if is_terminal else rule.offered.count(S)
            moment.offered = tuple(rule.encoder.place(S, A) for A in range(count))
        if not is_terminal:  # which shares its slot with the state before it
            self._latest[S] = index
        self.moments.append(moment)
        return moment
