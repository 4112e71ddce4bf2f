"""Pickled runs, agents and tiled policies of tdlab 0.1.0, each of which held its tree of parts."""

from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.stored import Fields
from tdlab.training.storage.pending import Pending
from tdlab.training.storage.release.fingerprints import release_fingerprint
from tdlab.training.storage.release.state import pickled_state

_NEAREST = np.arange(-4, 5)  # floats on either side of one


def run(old: Fields) -> Fields:
    driver, how, problem = vars(old["_driver"]), old["_how"], old["problem"]
    origin = {"name": problem.name, "time_limit": problem.time_limit}
    return {
        "problem": problem,
        "origin": Pending("Origin", 2, origin | {"fingerprint": release_fingerprint(problem)}),
        "snapshot": _snapshot(driver["root"], driver["setup"], driver["seed"], driver.get("masks")),
        "seconds": old["seconds"],
        "log": old.get("log"),
        "compiled": how.get("compiled", True),
        "checked": how.get("checked", False),
    }


def agent(old: Fields) -> Fields:
    from gymnasium.spaces import Box

    space, (started, under_way) = vars(old["_setup"])["space"], old["stage"]
    tiled = hasattr(space, "low")
    return {
        "observation_space": Box(space.low, space.high, dtype=np.float64)
        if tiled
        else space.states.space,
        "action_space": space.actions.space,
        "snapshot": _snapshot(old["_learner"], old["_setup"], old["_seed"], old["_masks"]),
        "compiled": old["_compiled"],
        "started": started,
        "under_way": under_way,
    }


def tiled_policy(old: Fields) -> Fields:
    """It kept no method, so it is given the simplest that has the same tiles and acts alike."""
    box, Q = old["_box"], vars(vars(old["_reader"])["Q"])
    tables = {f"Q.{name}.": vars(Q[name]) for name in ("first", "second") if name in Q} or {"Q.": Q}
    table = next(iter(tables.values()))
    settings: Fields = {"alpha": 0.1, "tiles": _tiles(table)}
    if old["_given"] is None and not old["_uniform"]:
        kind = "DoubleQLearning" if len(tables) == 2 else "QLearning"
        settings["epsilon"] = 0.1
    else:
        kind = "TD" if table["stride_of_tile"] == 1 else "Sarsa"
        settings["policy"] = "uniform" if old["_uniform"] else _followed(old["_given"], box)
    snapshot = {
        "method": Pending(kind, 2, settings),
        "gamma": 1.0,
        "budget": Pending("Budget", 3, {}),
        "values": {},
        "buffers": {f"{path}weights": it["weights"] for path, it in tables.items()},
    }
    return {"space": box, "snapshot": Pending("Snapshot", 3, snapshot)}


def method(pickled: Any) -> Any:
    """A method. cloudpickle wrote out the whole class of a notebook's rule, which is made anew."""
    members = vars(type(pickled))
    digest = getattr(members.get("code_digest"), "__globals__", {}).get("digest")
    if not isinstance(digest, type):  # as a stand-in is
        return pickled
    from tdlab.methods import custom

    [rule] = (cell.cell_contents for cell in members["rule"].__closure__)
    return custom.method(rule)(**vars(pickled))


def _snapshot(root: Any, old_setup: Any, seed: int, masks: Any) -> Any:
    setup = vars(old_setup)
    tables = {name: setup[name] for name in ("policy", "target") if hasattr(setup[name], "weights")}
    snapshot = {
        "method": replace(method(setup["method"]), **tables),
        "gamma": setup["gamma"],
        "budget": setup["budget"],
        "seed": seed,
        "episode_limit": setup["longest_episode"],
        "masks": None if masks is None else [list(it) for it in vars(masks)["offered"].items()],
    }
    return Pending("Snapshot", 2, snapshot | pickled_state(root))


def _followed(steering: Any, box: Any) -> Any:
    """A given policy: a function, or the reader of another tiled policy."""
    decide = vars(steering)["decide"]
    if "Q" not in vars(decide):
        return decide
    old = {"_box": box, "_reader": decide, "_given": None, "_uniform": False}
    return Pending("TiledPolicy", 2, old)


def _tiles(table: Fields) -> Any:
    """Settings that give this table's density of tiles, to the last bit."""
    low, density = np.array(table["low"]), np.array(table["density"])
    offsets, tilings = np.array(table["last"]) + 1, int(table["features"])
    rough = low + offsets / density
    highs = rough + _NEAREST[:, None] * np.spacing(np.maximum(abs(rough), abs(low)))
    best = abs(offsets / (highs - low) - density).argmin(axis=0)
    high = np.take_along_axis(highs, best[None], axis=0)[0]
    bins = (offsets // tilings).astype(int)
    return Pending("Tiles", 3, {"tilings": tilings, "bins": bins, "low": low, "high": high})
