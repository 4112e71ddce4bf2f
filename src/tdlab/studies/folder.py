"""A study's folder: what the study is, the work done so far, and at last the tables."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from numbers import Real
from typing import Any, Self

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Offsets
from tdlab.base.atomic import atomic
from tdlab.base.errors import Error
from tdlab.mdp.policy import Policy
from tdlab.studies.blocks import Result
from tdlab.studies.measures import Measure
from tdlab.studies.tally import Share
from tdlab.training import saving
from tdlab.training.task import Task

VERSION = 1
TABLES = "summary", "runs", "curves", "differences"
_OURS = "progress.jsonl", "report.html", *(f"{table}.csv" for table in TABLES)


class Folder:
    """Each finished share is one appended line, so a kill can tear only the last."""

    def __init__(self, path: str | os.PathLike[str], identity: dict[str, Any]) -> None:
        self.path = checks.path("out", path)
        self._journal = self.path / "progress.jsonl"
        identity = json.loads(json.dumps({"version": VERSION, **identity}))
        if (self.path / "study.json").exists():
            self._check(identity)
            return
        for name in filter(lambda name: (self.path / name).exists(), _OURS):
            raise Error(
                f"{path} already holds a {name} that is not this study's. Use a new folder."
            )
        with atomic(self.path / "study.json") as temporary:
            temporary.write_text(json.dumps(identity, indent=1))

    def finished(self) -> Iterator[tuple[Share, Result]]:
        """The shares that earlier attempts completed. A torn line is just done again."""
        if not self._journal.exists():
            return
        with self._journal.open("rb") as lines:
            for line in lines:
                try:
                    setting, first, runs, moments = json.loads(line)
                    yield (setting, first), Result(np.array(runs, float), np.array(moments, float))
                except (ValueError, TypeError):
                    continue

    def record(self, key: Share, result: Result) -> None:
        line = json.dumps([*key, result.runs.tolist(), result.moments.tolist()])
        try:
            with self._journal.open("a") as journal:
                journal.write(f"\n{line}")
        except OSError as error:
            raise Error(f"Cannot write {self._journal}: {error.strerror}.") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, failure: object, trace: object) -> None:
        """A study that failed before any work was done must not bar its corrected self."""
        if isinstance(failure, Error) and not self._journal.exists():
            (self.path / "study.json").unlink(missing_ok=True)

    def _check(self, identity: dict[str, Any]) -> None:
        try:
            stored = dict(json.loads((self.path / "study.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            raise Error(f"{self.path / 'study.json'} is damaged. Use a new folder.") from None
        if differing := [name for name in identity if stored.get(name) != identity[name]]:
            raise Error(
                f"{self.path} holds a different study: they differ in {' and '.join(differing)}. "
                "Use a new folder, or delete this one."
            )


def identity_of(tasks: list[Task], seeds: Offsets, measure: Measure, points: int) -> dict[str, Any]:
    """Whatever decides a study's numbers."""
    setup = tasks[0].setup
    beyond_the_path = measure.name == "rms" and any(map(_starts_off_its_policys_path, tasks))
    return {
        "problem": saving.identity(tasks[0].problem) | {"name": None},
        "gamma": setup.gamma,
        "budget": asdict(setup.budget),
        "seeds": {"count": len(seeds), "digest": setting_digest(seeds)},
        "measure": measure.name,
        "points": points,
        "settings": [_described(task) for task in tasks],
        **({"measured states": "all"} if beyond_the_path else {}),
    }


def _starts_off_its_policys_path(task: Task) -> bool:
    return task.starts_anywhere and bool(np.any(task.reachable != task.on_the_policys_path))


def _described(task: Task) -> dict[str, Any]:
    setup, method = task.setup, task.setup.method
    settings = method.settings() | {"policy": setup.policy, "target": setup.target}
    return {
        "method": method.name,
        "code": method.code_digest(),
        **{k: setting_digest(v) for k, v in settings.items()},
    }


def setting_digest(value: Any) -> Any:
    if value is None or isinstance(value, str | Real):
        return value
    if isinstance(value, Policy) or np.ndim(value) > 0:
        return hashlib.sha256(np.asarray(getattr(value, "weights", value)).tobytes()).hexdigest()
    return repr(value)
