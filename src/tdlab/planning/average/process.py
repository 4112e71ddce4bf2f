"""A model as a process that goes on for ever: where an episode would end, it restarts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.mdp.model import Model
from tdlab.planning.equations import Equations, TransitionRows


@dataclass(frozen=True, eq=False)
class Process:
    """Undiscounted equations in which nothing ends, and how long each state's step takes.

    A restart passes through one extra state, which takes no time and leads to the start states.
    That keeps the model sparse, however many endings and start states it has. The extra state has
    the index that the end had, so an array of values means the same for the model and the process.
    """

    equations: Equations
    duration: Floats  # 1 for each state, but 0 for the restart and for states with no actions

    @classmethod
    def of(cls, model: Model, equations: Equations) -> "Process":
        """`equations` are the model's or a policy's, at γ = 1 and with a pair in every state."""
        duration = np.minimum(model.pairs.counts, 1.0)
        if not equations.can_end:
            return cls(equations, duration)
        rows, starts = equations.rows, np.flatnonzero(model.start)
        restarting = TransitionRows.read_only(
            np.append(rows.first, rows.first[-1] + 1),
            np.append(rows.first_outcome, rows.first_outcome[-1] + len(starts)),
            np.append(rows.target, starts.astype(np.uint32)),
            np.append(rows.probability, model.start[starts]),
            np.append(rows.reward, 0.0),
            1.0,
        )
        slack = np.append(equations.slack, 0.0)
        return cls(Equations(restarting, slack, equations.meter), np.append(duration, 0.0))

    @cached_property
    def instant(self) -> Offsets:
        """The states that take no time."""
        return np.flatnonzero(self.duration == 0)

    @property
    def moves_per_step(self) -> int:
        """At most how many transitions one step takes, and so how often it can count an error."""
        return 1 if self.duration.all() else 2

    def following(self, choice: Offsets) -> "Process":
        """The chain that takes one given pair in each state."""
        return replace(self, equations=self.equations.following(choice))

    def with_rewards(self, reward: Floats, slack: Floats | None = None) -> "Process":
        """The same transitions with other rewards, which are exact unless `slack` is given."""
        slack = np.zeros_like(reward) if slack is None else slack
        return replace(self, equations=self.equations.with_rewards(reward, slack))

    def per_pair(self, gain: Floats) -> Floats:
        """What a gain for each state amounts to during the step of each pair."""
        return (gain * self.duration).take(self.equations.owner)
