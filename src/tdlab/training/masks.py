"""Action masks, which an environment reveals one state at a time."""

from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, offsets_of, places_in
from tdlab.base.errors import Error
from tdlab.jit.part import walk
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.mdp.space import Space
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.tables import Table

_MOST_REMEMBERED = 10_000  # masks


def with_masks(setup: Setup) -> Setup:
    """The setup for a run whose action masks are learned as states are met."""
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
        self.offers = [rule.encoder.offers] if setup.storage != "table" else []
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
        for offers in self.offers:
            offers.keep_only(state, actions)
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
        where = f"The action mask of state {self.pairs.states[state]!r}"
        mask = _flags(self.pairs.actions, mask, where)
        actions = np.flatnonzero(mask).tolist()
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


class VectorMasks:
    """Passes each observation's mask to the rule's encoder, which numbers the actions itself."""

    def __init__(self, setup: Setup, rule: Rule) -> None:
        self.space, self.offers = setup.space, [rule.encoder.offers]
        self.offered: dict[int, list[int]] = {}  # none is kept, since a state seldom recurs
        self._known: dict[str, Flags] = {}
        self._actions = list(range(len(self.space.actions)))

    def see(self, state: Any, mask: Any, *, ending: bool = False) -> list[int]:
        """Returns every action, since here a place is an index among all of them."""
        if not ending:
            content = repr(_content(mask))
            if content not in self._known:
                if len(self._known) > _MOST_REMEMBERED:
                    self._known.clear()
                self._known[content] = _flags(self.space.actions, mask, "An action mask")
            for offers in self.offers:
                offers.set_mask(self._known[content])
        return self._actions

    def seen_pairs(self) -> Space:
        return self.space


def masks_for(setup: Setup, rule: Rule) -> Masks | VectorMasks:
    return (Masks if setup.space.tabular else VectorMasks)(setup, rule)


def _flags(actions: Any, mask: Any, where: str) -> Flags:
    from gymnasium.spaces import Discrete  # Gymnasium is slow to import

    from tdlab.problems.gymnasium.masks import allowed_actions

    try:
        flags = allowed_actions(getattr(actions, "space", None) or Discrete(len(actions)), mask)
    except ValueError as error:
        raise Error(f"{where} {error}.") from None
    if not flags.any():
        raise Error(f"{where} allows no action, yet the episode has not terminated.")
    return flags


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
