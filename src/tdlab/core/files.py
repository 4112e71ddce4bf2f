"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tdlab.core.errors import Error


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path with the same suffix, which replaces `path` if the block succeeds."""
    given = Path(path).expanduser()
    target = Path(os.path.realpath(given))  # a link keeps pointing at the new file
    temporary = target.parent / f".tdlab-{os.urandom(6).hex()}{given.suffix}"
    try:
        if given.exists() and not given.is_file():
            raise Error(f"Cannot write {path}: it is a folder or a device. Give a file's name.")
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
