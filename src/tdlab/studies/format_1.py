"""Reading the study folders of tdlab 0.1.0, whose journal has no checksums."""

import json
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np

from tdlab.jit.part import is_builtin
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.mdp.space import Space
from tdlab.methods.method import REGISTRY, Method
from tdlab.parts.schedules import Exponential, Linear, Visits
from tdlab.parts.tiles import Tiles
from tdlab.problems.loading import Problem
from tdlab.problems.simulator import Simulator
from tdlab.studies.curves import FACTS
from tdlab.studies.description import Description, array_digest
from tdlab.studies.grids import GridPoint, with_settings
from tdlab.studies.journal import Record
from tdlab.studies.measures import MEASURES
from tdlab.studies.plan import Plan, Row
from tdlab.studies.results import Batch, Results
from tdlab.training.storage.release.fingerprints import release_fingerprint

# What that version used where nothing was given, for one method or another.
_DEFAULTS: dict[str, list[Any]] = {
    "alpha": [
        *(Visits(0.8, 10), Visits(0.8, 30), Visits(0.7, 30), Visits(1)),
        *(Linear(0.2, 0), Linear(0.02, 0)),
    ],
    "epsilon": [0.3, 0.0, Exponential(0.3, 0.001), Exponential(0.5, 0.005), Linear(0.1, 0)],
}
# Monte Carlo's defaults in that version, which it left out of the record.
_FILLED_IN_SINCE = {"visits": "first", "learns": "v", "sampling": "weighted"}
_RECORDED_FIELDS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((Linear, Exponential), ("start", "end", "steps", "episodes")),
    Visits: ("power", "delay", "start"),
    Tiles: ("tilings", "bins", "low", "high"),
}


def default_method(space: Space) -> Method:
    if space.tabular:
        return REGISTRY["q-learning"]()
    return with_settings(REGISTRY["sarsa"](), {"n": 8})


def default_measure(rows: list[Row]) -> str:
    exact = all(isinstance(it.task.problem, Model) and it.task.setup.predicts for it in rows)
    return "rms" if exact else "return"


def with_its_defaults(points: list[GridPoint], recorded: list[Description]) -> list[GridPoint]:
    """The same call must open the same study, so what it leaves out keeps the old default."""
    filled = []
    for point, row in zip(points, recorded, strict=False):
        old = {
            name: default
            for name in point.method.gaps()
            for default in _DEFAULTS.get(name, ())
            if _recorded(default) == row.get(name)
        }
        filled.append(point._replace(method=with_settings(point.method, old)))
    return filled + points[len(filled) :]


def differences(stored: Description, plan: Plan) -> list[str]:
    """The ways in which the plan surely differs from the study that is stored."""
    task, measure = plan.rows[0].task, plan.measure
    problem, fingerprint = task.problem, stored["problem"]["fingerprint"]
    usual = plan.function is None and measure.final == MEASURES[measure.name].final
    off_the_path = measure.name == "rms" and any(map(_starts_off_its_policys_path, plan.rows))
    same = {
        "the problem": {id(row.task.problem) for row in plan.rows} == {id(problem)}
        and stored["problem"]["time_limit"] == problem.time_limit
        and (not _is_identified(problem) or fingerprint == release_fingerprint(problem)),
        "gamma": {setting.gamma for setting in plan.settings} == {stored["gamma"]},
        "budget": stored["budget"] == asdict(task.setup.budget),
        "seeds": stored["seeds"]["digest"] == array_digest(plan.seeds),
        f"the measure, which was {stored['measure']}": usual and stored["measure"] == measure.name,
        "measured states": ("measured states" in stored) == off_the_path,
        "points": stored["points"] == plan.points,
        "settings": [it | {"code": None} for it in stored["settings"]]
        == list(map(_described, plan.rows)),
    }
    return [name for name, agrees in same.items() if not agrees]


def doubt_about(plan: Plan) -> str | None:
    """That version identified only models, and its own simulators and rules, in full."""
    if all(_is_identified(it.problem) and is_builtin(type(it.method)) for it in plan.settings):
        return None
    return "the folder does not record all that decides the numbers of this problem or rule"


def record_of(line: bytes, measure: str, points: int) -> Record | None:
    """None if the line is torn."""
    try:
        setting, first, runs, moments = json.loads(line)
        table = np.array(runs, float).reshape(len(runs), 1 + len(FACTS))
        curves = {measure: np.array(moments, float).reshape(3, points)}
        batch = Batch(int(setting), int(first), len(table))
    except (ValueError, TypeError, OverflowError):
        return None
    return batch, Results(table[:, 1:], {measure: table[:, 0]}, curves)


def _is_identified(problem: Problem) -> bool:
    if isinstance(problem, Simulator):
        return is_builtin(problem.reset) and is_builtin(problem.step)
    return isinstance(problem, Model)


def _starts_off_its_policys_path(row: Row) -> bool:
    task = row.task
    explores = task.method.has_exploring_starts
    return explores and bool(np.any(task.reachable != task.on_the_policys_path))


def _described(row: Row) -> Description:
    setup, method = row.task.setup, row.method
    settings = method.settings() | {"policy": setup.policy, "target": setup.target}
    if row.point.method.tiles is None:
        settings.pop("tiles", None)
    for name in _FILLED_IN_SINCE:
        if settings.get(name) == _FILLED_IN_SINCE[name] or row.point.method.get(name, 0) is None:
            settings.pop(name, None)
    return {"method": method.name, "code": None} | {k: _recorded(v) for k, v in settings.items()}


def _recorded(value: Any) -> Any:
    if value is None or isinstance(value, str | Real):
        return value
    if isinstance(value, Policy):
        return array_digest(value.weights)
    if names := _RECORDED_FIELDS.get(type(value)):
        fields = (f"{name}={getattr(value, name)!r}" for name in names)
        return f"{type(value).__name__}({', '.join(fields)})"
    return array_digest(value) if np.ndim(value) > 0 else repr(value)
