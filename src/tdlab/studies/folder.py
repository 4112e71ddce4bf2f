"""A study's folder: what the study is, the work done so far, and at last the tables."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from tdlab.base import checks
from tdlab.base.atomic import atomic, check_outputs
from tdlab.base.errors import Error
from tdlab.studies import description, format_1, journal
from tdlab.studies.description import VERSION, Description
from tdlab.studies.plan import Plan
from tdlab.studies.results import Batch, Results, Tally

TABLES = "summary", "runs", "curves", "differences", "full_settings"
_DESCRIPTION, _JOURNAL, _LOCK = "study.json", "progress.jsonl", ".lock"
_OUTPUTS = _JOURNAL, "report.html", *(f"{table}.csv" for table in TABLES)
_OLD_SETTINGS = "settings in format 1"  # kept by an upgraded folder, for their defaults
_DAMAGE = LookupError, TypeError, ValueError, AttributeError


@contextmanager
def opened(out: str | os.PathLike[str], plan: Plan) -> Iterator["Folder"]:
    """The folder, for this study alone. The system frees its lock if the process is killed."""
    path = checks.path("out", out)
    check_outputs(*(path / name for name in (_DESCRIPTION, *_OUTPUTS)))
    lock = FileLock(path / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Error(
            f"Another study is running in {out}. Wait until it ends, or use a new folder."
        ) from None
    except OSError as error:
        raise Error(f"Cannot write to {out}: {error.strerror}.") from error
    is_new = not (path / _DESCRIPTION).exists()
    try:
        yield Folder(path, plan)
    except BaseException:
        if is_new and not (path / _JOURNAL).exists():  # so as not to bar the corrected study
            (path / _DESCRIPTION).unlink(missing_ok=True)
        raise
    finally:
        lock.release()


def settings_in_format_1(out: str | os.PathLike[str] | None) -> list[Description] | None:
    """The rows that tdlab 0.1.0 recorded, if that version began the folder."""
    stored = None if out is None else _stored(checks.path("out", out))
    if stored is None:
        return None
    rows = stored.get("settings" if stored["version"] == 1 else _OLD_SETTINGS)
    return [it for it in rows if isinstance(it, dict)] if isinstance(rows, list) else None


class Folder:
    """Refuses a study that differs from the one it holds.

    If it cannot tell, `doubt` says why. Then nothing is reused: each recorded batch is run again,
    and the study is refused as soon as one comes out differently.
    """

    def __init__(self, path: Path, plan: Plan) -> None:
        self.path, self._plan = path, plan
        self._given = json.loads(json.dumps(description.describe(plan), default=np.generic.item))
        self._to_verify: dict[Batch, Results] = {}
        self._stored, self.doubt = _stored(path), None
        if self._stored is None:
            for name in filter(lambda name: (path / name).exists(), _OUTPUTS):
                raise Error(
                    f"{path} already holds a {name} that is not this study's. Use a new folder."
                )
        else:
            self.doubt = self._compare_with(self._stored)
        if not self.doubt:
            self.accept()

    def add_to(self, tally: Tally) -> None:
        """Add the batches that earlier attempts finished."""
        for batch, results in self._records():
            if tally.lacks(batch):
                tally.add(batch, results)

    def record(self, batch: Batch, results: Results) -> None:
        journal.append(self.path / _JOURNAL, batch, results)

    def batches_to_verify(self) -> list[Batch]:
        seen = Tally(len(self._plan.rows), len(self._plan.seeds), self._plan.points)
        for batch, results in self._records():
            if seen.lacks(batch):
                seen.add(batch, results)
                self._to_verify[batch] = results
        return list(self._to_verify)

    def verify(self, batch: Batch, results: Results) -> None:
        if not results.agree_with(self._to_verify.pop(batch)):
            label = self._plan.settings[batch.setting].label
            raise self._refusal(f"{self.doubt}, and the runs of {label} now give other numbers")

    def accept(self) -> None:
        """Make the folder this study's, in today's format."""
        if (old_settings := settings_in_format_1(self.path)) is not None:
            self._given[_OLD_SETTINGS] = old_settings
        if self._stored and self._stored["version"] == 1:
            with atomic(self.path / _JOURNAL) as temporary, temporary.open("wb") as file:
                file.writelines(journal.line_of(*record) for record in self._records())
        if self._stored != self._given:
            with atomic(self.path / _DESCRIPTION) as temporary:
                temporary.write_text(json.dumps(self._given, indent=1))
        self._stored = self._given

    def _compare_with(self, stored: Description) -> str | None:
        """Refuse a different study, and give any doubt about one that seems the same."""
        plan, given = self._plan, self._given
        try:
            if stored["version"] == 1:
                found, doubt = format_1.differences(stored, plan), format_1.doubt_about(plan)
            else:
                found = description.differences(stored, given)
                doubt = description.doubt_about(stored, given, plan)
        except _DAMAGE:
            raise _damaged(self.path) from None
        if found:
            raise self._refusal(f"they differ in {' and '.join(found)}")
        return doubt if (self.path / _JOURNAL).exists() else None

    def _records(self) -> Iterator[journal.Record]:
        is_old, plan = self._stored is not None and self._stored["version"] == 1, self._plan
        for line in journal.lines(self.path / _JOURNAL):
            record = journal.record_of(line)
            if record is None and is_old:
                record = format_1.record_of(line, plan.measure.name, plan.points)
            if record is not None:
                yield record

    def _refusal(self, reason: str) -> Error:
        return Error(
            f"{self.path} holds a different study: {reason}. Use a new folder, or delete this one."
        )


def _stored(path: Path) -> Description | None:
    try:
        stored: Description = json.loads((path / _DESCRIPTION).read_bytes())
        newer = stored["version"] > VERSION
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, RecursionError, *_DAMAGE):
        raise _damaged(path) from None
    if newer:
        raise Error(
            f"{path} is in format {stored['version']}, and this tdlab reads up to {VERSION}. "
            "Upgrade tdlab to open it."
        )
    return stored


def _damaged(path: Path) -> Error:
    return Error(f"{path / _DESCRIPTION} is damaged. Use a new folder.")
