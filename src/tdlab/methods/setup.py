"""`Setup`: what a rule is given when it is made."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.mdp.policy import Policy
from tdlab.methods.facts import Facts, FixedPolicy
from tdlab.methods.representations import ListedStates, Representation, representation_for
from tdlab.parts import exploration, schedules
from tdlab.parts.centring import AverageReward, Centring, SharedOffset
from tdlab.parts.exploration import Chooser
from tdlab.parts.randomness import Random
from tdlab.parts.rows import Cells
from tdlab.parts.schedules import Rate, Schedule, Visits
from tdlab.parts.tables import StateValues
from tdlab.parts.values import ActionValues
from tdlab.parts.vector_policies import Controlled, VectorPolicy


@dataclass(frozen=True)
class Setup(Facts):
    """Tells a rule about its run, and makes the parts that it asks for.

    Values that it makes are stored as the method's settings say: in a table, by features, or in a
    network. So a rule that keeps all its estimates in them works with every representation.

    Attributes
    ----------
    method : Method
        The settings, with the defaults filled in.
    gamma : float
        The discount; 1 under the average objective.
    states, most_actions : int
        S is below `states`, and A below `most_actions`.

    Examples
    --------
    >>> @tdlab.method
    ... class Counting(tdlab.Rule):
    ...     def __init__(self, setup):
    ...         super().__init__(setup)
    ...         self.N = setup.zeros()
    ...
    ...     def step(self, S, A, R, S2, terminated, truncated):
    ...         self.N[S, A] += 1
    ...         return self.policy.choose(self.Q, S2)
    >>> float(tdlab.train("cliff", Counting(), steps=50, compiled=False).rule.N.sum())
    50.0
    """

    def zeros(self) -> Floats:
        """An array indexed [S, A], for a rule's own bookkeeping. It needs a table's states."""
        if not self.space.tabular:
            raise Error(
                f"{self.method.name} keeps a table, so it cannot work with tiles or other features "
                "of vectors. Keep its numbers in setup.action_values() instead."
            )
        return np.zeros((self.states, self.most_actions))

    def action_values(
        self, initial: ArrayLike | None = None, *, ranked: bool = True
    ) -> ActionValues:
        """A new Q, indexed [S, A], which starts at `initial` or else at the method's own.

        A `ranked` table keeps track of its greedy actions, so traces may not write to its weights.
        """
        initial = self.method.initial if initial is None else initial
        if self.uses_afterstates:
            return self.representation.afterstate_values(initial)
        return self.representation.action_values(initial, ranked=ranked)

    def state_values(self, initial: ArrayLike | None = None) -> StateValues:
        """A new V, indexed [S], which starts at `initial` or else at the method's own."""
        initial = self.method.initial if initial is None else initial
        return StateValues(self.representation.state_values(initial))

    def rate(self, schedule: Schedule | None, cells: Cells) -> Rate:
        """A schedule in motion. If it counts visits, it keeps a count for each of the `cells`."""
        if isinstance(schedule, Visits) and not self.space.tabular:
            raise Error(
                "Visits cannot be counted with tiles or other features of vectors. "
                "Use a number, Linear or Exponential."
            )
        return schedules.rate(schedule or 0.0, self.budget, cells)

    # The rest serves `Rule.__init__` and tdlab's own rules.

    def for_one_rule(self) -> "Setup":
        """A copy with a representation of its own, since runs share their task's setup."""
        fresh = replace(self)
        vars(fresh)["action_counts"] = self.action_counts
        return fresh

    def step_size(self, cells: Cells) -> Rate:
        """The rule's α. A network reads it too."""
        if self.storage == "network":
            return self.representation.adam_rate
        return self.rate(self.method.alpha, cells)

    @cached_property
    def representation(self) -> Representation:
        return representation_for(self)

    def centring(self) -> Centring:
        eta: Any = self.method.average_step
        if self.average:
            return AverageReward(eta)
        return SharedOffset(eta, self.gamma) if self.method.centring else Centring()

    def values_for(self, policy: Chooser) -> ActionValues:
        """Q, for a rule that shows this policy no other values."""
        softmax = policy.inner if isinstance(policy, exploration.Watched) else policy
        made = self.representation
        if (
            isinstance(softmax, exploration.Softmax)
            and isinstance(self.method.get("temperature"), float)
            and isinstance(made, ListedStates)
            and self.storage == "table"
            and self.method.trusted
            and not self.uses_afterstates
        ):
            rows = made.action_rows(padded=True)
            first = made.first_estimates(self.method.initial, per_pair=True)
            return exploration.SoftmaxTable(rows, rows.cells_of(made.pairs), first, softmax)
        return self.action_values()

    def behaviour(self, random: Random) -> Chooser:
        """The policy that acts."""
        method, made = self.method, self.representation
        if self.policy is not None or not method.learns_q:
            chooser = self.chooser(self.policy or "uniform", random)
        elif method.get("temperature") is not None:
            temperature = self.rate(method.get("temperature"), made.state_rows())
            chooser = exploration.Softmax(random, temperature, made.action_rows())
        else:
            epsilon = self.rate(method.get("epsilon"), made.state_rows())
            chooser = exploration.EpsilonGreedy(random, epsilon)
        wrap = self.wrap
        if self.predicts and not method.trusted and wrap in (None, exploration.Watched):
            wrap = exploration.Audited
        return wrap(chooser) if wrap else chooser

    def chooser(self, policy: FixedPolicy, random: Random) -> Chooser:
        made = self.representation
        if isinstance(policy, VectorPolicy):
            return Controlled(random, made.encoder.offers, policy)
        if isinstance(policy, Policy):
            return exploration.Given(random, made.action_rows(), policy)
        if policy == "uniform":
            return exploration.Uniform(random, made.action_rows())
        return exploration.Greedy(random)
