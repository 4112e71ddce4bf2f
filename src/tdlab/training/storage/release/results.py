"""The pickled results of tdlab 0.1.0 that held internal objects."""

from tdlab.base.stored import Fields

_ROWS = "first", "first_outcome", "target", "probability", "reward", "gamma"


def timed_policy(old: Fields) -> Fields:
    rows = vars(vars(old["_reduction"])["whole"])["rows"]
    _, *arrays = zip(_ROWS, getattr(rows, "arguments", rows), strict=True)
    own = {name: old[name] for name in ("pairs", "weights", "horizon")}
    return own | {"swept": old["_swept"], **dict(arrays)}


def environment(problem: str, old: Fields) -> Fields:
    """What `to_gymnasium` made of a "model" or a "simulator"."""
    moment = {"state": old["_state"], "steps": old.get("_steps", 0)}
    return {problem: old[problem], "np_random": old.get("_np_random"), **moment}
