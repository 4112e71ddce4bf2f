"""A policy in the user's labels."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tdlab.base.arrays import Flags, Floats, Indices
from tdlab.base.stored import stored
from tdlab.mdp.pairs import Pairs


@stored("Policy")
@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """The probability of each action in each state. Call it for the likeliest action.

    Results have one as `.policy`. Wherever tdlab takes a policy, it takes this too.

    Attributes
    ----------
    pairs : Pairs
        The states, and the actions that each offers.
    weights : ndarray
        The probability of each pair.

    Examples
    --------
    >>> policy = tdlab.solve("cliff").policy
    >>> policy((3, 0)), policy.probabilities((3, 0))["up"]
    ('up', 1.0)
    """

    pairs: Pairs
    weights: Floats  # of each pair; a state's sum to 1, or to 0 where the policy has no answer

    @classmethod
    def _evenly_over(cls, pairs: Pairs, chosen: Flags) -> "Policy":
        """Equal weight on each state's chosen pairs."""
        return cls(pairs, chosen / np.maximum(pairs.total(chosen), 1)[pairs.state])

    @classmethod
    def uniform(cls, pairs: Pairs) -> "Policy":
        return cls._evenly_over(pairs, np.ones(len(pairs), bool))

    @classmethod
    def greedy(cls, pairs: Pairs, q: Floats) -> "Policy":
        """Greedy on a value for each pair, with ties split evenly."""
        return cls._evenly_over(pairs, q == pairs.highest(q)[pairs.state])

    def __call__(self, observation: Any) -> Any:
        """The likeliest action, the first if several tie; None in a state with no actions."""
        action = self.likeliest[self.pairs.states.index(observation)]
        return None if action < 0 else self.pairs.actions.observation(int(action))

    def probabilities(self, observation: Any) -> dict[Any, float]:
        """Each action that the state offers, with its probability; none if it gives no action."""
        own = self.pairs.of(self.pairs.states.index(observation))
        if not self.weights[own].any():
            return {}
        actions = (self.pairs.actions[action] for action in self.pairs.action[own].tolist())
        return dict(zip(actions, self.weights[own].tolist(), strict=True))

    @cached_property
    def likeliest(self) -> Indices:
        """The index of each state's likeliest action, or -1 where there is none."""
        pairs, weights = self.pairs, self.weights
        best = np.flatnonzero((weights == pairs.highest(weights)[pairs.state]) & (weights > 0))
        states, first = np.unique(pairs.state[best], return_index=True)
        actions = np.full(len(pairs.states), -1, np.int32)
        actions[states] = pairs.action[best[first]]
        return actions

    def __repr__(self) -> str:
        return f"<Policy over {len(self.pairs.states):,} states>"


class SupportsItems(Protocol):
    """A dict, a Series or a DataFrame. Naming the last two would import pandas, which is slow."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


# Every form in which a user may give a policy.
PolicyLike = (
    Policy  # a result's `.policy`
    | str  # "uniform", or the path of a policy table
    | os.PathLike[str]
    | SupportsItems  # a policy table, or {state: action}, or {state: {action: probability}}
    | Callable[[Any], Any]  # state -> action, or state -> {action: probability}
    | NDArray[Any]  # [state] -> action, or [state, action] -> probability
    | Sequence[Any]
)
