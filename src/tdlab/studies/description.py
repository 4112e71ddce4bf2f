"""study.json: all that decides a study's numbers, and how it differs from another study's."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np

from tdlab.jit.identity import identity, why_unknown
from tdlab.studies.plan import Plan
from tdlab.training.task import Task

VERSION = 2
Description = dict[str, Any]


def describe(plan: Plan) -> Description:
    """An identity that cannot be established is None."""
    problems = {id(row.task.problem): row.task.problem for row in plan.rows}
    places = {key: at for at, key in enumerate(problems)}
    rules = {task: identity(*_rule_of(task)) for task in {row.task for row in plan.rows}}
    return {
        "version": VERSION,
        "problems": [{"name": it.name, "identity": identity(it)} for it in problems.values()],
        "budget": asdict(plan.rows[0].task.setup.budget),
        "seeds": {"count": len(plan.seeds), "digest": array_digest(plan.seeds)},
        "measure": plan.measure.name if plan.function is None else "function",
        "measure identity": identity(plan.function),
        "score": "final" if plan.measure.final else "mean",
        "points": plan.points,
        "settings": [
            {
                "label": setting.label,
                "problem": places[id(setting.problem)],
                "gamma": setting.gamma,
                "restart after": row.task.setup.longest_episode,
                "method": setting.method.name,
                "identity": rules[row.task],
                "values": setting.all_cells(),
            }
            for row, setting in zip(plan.rows, plan.settings, strict=True)
        ],
    }


def differences(stored: Description, given: Description) -> list[str]:
    """The ways in which two studies surely differ."""
    found = [
        it for it in ("budget", "seeds", "measure", "score", "points") if stored[it] != given[it]
    ]
    for name in "problems", "settings":
        if len(stored[name]) != len(given[name]):
            found.append(f"the number of {name}")
    for old, new in zip(stored["problems"], given["problems"], strict=False):
        found += ["the problem"] * _surely_differ(old["identity"], new["identity"])
    for old, new in zip(stored["settings"], given["settings"], strict=False):
        found += _differences_of_rows(old, new)
    return list(dict.fromkeys(found))


def doubt_about(stored: Description, given: Description, plan: Plan) -> str | None:
    """Why two studies with no known difference may still differ, or None if they are the same."""
    old, new = (
        [it["identity"] for it in (*d["problems"], *d["settings"])] for d in (stored, given)
    )
    if None in new or given["measure identity"] is None:
        tasks = {row.task for row in plan.rows}
        return why_unknown(plan.function, *((it.problem, _rule_of(it)) for it in tasks))
    if None in old:
        return "the folder's problem or rule could not be identified when it was written"
    # A measure often keeps a count or a cache, so a changed one may well give the same numbers.
    same_measure = stored["measure identity"] == given["measure identity"]
    return None if same_measure else "the measure's code, or a value that it reads, has changed"


def array_digest(array: Any) -> str:
    return hashlib.sha256(np.asarray(array).tobytes()).hexdigest()


def _rule_of(task: Task) -> tuple[Any, ...]:
    """Policies count as they were read. A constant α is left out, since rows share a task."""
    setup, method = task.setup, task.method
    settings = method.settings() | {"policy": setup.policy, "target": setup.target}
    if isinstance(method.get("alpha"), float):
        del settings["alpha"]
    return type(method), dict(sorted(settings.items()))


def _differences_of_rows(old: Description, new: Description) -> Iterator[str]:
    plain = [name for name in ("method", "problem", "gamma") if old[name] != new[name]]
    # A text only sums up a value, which the identity covers in full. Numbers are exact.
    both = {k: (v, new["values"][k]) for k, v in old["values"].items() if k in new["values"]}
    values = [
        name
        for name, (before, now) in both.items()
        if before != now and (isinstance(before, Real) or isinstance(now, Real))
    ]
    yield from (*plain, *values)
    if plain or values:
        return
    if _surely_differ(old["identity"], new["identity"]):
        yield f"the settings or the code of {new['method']}"
    elif old["restart after"] != new["restart after"]:
        yield "the limit on an episode's length"


def _surely_differ(old: str | None, new: str | None) -> bool:
    return None not in (old, new) and old != new
