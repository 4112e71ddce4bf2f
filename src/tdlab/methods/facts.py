"""What is known of a run before it starts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.budget import Budget
from tdlab.mdp.afterstates import AfterstateFunction, AfterstateTable
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.mdp.space import Space
from tdlab.methods.settings import Settings, Storage
from tdlab.parts.exploration import Watched
from tdlab.parts.features import FeatureSet
from tdlab.parts.vector_policies import VectorPolicy

FixedPolicy = Policy | VectorPolicy | str  # the text is "uniform" or "greedy"


@dataclass(frozen=True)
class Facts:
    """A method's settings, and what a rule may know of the problem."""

    method: Settings  # with its gaps filled in
    space: Space
    gamma: float  # 1 under the average objective
    budget: Budget
    policy: FixedPolicy | None = None  # the method's own, in the problem's terms
    target: FixedPolicy | None = None
    sign: float = 1.0  # -1 if the problem's rewards are costs
    average: bool = False  # the objective is the long-run average per step
    longest_episode: int | None = None
    outcomes: int | None = None  # how many distinct transitions there are, if that is known
    own_features: FeatureSet | None = None  # the problem's, for a method that names none
    afterstates: AfterstateTable | AfterstateFunction | None = None
    masked: bool = False  # a state's actions become known only when it is seen
    wrap: type[Watched] | None = None  # to make a recording, or to play one

    @property
    def predicts(self) -> bool:
        """Whether the run estimates the values of a fixed policy."""
        fixed = (self.target or self.policy) not in (None, "greedy") or self.most_actions == 1
        return fixed and not self.method.learns_policy

    def judged_policy(self, pairs: Pairs) -> Policy:
        """In prediction, the policy whose values are estimated."""
        judged = self.target or self.policy
        return judged if isinstance(judged, Policy) else Policy.uniform(pairs)

    @property
    def most_actions(self) -> int:
        return self.space.most_actions

    @cached_property
    def features(self) -> FeatureSet | None:
        return self.method.representation or (
            self.own_features if self.method.stores_values else None
        )

    @property
    def storage(self) -> Storage:
        if self.method.network is not None:
            return "network"
        return "table" if self.features is None else "linear"

    @property
    def centres(self) -> bool:
        """Whether a rule is given rewards less their average."""
        return self.average or bool(self.method.centring)

    @property
    def uses_afterstates(self) -> bool:
        return self.afterstates is not None and self.method.learns_q and self.method.can_share

    @cached_property
    def states(self) -> int:
        """How many values S can take. For vectors, S is a slot for a recent observation."""
        if isinstance(self.space, Pairs):
            return len(self.space.states)
        return self.method.steps_remembered(self.longest_episode) + 2

    @cached_property
    def action_counts(self) -> Any:
        """Each state's number of actions, shared by all parts so that a mask can change it."""
        return np.full(self.states, self.most_actions) if self.masked else None
