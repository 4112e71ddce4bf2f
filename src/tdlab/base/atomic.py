"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tdlab.base import checks
from tdlab.base.errors import Error


def check_writable(path: Any) -> None:
    """Refuse now a file that could not be written once the work is done."""
    full = checks.path("The file to write", path).absolute()
    folder = next(filter(os.path.lexists, full.parents), full)
    if os.path.exists(full) and not os.path.isfile(full):  # noqa: PTH110, PTH113  (never raise)
        raise Error(f"Cannot write {path}: it is a folder or a device. Give a file's name.")
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise Error(f"Cannot write {path}: {folder} is not a folder that you can write to.")


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path with the same suffix, which replaces `path` if the block succeeds."""
    check_writable(path)
    given = checks.path("The file to write", path)
    target = Path(os.path.realpath(given))  # a link keeps pointing at the new file
    temporary = target.parent / f".tdlab-{os.urandom(6).hex()}{given.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
