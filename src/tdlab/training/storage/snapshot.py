"""A learner at one moment, as data. Files, pickles and `resume` all go through this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.base.stored import Fields, stored
from tdlab.jit.part import Part
from tdlab.mdp.policy import Policy
from tdlab.methods.method import Method
from tdlab.methods.setup import Setup
from tdlab.training.masks import Masks, VectorMasks
from tdlab.training.storage.archive import DAMAGE
from tdlab.training.storage.state import set_state, state_of

_POLICIES = "policy", "target"


@stored("Snapshot")
@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """What it takes to build the same tree of parts again, and the state to put into it.

    It shares arrays with the tree that it was taken from, so store or use it at once.
    """

    method: Method
    gamma: float
    budget: Budget
    values: Fields
    buffers: Fields
    seed: int = 0
    episode_limit: int | None = None
    masks: list[Any] | None = None  # [state, its actions], in the order that they were seen
    required: Sequence[str] = ()  # the names whose absence would mean damage
    average: bool = False
    readings: Sequence[dict[str, float]] = ()  # what a callback has returned

    def __post_init__(self) -> None:
        """A file's fields may be anything."""
        kinds = {"method": Method, "budget": Budget, "seed": int, "episode_limit": int | None}
        for name, kind in kinds.items():
            if not isinstance(getattr(self, name), kind):
                raise TypeError(name)

    @classmethod
    def of(
        cls, root: Part, setup: Setup, seed: int = 0, masks: Masks | VectorMasks | None = None
    ) -> "Snapshot":
        seen = None if masks is None else [list(item) for item in masks.offered.items()]
        method, limit = storable_method(setup), setup.longest_episode
        return cls(
            method,
            setup.gamma,
            setup.budget,
            *state_of(root),
            seed,
            limit,
            seen,
            average=setup.average,
        )

    @property
    def objective(self) -> Fields:
        """As `Task.of` and `Agent` take it."""
        return {"gamma": None if self.average else self.gamma, "average": self.average}

    def exact(self, setup: Setup) -> Setup:
        """A setup made from these settings, corrected where making it again can change it.

        Reading a policy rounds its probabilities, and a later tdlab may limit episodes otherwise.
        """
        given = {name: getattr(self.method, name, None) for name in _POLICIES}
        space: Any = setup.space
        tables: Fields = {
            name: Policy(space, it.weights) for name, it in given.items() if isinstance(it, Policy)
        }
        return replace(setup, longest_episode=self.episode_limit, **tables)

    def fill(self, root: Part, masks: Masks | VectorMasks | None = None) -> None:
        """Put the state into a tree that was just built from the same settings."""
        if (masks is None) != (self.masks is None):
            had = "without" if self.masks is None else "with"
            raise Error(
                f"The run learned {had} action masks, unlike a new run on this problem, so it "
                "cannot go on. Begin a new run."
            )
        try:
            if isinstance(masks, Masks):
                _restrict(masks, self.masks or [])
            set_state(root, self.values, self.buffers, set(self.required))
        except DAMAGE as error:
            raise Error(f"The saved state is damaged, or its rule has changed: {error}.") from None


def storable_method(setup: Setup) -> Method:
    """The method, with tables in place of whatever they were read from, such as a file."""
    method = setup.method
    assert isinstance(method, Method)
    policies = {name: getattr(setup, name) for name in _POLICIES}
    tables: Fields = {name: it for name, it in policies.items() if isinstance(it, Policy)}
    if np.ndim(method.initial) > 0:
        tables["initial"] = np.asarray(method.initial, float)
    known = method.setting_names()
    return replace(method, **{name: it for name, it in tables.items() if name in known})


def _restrict(masks: Masks, seen: list[Any]) -> None:
    states, actions = range(len(masks.pairs.states)), range(len(masks.pairs.actions))
    for state, offered in seen:
        valid = offered and offered == [action for action in actions if action in offered]
        if not valid or state not in states or state in masks.offered:
            raise ValueError(f"the mask of state {state} is out of range")
        masks.restrict(state, list(offered))
