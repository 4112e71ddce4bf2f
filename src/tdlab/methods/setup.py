"""Builds the parts that a rule asks for, to suit one problem and one method's settings."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.budget import Budget
from tdlab.base.checks import number
from tdlab.base.errors import Error
from tdlab.jit.part import is_builtin
from tdlab.mdp.box import Box
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.methods.method import Method
from tdlab.parts import exploration, schedules
from tdlab.parts.exploration import Chooser
from tdlab.parts.randomness import Random
from tdlab.parts.rows import NARROW, CheckedRows, Rows, UnevenRows, rows_of, vector_width
from tdlab.parts.schedules import Rate, Schedule, Visits
from tdlab.parts.steering import Steered, Steering
from tdlab.parts.tables import NarrowTable, Table, WideTable
from tdlab.parts.tiles import Tiles, TileValues
from tdlab.parts.values import LinearValues


@dataclass(frozen=True)
class Setup:
    """Everything about a run that a rule may depend on."""

    method: Method  # with its gaps filled in
    space: Pairs | Box
    gamma: float
    budget: Budget
    # The method's policies in the problem's terms: a table, "uniform", "greedy", or None.
    policy: Policy | Steering | str | None = None
    target: Policy | Steering | str | None = None
    sign: float = 1.0
    longest_episode: int | None = None
    outcomes: int | None = None  # how many distinct transitions there are, if that is known
    masked: bool = False  # each state's actions become known only when it is first seen
    wrap: type[exploration.Watched] | None = None  # to make a recording, or to play one

    @property
    def predicts(self) -> bool:
        """Whether the run estimates the values of a fixed policy."""
        return (self.target or self.policy) not in (None, "greedy") or self.most_actions == 1

    def judged_policy(self, pairs: Pairs) -> Policy:
        """In prediction, the policy whose values are estimated."""
        judged = self.target or self.policy
        return judged if isinstance(judged, Policy) else Policy.uniform(pairs)

    @cached_property
    def most_actions(self) -> int:
        space = self.space
        return len(space.actions) if isinstance(space, Box) else int(space.counts.max())

    @cached_property
    def states(self) -> int:
        """How many values S can take. With tiles, S is a slot for a recent observation."""
        if isinstance(self.space, Box):
            return self.method.steps_remembered(self.longest_episode) + 2
        return len(self.space.states)

    def zeros(self) -> Floats:
        """An array indexed [S, A], for a rule's own bookkeeping."""
        if isinstance(self.space, Box):
            raise Error(f"{self.method.name} keeps a table, so it cannot work with tiles.")
        return np.zeros((self.states, self.most_actions))

    @cached_property
    def action_counts(self) -> Any:
        """Each state's number of actions, shared by all parts so that a mask can change it."""
        return np.full(self.states, self.most_actions) if self.masked else None

    def action_rows(self, *, padded: bool = False) -> Rows:
        most = self.most_actions
        if self.masked:
            return self._guarded(UnevenRows(self.action_counts, vector_width(most)))
        if isinstance(self.space, Box):
            return self._guarded(Rows(self.states, most, most))
        return self._guarded(rows_of(self.space, padded=padded))

    def state_rows(self) -> Rows:
        return self._guarded(Rows(self.states, 1, 1))

    def action_values(self, *, ranked: bool = True) -> LinearValues:
        """Q. A `ranked` table keeps track of its greedy actions, so traces may not write to it."""
        if isinstance(self.space, Box):
            return self._tile_values(self.space, self.action_rows(), self.most_actions)
        narrow = self.most_actions <= NARROW
        rows = self.action_rows(padded=ranked)
        table = (NarrowTable if narrow else WideTable) if ranked else Table
        return table(rows, *self._cells_and_initial(rows))

    def values_for(self, policy: Chooser) -> LinearValues:
        """Q, for a rule that shows this policy no other values."""
        softmax = policy.inner if isinstance(policy, exploration.Watched) else policy
        if (
            isinstance(softmax, exploration.Softmax)
            and isinstance(vars(self.method)["temperature"], Real)
            and isinstance(self.space, Pairs)
            and is_builtin(type(self.method))
        ):
            rows = self.action_rows(padded=True)
            return exploration.SoftmaxTable(rows, *self._cells_and_initial(rows), softmax)
        return self.action_values()

    def state_values(self) -> LinearValues:
        """V, as the values of one action."""
        if isinstance(self.space, Box):
            return self._tile_values(self.space, self.state_rows(), 1)
        initial = self._initial(self.space, per_pair=False)
        return Table(self.state_rows(), np.arange(self.states), initial)

    def rate(self, schedule: Schedule | None, rows: Rows) -> Rate:
        if isinstance(schedule, Visits) and isinstance(self.space, Box):
            raise Error("Visits cannot be counted with tiles. Use a number, Linear or Exponential.")
        return schedules.rate(schedule or 0.0, self.budget, rows)

    def behaviour(self, random: Random) -> Chooser:
        """The policy that acts."""
        method: Any = self.method
        if self.policy is not None:
            chooser = self.chooser(self.policy, random)
        elif method.temperature is not None:
            temperature = self.rate(method.temperature, self.state_rows())
            chooser = exploration.Softmax(random, temperature, self.action_rows())
        else:
            epsilon = self.rate(method.epsilon, self.state_rows())
            chooser = exploration.EpsilonGreedy(random, epsilon)
        return self.wrap(chooser) if self.wrap else chooser

    def chooser(self, policy: Policy | Steering | str, random: Random) -> Chooser:
        if isinstance(policy, Steering):
            return Steered(random, self.action_rows(), policy)
        if isinstance(policy, Policy):
            return exploration.Given(random, self.action_rows(), policy)
        if policy == "uniform":
            return exploration.Uniform(random, self.action_rows())
        return exploration.Greedy(random)

    def _cells_and_initial(self, rows: Rows) -> tuple[Offsets, Floats | float]:
        assert isinstance(self.space, Pairs)
        return rows.cells_of(self.space), self._initial(self.space, per_pair=True)

    def _guarded(self, rows: Rows) -> Rows:
        return rows if is_builtin(type(self.method)) else CheckedRows(rows)

    def _tile_values(self, box: Box, rows: Rows, actions: int) -> TileValues:
        tiles = self.method.tiles or Tiles()
        initial = self.sign * number("With tiles, initial", self.method.initial)
        return TileValues(tiles.covering(box), tiles, rows, actions, initial)

    def _initial(self, pairs: Pairs, *, per_pair: bool) -> Floats | float:
        given = self.method.initial
        try:
            shape: Any = np.shape(given)
        except ValueError:  # rows of unequal lengths
            shape = None
        if shape == ():
            return self.sign * number("initial", given)
        shapes = [(self.states,), (self.states, len(pairs.actions))][: 1 + per_pair]
        if shape not in shapes or np.asarray(given).dtype.kind not in "iuf":
            wanted = " or ".join(map(str, shapes))
            raise Error(f"initial must be a number, or an array of numbers of shape {wanted}.")
        array = np.asarray(given, float)
        if per_pair:
            array = array[pairs.state] if array.ndim == 1 else array[pairs.state, pairs.action]
        if not np.isfinite(array).all():
            raise Error("initial must hold finite numbers only.")
        return np.asarray(self.sign * array)
