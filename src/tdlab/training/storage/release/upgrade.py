"""The migration from version 2, in which a record is an object's attributes, caches and all."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tdlab.base.stored import Fields, stored
from tdlab.training.storage.release import learners, results, studies
from tdlab.training.storage.release.state import declared_state

_METHODS = (
    "TD Sarsa QLearning ExpectedSarsa DoubleQLearning TreeBackup QSigma MonteCarlo TDLambda "
    "SarsaLambda QLambda TreeBackupLambda Retrace DynaQ PrioritizedSweeping"
)
_EVALUATION = (
    "model gamma horizon values policy error_bound converged iterations notes history _later"
)
# The kinds whose fields are some of their attributes, without any underscore in front.
_ATTRIBUTES = {
    "Budget": "steps episodes",
    "Interval": "mean low high",
    "TestScore": "mean low high episodes cut",
    "Linear": "start end steps episodes",
    "Exponential": "start end steps episodes",
    "Visits": "power delay start",
    "Tiles": "tilings bins low high",
    "Labels": "names noun columns",
    "LabelProduct": "ranges",
    "Pairs": "states actions first action",
    "Box": "low high actions",
    "Policy": "pairs weights",
    "Grid": "kinds cells moves wind",
    "Model": "pairs first_outcome probability next_state reward terminated start name gamma "
    "time_limit costs grid looks_like",
    "Simulator": "reset step actions states low high time_limit gamma name",
    "Environment": "name env reason time_limit gamma",
    "Evaluation": _EVALUATION,
    "Solution": f"{_EVALUATION} _cycling",
    "Coverage": "rows episodes states unknown_states actions pairs supported_pairs min_count "
    "supported_steps",
    "Fit": "name method gamma costs policy values pair_q pair_counts changed estimate behaviour "
    "gain held_out passes coverage notes",
    "Explanation": "recording",
    "Moment": "episode time state observation reward action ending",
    "Update": "moment origin table state action terms target alpha old new changes",
}


@stored("unused")
class Unused:
    """An old object that is only ever read as data, by the migration of whatever holds it."""

    def __init__(self, attributes: Fields) -> None:
        vars(self).update(attributes)


def _picked(names: str, old: Fields) -> Fields:
    return {name.lstrip("_"): old[name] for name in names.split()}


def _monte_carlo(old: Fields) -> Fields:
    """None now stands for a default, and a setting that can have no effect is refused."""
    defaults = {"visits": "first", "learns": "v", "sampling": "weighted"}
    if old.get("target") is None:
        old = old | {"sampling": None}
    return old | {name: None for name, default in defaults.items() if old.get(name) == default}


def _origin(old: Fields) -> Fields:
    known = {"problem": old["fingerprint"], "code": {}, "is_fingerprint": True}
    return _picked("name time_limit", old) | known


FIELDS: dict[str, Callable[[Fields], dict[str, Any]]] = {
    **{kind: partial(_picked, names) for kind, names in _ATTRIBUTES.items()},
    **dict.fromkeys(_METHODS.split(), dict),
    "MonteCarlo": _monte_carlo,
    "Origin": _origin,
    "Snapshot": declared_state,
    "Run": learners.run,
    "Agent": learners.agent,
    "TiledPolicy": learners.tiled_policy,
    "TimedPolicy": results.timed_policy,
    "LoggedPolicy": results.logged_policy,
    "Measure": studies.measure,
    "Study": studies.study,
    "Setting": results.setting,
    "Recording": results.recording,
    "ModelEnv": partial(results.environment, "model"),
    "SimulatorEnv": partial(results.environment, "simulator"),
}


def from_2(kind: str, old: Fields) -> tuple[str, Fields]:
    if kind not in FIELDS:
        return "unused", {"attributes": old}
    return kind, FIELDS[kind](old)
