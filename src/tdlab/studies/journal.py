"""progress.jsonl: a line for each finished batch of runs, which ends with its checksum."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.base.errors import Error
from tdlab.studies.results import Batch, Results

Record = tuple[Batch, Results]


def line_of(batch: Batch, results: Results) -> bytes:
    """It begins with a line break, so that a line that a kill has torn spoils no other."""
    body = json.dumps([batch.setting, batch.first, *results], default=np.ndarray.tolist)
    return b"\n" + _with_checksum(body.removesuffix("]").encode())


def append(path: Path, batch: Batch, results: Results) -> None:
    try:
        with path.open("ab") as journal:
            journal.write(line_of(batch, results))
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.") from error


def lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as journal:
            yield from map(bytes.strip, journal)
    except FileNotFoundError:
        return
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from error


def record_of(line: bytes) -> Record | None:
    """None if the line is torn or has been changed."""
    if line != _with_checksum(line.rpartition(b",")[0]):
        return None
    setting, first, facts, scores, moments, _ = json.loads(line)
    results = Results(np.array(facts, float), _arrays(scores), _arrays(moments))
    return Batch(setting, first, len(facts)), results


def _with_checksum(body: bytes) -> bytes:
    return body + f', "{hashlib.sha256(body).hexdigest()[:16]}"]'.encode()


def _arrays(lists: dict[str, Any]) -> dict[str, Any]:
    return {name: np.array(numbers, float) for name, numbers in lists.items()}
