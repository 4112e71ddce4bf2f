"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tdlab.base import checks
from tdlab.base.errors import Error

PathLike = str | os.PathLike[str]


def check_outputs(*outputs: PathLike | None, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before the work starts, an output that cannot be written or would overwrite an input
    or another output. None stands for a file that is not wanted.
    """
    taken = {_identity(path) for path in inputs if path is not None}
    for path in outputs:
        if path is None:
            continue
        check_writable(path)
        if _identity(path) in taken:
            raise Error(f"{path} is named twice, and would be overwritten. Choose another name.")
        taken.add(_identity(path))


def _identity(path: PathLike) -> Hashable:
    """A value that is equal for two names of the same file, whether or not it exists yet."""
    real = os.path.realpath(checks.path("A file", path))
    with suppress(OSError):
        if (found := Path(real).stat()).st_ino:
            return found.st_dev, found.st_ino
    return real.casefold() if sys.platform in ("darwin", "win32") else real


def check_writable(path: PathLike) -> None:
    """Refuse, before the work starts, a file that could not be written once it is done."""
    full = checks.path("The file to write", path).absolute()
    folder = next(filter(os.path.lexists, full.parents), full)
    if os.path.exists(full):  # noqa: PTH110  (Path's can raise)
        if not full.is_file():
            raise Error(f"Cannot write {path}: it is a folder or a device. Give a file's name.")
        # Replacing a file needs permission for its folder only, so the system would allow it.
        # The superuser has access to everything, hence the second test.
        if not os.access(full, os.W_OK) or not full.stat().st_mode & 0o222:
            raise Error(
                f"Cannot write {path}: it is write-protected. "
                "Choose another name, or allow writing to it."
            )
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise Error(f"Cannot write {path}: {folder} is not a folder that you can write to.")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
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
            check_writable(path)  # it may have been protected during a long run
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
