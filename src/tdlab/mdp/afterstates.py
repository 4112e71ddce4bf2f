"""Afterstates (Section 6.8): where an action leads for certain, before chance has its turn.

With them, Q(S, A) = reward + V(afterstate), so actions that lead to the same place learn together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tdlab.base.arrays import Floats, Indices
from tdlab.base.stored import stored
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels


@dataclass(frozen=True, eq=False)
class AfterstateTable:
    """The afterstate of every state-action pair."""

    labels: Labels
    index: Indices  # of each pair's afterstate, in `labels`
    reward: Floats  # of each pair, to be maximised


@stored("AfterstateFunction")
@dataclass(frozen=True, eq=False)
class AfterstateFunction:
    """Afterstates that are too many to list."""

    function: Callable[[Any, int], Any]  # (state, action) -> (afterstate, reward)
    box: Box  # the form and the range of an afterstate
    sign: float  # -1 if the function gives costs
