"""The learner's state in version 2, which was every number and array of every part."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tdlab.base.arrays import trimmed
from tdlab.base.stored import Fields

_TABLE = "weights", "leader", "rival", "active", "slot"
_RATE = "value", "counts"
# The attributes that a run changed, by the path of their part from the learner or the loop.
# All others followed from the settings.
_CHANGED = {
    "": (
        *("S", "A", "length", "total", "steps_before", "episodes", "cut_episodes", "started"),
        *("largest_reward", "last_step", "last_episode", "endless"),
    ),
    "log.": ("rows", "stride", "returns", "lengths", "last_steps"),
    "world.": ("limit", "state", "rng_words"),
    "world.random.": ("state",),
    "rule.": ("old",),
    "rule.random.": ("state",),
    **dict.fromkeys(("rule.Q.", "rule.Q1.", "rule.Q2."), _TABLE),
    **dict.fromkeys(("rule.alpha.", "rule.alpha2."), _RATE),
    **dict.fromkeys(("rule.policy.epsilon.", "rule.policy.temperature."), _RATE),
    "rule.policy.": ("levels", "chosen"),
    "rule.target.": ("chosen",),
    "rule.w.": ("t", "split", "return_since"),
    **{f"rule.{ring}.": ("slots",) for ring in ("w.S", "w.A", "w.R", "w.return_to_split", "b")},
    "rule.z.": ("place", "cells", "amounts", "live", "scale", "smallest_step"),
    "rule.visits.": ("first", "clock", "episode_start"),
    "rule.sampling.": ("log_C",),
    "rule.queue.": ("size", "cells", "priorities", "place"),
    "rule.model.": (
        *("seen", "states", "tried", "actions", "next_states", "rewards", "endings", "U", "state"),
        *("visits", "totals", "links", "source", "destination", "times"),
        *("first_in", "first_out", "next_in", "next_out"),
    ),
}
_NAMES = [path + name for path, names in _CHANGED.items() for name in names]
_OF_EVERY_RULE = "random", "policy", "target", "has_own_target", "predicts", "offered", "alpha"
_OF_A_USERS_PARTS = {*_TABLE, *_RATE}  # what a user's rule could get from its setup


def declared_state(snapshot: Fields) -> Fields:
    """The snapshot with only the state that version 3 declares."""
    is_users = not type(snapshot["method"]).__module__.startswith("tdlab.")

    def is_state(key: str) -> bool:
        name = key.removeprefix("learner.")
        own = re.fullmatch(r"rule\.(\w+)(?:\.[\w.]+)?", name) if is_users else None
        if name in _NAMES or not own or own[1] in _OF_EVERY_RULE:
            return name in _NAMES
        return name == f"rule.{own[1]}" or name.rpartition(".")[2] in _OF_A_USERS_PARTS

    return snapshot | {
        "values": {key: it for key, it in snapshot["values"].items() if is_state(key)},
        "buffers": {key: it for key, it in snapshot["buffers"].items() if is_state(key)},
        "required": [root + name for name in _NAMES for root in ("", "learner.")],
    }


def pickled_state(root: Any) -> Fields:
    """The `values` and `buffers` of a pickled tree of parts, named as a saved run named them."""
    found = dict(_attributes(root, "", set()))
    buffers = {key: trimmed(it.ravel()) for key, it in found.items() if isinstance(it, np.ndarray)}
    return {"values": {k: it for k, it in found.items() if k not in buffers}, "buffers": buffers}


def _attributes(part: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    seen.add(id(part))
    for name, value in vars(part).items():
        if not any(cls.__module__.startswith("tdlab.") for cls in type(value).__mro__):
            if not callable(value):
                yield path + name, value
        elif id(value) not in seen and not name.startswith("_"):
            yield from _attributes(value, path if name == "inner" else f"{path}{name}.", seen)
