"""The pickled results of tdlab 0.1.0 that held internal objects."""

from typing import Any

import numpy as np

from tdlab.base.arrays import owners_of, places_in
from tdlab.base.stored import Fields
from tdlab.training.storage.pending import Pending
from tdlab.training.storage.release.learners import method

_ROWS = "first", "first_outcome", "target", "probability", "reward", "gamma"


def timed_policy(old: Fields) -> Fields:
    rows = vars(vars(old["_reduction"])["whole"])["rows"]
    _, *arrays = zip(_ROWS, getattr(rows, "arguments", rows), strict=True)
    own = {name: old[name] for name in ("pairs", "weights", "horizon")}
    return own | {"swept": old["_swept"], **dict(arrays)}


def setting(old: Fields) -> Fields:
    return {
        "method": method(old["method"]),
        "parameters": old["parameters"],
        "suffix": old["suffix"],
    }


def environment(problem: str, old: Fields) -> Fields:
    """What `to_gymnasium` made of a "model" or a "simulator"."""
    moment = {"state": old["_state"], "steps": old.get("_steps", 0)}
    return {problem: old[problem], "np_random": old.get("_np_random"), **moment}


def logged_policy(old: Fields) -> Fields:
    """Among equally likely actions it took the one with the best score, and then the first."""
    pairs, weights = old["pairs"], old["weights"]
    state = owners_of(pairs.first)
    order = np.lexsort((-np.broadcast_to(old["_scores"], len(weights)), -weights, state))
    order = order[weights[order] > 0]
    states, best = np.unique(state[order], return_index=True)
    choices = np.full(len(pairs.first) - 1, -1, np.int32)
    choices[states] = pairs.action[order[best]]
    return {"pairs": pairs, "weights": weights, "seen": old["seen"], "choices": choices}


def recording(old: Fields) -> Fields:
    """What `explain` recorded. Each method's part held its setup and its live tables."""
    learnings, space = [vars(it) for it in old["learnings"]], old["space"]
    setups, records = [vars(it["setup"]) for it in learnings], []
    for at, (learning, setup) in enumerate(zip(learnings, setups, strict=True)):
        record = {
            "method": method(setup["method"]),
            "space": space,
            "moments": old["moments"],
            "updates": learning["updates"],
            "estimates": _estimates(learning["values"], space, setup["method"].learns_q),
            "note": "" if at else " ".join(old["notes"]),
        }
        records.append(Pending("MethodRecord", 3, record))
    facts = {"gamma": setups[0]["gamma"], "costs": setups[0]["sign"] < 0, "seed": old["seed"]}
    return facts | {"problem": old["problem"], "records": records, "shared": len(records) > 1}


def _estimates(values: Any, space: Any, per_pair: bool) -> Any:
    table = vars(values)
    if hasattr(space, "low"):  # tiles
        return None
    if "first" in table:  # the mean of Double Q-learning's two
        return sum(_estimates(table[name], space, per_pair) for name in ("first", "second")) / 2
    if not per_pair:
        return table["weights"]
    rows = vars(vars(table["rows"]).get("rows", table["rows"]))  # a user's were wrapped in checks
    starts = rows["first"] if "first" in rows else np.arange(rows["states"]) * rows["width"]
    return table["weights"][starts[owners_of(space.first)] + places_in(space.first)]
