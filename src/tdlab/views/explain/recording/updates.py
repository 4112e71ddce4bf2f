"""What is kept of a learner's run: its experience, and each update."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tdlab.views.explain.recording.traced import Terms, pooled, remainder


@dataclass
class Moment:
    """A time t of an episode: the reward R(t) that led to S(t), and the action A(t) chosen there.

    An action is its place among those of its state. With tiles, a `state` is its moment's number,
    and the coordinates are in `observation`.
    """

    episode: int
    time: int
    state: int
    observation: Any
    reward: float | None = None
    action: int | None = None
    ending: str = ""  # or "terminated" or "truncated"


class Change(NamedTuple):
    """An estimate of the run's own Q or V that an update changed."""

    state: int
    action: int | None
    old: float
    new: float


@dataclass
class Update:
    """One move of an estimate towards a target."""

    moment: int  # at which it was made
    origin: int | None  # the moment of the state that it is about, unless that was recalled
    table: str
    state: int
    action: int | None
    terms: Terms
    target: float
    alpha: float
    old: float
    new: float
    by_trace: bool = False
    changes: list[Change] = field(default_factory=list)

    @property
    def has_effect(self) -> bool:
        return self.new != self.old or bool(self.changes)

    @property
    def rewards(self) -> Terms:
        return {source: weight for source, weight in self.terms.items() if source.is_reward}

    @property
    def estimates(self) -> Terms:
        return {source: weight for source, weight in self.terms.items() if not source.is_reward}

    @property
    def reward_sum(self) -> float:
        weight, value = pooled(self.rewards)
        return weight * value

    @property
    def other(self) -> float:
        """The part of the target that the rule took from its own arrays, or did not add up."""
        return remainder(self.target, self.terms, self.old)
