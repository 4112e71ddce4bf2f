"""Action masks, which an environment reveals one state at a time."""

from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.arrays import offsets_of, places_in
from tdlab.base.errors import Error
from tdlab.jit.part import walk
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.tables import Table


def with_masks(setup: Setup) -> Setup:
    """The setup for a run whose action masks are learned as states are met."""
    if not setup.space.tabular:
        raise Error(
            "Action masks cannot be combined with tiles, which Box observations get. Declare "
            "observations that are integers as MultiDiscrete, and put others in bins first."
        )
    if isinstance(setup.policy, Policy) and isinstance(setup.target, Policy | None):
        return setup  # the policies themselves say which actions to take
    if Policy in (type(setup.policy), type(setup.target)):
        raise Error(
            "With action masks, a given policy can be paired only with another: give both policy "
            "and target, or learn on-policy."
        )
    return replace(setup, masked=True)


class Masks:
    """The actions that each state has been seen to offer.

    A rule's tables are narrowed to those actions. If the run follows a policy that the user gave,
    the tables stay whole, and that policy is checked against the masks instead.
    """

    def __init__(self, setup: Setup, rule: Rule) -> None:
        assert isinstance(setup.space, Pairs)
        self.pairs, self.counts = setup.space, setup.action_counts
        self.followed = setup.policy if isinstance(setup.policy, Policy) else None
        self.tables = [part for part in walk(rule).values() if isinstance(part, Table)]
        self.offered: dict[int, list[int]] = {}
        self._as_given: dict[int, Any] = {}  # each state's last mask, to skip checking it

    def see(self, state: int, mask: Any, *, ending: bool = False) -> list[int]:
        """Record a state's mask, and return the actions it allows: none at an episode's end."""
        if ending:
            return []
        content = _content(mask)
        if state not in self._as_given or self._as_given[state] != content:
            self._learn(state, mask)
            self._as_given[state] = content
        return self.offered[state]

    def restrict(self, state: int, actions: list[int]) -> None:
        self.offered[state] = actions
        if self.followed:
            return
        self.counts[state] = len(actions)
        for table in self.tables:
            if table.rows.width > 1:
                table.keep_only(state, actions)

    def seen_pairs(self) -> Pairs:
        """The pairs, with every action in a state that was never seen."""
        if self.followed:
            return self.pairs
        first = offsets_of(self.counts)
        action = places_in(first).astype(np.int32)
        for state, actions in self.offered.items():
            action[first[state] : first[state + 1]] = actions
        return replace(self.pairs, first=first, action=action)

    def _learn(self, state: int, mask: Any) -> None:
        from tdlab.problems.gymnasium.masks import allowed_actions  # Gymnasium is slow to import

        where = f"The action mask of state {self.pairs.states[state]!r}"
        try:
            mask = allowed_actions(self.pairs.actions.space, mask)  # type: ignore[attr-defined]
        except ValueError as error:
            raise Error(f"{where} {error}.") from None
        actions = np.flatnonzero(mask).tolist()
        if not actions:
            raise Error(f"{where} allows no action, yet the episode has not terminated.")
        if self.followed:
            weights = self.followed.weights[self.pairs.of(state)]
            for action in np.flatnonzero((weights > 0) & (mask == 0)).tolist():
                label = self.pairs.actions[action]
                raise Error(f"{where} forbids action {label!r}, which the given policy takes.")
            actions = list(range(len(mask)))
        if state not in self.offered:
            self.restrict(state, actions)
        elif actions != self.offered[state]:
            raise Error(
                f"{where} has changed between visits, so the observation does not tell the whole "
                "state. Put what decides the mask into the observation, or drop the mask."
            )


def _content(mask: Any) -> Any:
    """A copy of a mask, in any of its forms, that is quick to compare."""
    if isinstance(mask, np.ndarray):
        return mask.tobytes()
    if isinstance(mask, dict):
        return {key: _content(part) for key, part in mask.items()}
    if mask is None or np.isscalar(mask):
        return mask
    if isinstance(mask, tuple | list):
        return [part if type(part) in (int, bool) else _content(part) for part in mask]
    return np.asarray(mask).tobytes()
