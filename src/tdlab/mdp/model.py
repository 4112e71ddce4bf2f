"""A finite Markov decision process, stored sparsely."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from tdlab.base.arrays import (
    Flags,
    Floats,
    Indices,
    Offsets,
    frozen,
    offsets_of,
    owners_of,
    stable_order,
)
from tdlab.base.stored import stored
from tdlab.mdp.from_arrays import dynamics_from_arrays
from tdlab.mdp.from_function import dynamics_from_function
from tdlab.mdp.geometry import Grid
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.search import NEVER, breadth_first
from tdlab.mdp.settings import DEFAULT_GAMMA, Settings, checked_settings

__all__ = ["DEFAULT_GAMMA", "Model"]


@stored("Model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Each state-action pair's outcomes: probability, next state, reward, and whether it ends.

    Compiled code trusts these arrays, so build a model through `load` or a `from_` constructor.
    They are contiguous and read-only. Every probability is positive and a pair's sum to 1. Rewards
    are finite. An outcome that does not end the episode leads to a state that has actions, and so
    does the start. A pair may list the same next state more than once.
    """

    pairs: Pairs
    first_outcome: Offsets  # pair p owns the outcomes first_outcome[p]:first_outcome[p + 1]
    probability: Floats
    next_state: Indices
    reward: Floats  # always maximised: a cost is stored negated
    terminated: Flags
    start: Floats  # the probability of starting in each state
    name: str = "model"
    gamma: float = DEFAULT_GAMMA
    time_limit: int | None = None
    costs: bool = False  # results are reported as costs
    grid: Grid | None = None
    # Hidden states, each with the state that an observer takes it for (blackjack's naturals).
    looks_like: Mapping[int, int] = field(default_factory=dict)
    average: bool = False  # the objective is the long-run average, unless a call gives gamma
    # The outcomes that count as terminated only because they enter an absorbing state.
    absorbed: Flags | None = None
    method_settings: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def from_arrays(
        P: Any,
        R: Any,
        *,
        axes: str,
        start: Any = None,
        terminal: Any = None,
        pairs: tuple[Any, Any] | None = None,
        states: Sequence[Hashable] | None = None,
        actions: Sequence[Hashable] | None = None,
        columns: Sequence[str] | None = None,
        **settings: Unpack[Settings],
    ) -> "Model":
        """A model from transition probabilities `P` and rewards `R`, dense or SciPy sparse.

        `axes` is "sas" for P[s, a, s'] or "ass" for P[a][s, s']. `R` is R[s], R[s, a], or shaped
        like `P`. A row of zeros in `P`, or R[s, a] = -inf, marks an action that is not offered.
        With `pairs=(s_indices, a_indices)`, `P` has a row and `R` an entry for each pair.
        `start` is a state or a probability for each; `terminal` lists states that end an episode.
        `states` and `actions` give labels, and `columns` names the parts of a state's tuple.
        """
        fields = checked_settings(settings)
        labels, costs = (states, actions, columns), fields.get("costs", False)
        dynamics = dynamics_from_arrays(P, R, axes, start, terminal, pairs, *labels, costs)
        return Model(**dynamics._asdict(), **fields)

    @staticmethod
    def from_function(
        outcomes: Callable[[Any], Mapping[Any, Iterable[tuple[float, Any, float, bool]]]],
        start: Any,
        *,
        columns: Sequence[str] | None = None,
        max_states: int = 2_000_000,
        **settings: Unpack[Settings],
    ) -> "Model":
        """A model of all that can be reached from `start`: a state, a list, or {state: chance}.

        `outcomes(state)` gives {action: [(probability, next_state, reward, terminated), ...]},
        or {} where the episode is over. An outcome that terminates may have None for its next
        state. `columns` names the parts of a state's tuple.
        """
        fields = checked_settings(settings)
        costs = fields.get("costs", False)
        dynamics = dynamics_from_function(outcomes, start, columns, max_states, costs)
        return Model(**dynamics._asdict(), **fields)

    @property
    def states(self) -> Labels:
        return self.pairs.states

    @property
    def actions(self) -> Labels:
        return self.pairs.actions

    @property
    def sign(self) -> float:
        """What turns a stored reward or value into the user's own units."""
        return -1.0 if self.costs else 1.0

    @property
    def continuing(self) -> "Model":
        """The model as the long-run average sees it: only the endings that were declared remain.

        Entering a state that only stays and pays 0 counts as an ending, which changes no total.
        But for the average an ending is a restart, while such a state is a trap.
        """
        if self.absorbed is None:
            return self
        return replace(self, terminated=frozen(self.terminated & ~self.absorbed), absorbed=None)

    @cached_property
    def outcome_pair(self) -> Indices:
        """The pair of each outcome."""
        return frozen(owners_of(self.first_outcome))

    @cached_property
    def terminal(self) -> Flags:
        """The states with nothing to decide: they have no actions, or only stay and earn 0."""
        state = self.pairs.state[self.outcome_pair]
        matters = (self.next_state != state) | (self.reward != 0)
        return frozen(np.equal(np.bincount(state[matters], minlength=len(self.states)), 0))

    @cached_property
    def distance(self) -> Indices:
        """The fewest steps before an episode can act in each state, or -1 if it never can."""
        first, starts = self.first_outcome[self.pairs.first], np.flatnonzero(self.start)
        distance, _ = breadth_first(first, self.next_state, starts, ~self.terminated)
        distance[distance == NEVER] = -1
        return frozen(distance)

    @cached_property
    def live(self) -> Flags:
        """The states in which an episode from the start can have to act."""
        return frozen((self.distance >= 0) & ~self.terminal)

    @cached_property
    def can_strand(self) -> bool:
        """Whether an episode can reach a state from which no policy can ever end it."""
        if not self.terminated.any():
            return True
        state = self.pairs.state[self.outcome_pair]
        backwards = stable_order(self.next_state)
        first = offsets_of(np.bincount(self.next_state, minlength=len(self.states)))
        steps, _ = breadth_first(
            first, state[backwards], state[self.terminated], ~self.terminated[backwards]
        )
        return bool((self.live & (steps == NEVER)).any())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the dynamics and the labels, but not of the name, discount or time limit."""
        digest = hashlib.sha256(repr(self.costs).encode())
        for labels in self.states, self.actions:
            digest.update(repr(labels.names).encode())
        for array in (
            *(self.pairs.first, self.pairs.action, self.first_outcome, self.probability),
            *(self.next_state, self.reward, self.terminated, self.start),
        ):
            digest.update(array.data)
        return digest.hexdigest()

    def __identity__(self) -> tuple[object, ...]:
        """All that can change a result, for `jit.identity`."""
        objective = self.gamma, self.average, self.time_limit
        mappings = sorted(self.looks_like.items()), dict(self.method_settings)
        return self.fingerprint, self.absorbed, *objective, *mappings

    def __repr__(self) -> str:
        return (
            f"<Model {self.name}: {len(self.states):,} states, {len(self.actions):,} actions, "
            f"{len(self.reward):,} outcomes>"
        )
