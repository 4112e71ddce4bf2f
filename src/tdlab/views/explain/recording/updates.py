"""What is kept of a learner's run: its experience, and each update."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tdlab.base.arrays import Floats
from tdlab.base.stored import stored
from tdlab.mdp.space import Space
from tdlab.methods.method import Method
from tdlab.problems.loading import Problem
from tdlab.views.explain.recording.traced import Source, Terms, pooled, remainder


@stored("Moment")
@dataclass
class Moment:
    """A time t of an episode: the reward R(t) that led to S(t), and the action A(t) chosen there.

    An action is its position among those of its state. Where states cannot be listed, `state` is
    the moment's own index, and `observation` holds the state's numbers.
    """

    episode: int
    time: int
    state: int
    observation: Any
    reward: float | None = None
    action: int | None = None
    ending: str = ""  # or "terminated" or "truncated"
    offered: tuple[int, ...] | None = None  # where states cannot be listed: each action's index
    policy: list[float] | None = None  # a rule's own π here, once it has learned from the action
    restarted: bool = False  # under the average objective: an episode ended, and this began another


@stored("Change")
class Change(NamedTuple):
    """An estimate of the Q or V that the run reports, before and after an update."""

    state: int
    action: int | None
    old: float
    new: float


@stored("RecordedTrace")
class Trace(NamedTuple):
    """An estimate's eligibility trace z, and the move that it caused: new = old + alpha·δ·z."""

    state: int
    action: int | None
    z: float
    alpha: float  # with a step size that varies, its mean over the visits that built z
    old: float
    new: float


@stored("TraceVisit")
class TraceVisit(NamedTuple):
    """How a visit renewed its own trace: z = kept · decay · before + added."""

    before: float  # at the previous step
    decay: float
    kept: float
    added: float


@stored("AverageMove")
class AverageMove(NamedTuple):
    """How an update moved the estimate R̄ of the average reward, whose step size is eta · α."""

    old: float
    new: float
    eta: float


@stored("Update")
@dataclass
class Update:
    """One move of an estimate. Usually new = old + alpha · (target − old)."""

    moment: int  # at which it was made
    origin: int | None  # the moment at which the state was visited; None in planning
    table: str
    state: int
    action: int | None
    terms: Terms
    target: float
    alpha: float  # the factor that was applied to the error
    old: float
    new: float
    scheduled_alpha: float | None = None  # what the rule's own `alpha` last gave
    # The estimate that the error is measured from, if that is not `old`: an actor's critic, say.
    critic: Source | None = None
    # For each moment at which the target averages over actions, the probability of each.
    policies: dict[int, list[float]] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    # With eligibility traces: each live trace, and the error that they were multiplied by.
    traces: list[Trace] | None = None
    trace_error: float = 0.0
    visit: TraceVisit | None = None
    average: AverageMove | None = None
    # The rule added this amount, of which `terms` are the parts, and there is no target.
    addition: float | None = None
    # The rule wrote its estimates directly, so only `changes` are known, and there is no target.
    direct: bool = False

    @property
    def error(self) -> float:
        return self.target - (self.old if self.critic is None else self.critic.value)

    @property
    def has_effect(self) -> bool:
        return self.new != self.old or bool(self.changes)

    @property
    def rewards(self) -> Terms:
        return {source: weight for source, weight in self.terms.items() if source.is_reward}

    @property
    def estimates(self) -> Terms:
        return {source: weight for source, weight in self.terms.items() if source.is_estimate}

    @property
    def reward_sum(self) -> float:
        weight, value = pooled(self.rewards)
        return weight * value

    @property
    def average_sum(self) -> float:
        """What was taken from the rewards for their average."""
        return -sum(it.value * weight for it, weight in self.terms.items() if it.kind == "average")

    @property
    def other(self) -> float:
        """The part of the target that the rule took from its own arrays, or did not add up."""
        total = self.target if self.addition is None else self.addition
        return remainder(total, self.terms, self.old * (self.addition is None))


@stored("MethodRecord")
@dataclass(frozen=True)
class MethodRecord:
    """One method's experience and updates. Rewards and values are as its rule sees them."""

    method: Method  # with its defaults filled in
    space: Space  # with masks, only the actions that were seen to be allowed
    moments: list[Moment]
    updates: list[Update]
    estimates: Floats | None  # at the end, for each pair or state; None if they are not followed
    note: str  # why the recording stopped early, if it did

    @property
    def steps(self) -> int:
        return sum(moment.time > 0 for moment in self.moments)

    def state_label(self, state: int) -> Any:
        if self.space.tabular:
            return self.space.decode(state)
        return self.moments[state].observation

    def action_index(self, state: int, position: int) -> int:
        """The index in `space.actions` of the action at this position in a state's row."""
        if self.space.tabular or (offered := self.moments[state].offered) is None:
            return int(self.space.action_at(state, position))
        return offered[position]

    def action_count(self, state: int) -> int:
        if self.space.tabular or (offered := self.moments[state].offered) is None:
            return self.space.action_count(state)
        return len(offered)

    def labels(self, state: int, position: int | None) -> tuple[Any, Any]:
        """The labels of a state and of one of its actions."""
        if position is None:
            return self.state_label(state), None
        return self.state_label(state), self.space.actions[self.action_index(state, position)]


@stored("Recording")
@dataclass(frozen=True)
class Recording:
    problem: Problem
    gamma: float
    costs: bool  # whether the user counts rewards as costs, with the other sign
    seed: int
    records: list[MethodRecord]
    shared: bool  # whether the second method learned from the first one's steps
    average: bool = False  # whether the objective is the long-run average, with γ = 1
