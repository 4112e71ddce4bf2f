"""A finite Markov decision process, stored sparsely."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypedDict, Unpack

import numpy as np

from tdlab.base import checks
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
from tdlab.jit.compilation import kernel
from tdlab.mdp.geometry import Grid
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs

DEFAULT_GAMMA = 0.99


class Settings(TypedDict, total=False):
    """What every constructor of a model takes."""

    name: str
    gamma: float
    time_limit: int | None
    costs: bool  # the rewards given are costs, to be minimised


def _known(settings: Settings) -> Settings:
    for name in settings:
        checks.one_of("option", name, Settings.__annotations__)
    return settings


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
        from tdlab.mdp.from_arrays import model_from_arrays

        return model_from_arrays(
            P, R, axes, start, terminal, pairs, states, actions, columns, _known(settings)
        )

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
        from tdlab.mdp.from_function import model_from_function

        return model_from_function(outcomes, start, columns, max_states, _known(settings))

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
        distance = np.where(self.start > 0, 0, -1).astype(np.int32)
        first = self.first_outcome[self.pairs.first]
        _spread(first, self.next_state, self.terminated, distance, np.empty_like(distance))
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
        steps = np.full(len(self.states), -1, np.int32)
        steps[state[self.terminated]] = 0
        sources, ends = frozen(state[backwards]), frozen(self.terminated[backwards])
        _spread(first, sources, ends, steps, np.empty_like(steps))
        return bool((self.live & (steps < 0)).any())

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

    def __repr__(self) -> str:
        return (
            f"<Model {self.name}: {len(self.states):,} states, {len(self.actions):,} actions, "
            f"{len(self.reward):,} outcomes>"
        )


@kernel
def _spread(
    first: Offsets, next_state: Indices, terminated: Flags, distance: Indices, queue: Indices
) -> None:
    """Breadth-first search from the states whose distance is 0."""
    size = 0
    for state in range(len(distance)):
        if distance[state] == 0:
            queue[size] = state
            size += 1
    head = 0
    while head < size:
        here = queue[head]
        head += 1
        for outcome in range(first[here], first[here + 1]):
            there = next_state[outcome]
            if distance[there] < 0 and not terminated[outcome]:
                distance[there] = distance[here] + 1
                queue[size] = there
                size += 1
