"""A given policy, on a log's pairs. It may name states and actions that the log lacks."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Offsets
from tdlab.mdp.binned import BinnedLabels
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.problems.policies import PolicyLike, as_policy

_OTHER = "(not in the log)"


class _OpenLabels(Labels):
    """The last label stands for any other."""

    def __init__(self, labels: Labels) -> None:
        super().__init__((*labels, _OTHER), labels.noun, labels.columns)
        self.logged = labels

    def get(self, label: Any) -> int | None:
        return self.logged.get(label)

    def index(self, label: Any) -> int:
        if self.get(label) is None and isinstance(label, Hashable):
            return len(self) - 1
        return super().index(label)


class _OpenPairs(Pairs):
    """A state's last pair stands for any action that was not logged there."""

    def find(self, states: Any, actions: Any) -> Offsets:
        found = super().find(states, actions)
        return np.where(found < 0, self.first[np.asarray(states) + 1] - 1, found)


def weights_on(pairs: Pairs, given: PolicyLike) -> tuple[Floats, Flags]:
    """The probability of each logged pair, and the states in which the policy gives any action.

    A state's probabilities sum to less than 1 if the policy takes an action never logged there.
    """
    if isinstance(given, str) and given == "uniform":
        return as_policy(given, pairs).weights, pairs.counts > 0
    if isinstance(given, np.ndarray | list | tuple):
        given = _by_position(given, pairs)
    offers = pairs.counts > 0
    first = pairs.first + np.append(0, np.cumsum(offers))
    action = np.insert(pairs.action, pairs.first[1:][offers], len(pairs.actions))
    labels = _OpenLabels(pairs.states), _OpenLabels(pairs.actions)
    policy = as_policy(given, _OpenPairs(*labels, np.append(first, first[-1]), action))
    acts = policy.pairs.total(policy.weights)[:-1] > 0
    return policy.weights[action < len(pairs.actions)], acts


def _by_position(array: Any, pairs: Pairs) -> Any:
    """Where the labels are integers they index the array, even if the log lacks some."""
    labels = (label for it in (pairs.states, pairs.actions) for label in it)
    if isinstance(pairs.states, BinnedLabels) or not all(type(label) is int for label in labels):
        return as_policy(array, pairs)
    return {state: dict(enumerate(it)) if np.ndim(it) else it for state, it in enumerate(array)}
