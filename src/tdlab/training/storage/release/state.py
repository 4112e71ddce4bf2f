"""The learner's state in version 2, which was every number and array of every part."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.arrays import padded, trimmed
from tdlab.base.stored import Fields
from tdlab.parts.tiles import Tiles

_TABLE = "weights", "leader", "rival"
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
    "rule.policy.": ("levels",),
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

    values, buffers = (
        {key: it for key, it in snapshot[which].items() if is_state(key)}
        for which in ("values", "buffers")
    )
    if isinstance(values.get("world.state"), int):  # on a table it is the learner's S
        del values["world.state"]
    required = [root + name for name in _NAMES for root in ("", "learner.")]
    declared = snapshot | {"values": values, "buffers": buffers, "required": required}
    _add_recent_observations(declared, snapshot["values"] | snapshot["buffers"])
    return declared


def _add_recent_observations(snapshot: Fields, old: Fields) -> None:
    """Each table of tiles kept its own ring of these. Now the rule's encoder keeps the one."""
    rule = "learner.rule." if "started" in old else "rule."
    table = next((rule + it for it in ("Q.", "Q1.") if f"{rule}{it}slot" in old), None)
    if table is None:
        return
    tiles = snapshot["method"].tiles or Tiles(tilings=16)  # then the only default for a box
    actions = old[f"{table}size"] // (old[f"{table}block"] * tiles.tilings)
    snapshot["method"] = replace(snapshot["method"], tiles=tiles)
    snapshot["values"][f"{rule}encoder.slot"] = old[f"{table}slot"]
    snapshot["buffers"][f"{rule}encoder.features.active"] = old[f"{table}active"] // actions
    for policy in f"{rule}policy.", f"{rule}target.":
        if f"{policy}chosen" in old:  # a given policy kept its action in each slot
            chosen = padded(old[f"{policy}chosen"], old[f"{policy}rows.states"])
            chances = np.eye(old[f"{policy}rows.actions"])[chosen]
            snapshot["buffers"][f"{policy}chances"] = chances.ravel()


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
