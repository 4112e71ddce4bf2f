"""The container of a saved run or agent: a NumPy archive of plain arrays, with a JSON header."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.atomic import atomic
from tdlab.base.errors import Error
from tdlab.base.stored import VERSION, Fields

MOST_BYTES = 2**35  # unpacked
# What reading data of the wrong shape can raise.
DAMAGE = LookupError, TypeError, ValueError, AttributeError, OverflowError, AssertionError
_BROKEN = SyntaxError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error
_OPENERS = {"run": "load_run(path, problem)", "agent": "load_agent(path)"}

Path = str | os.PathLike[str]


def write(path: Path, what: str, header: Fields, arrays: Fields) -> None:
    """Write a "run" or an "agent", in the current version."""
    text = json.dumps({"format": f"tdlab {what}", "version": VERSION, **header})
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: Path, what: str) -> tuple[Fields, Fields]:
    """The header and the arrays of a "run" or an "agent", in any version up to the current one."""
    try:
        file = checks.path(f"A saved {what}", path).open("rb")
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from None
    with file, refusing_damage(path, what), zipfile.ZipFile(file) as archive:
        if sum(entry.file_size for entry in archive.filelist) > MOST_BYTES:
            raise ValueError
        header = json.loads(_array(archive, "header").tobytes())
        if (found := header["format"].removeprefix("tdlab ")) != what:
            raise Error(f"{path} is a saved {found}. Open it with tdlab.{_OPENERS[found]}.")
        if header["version"] > VERSION:
            raise Error(
                f"{path} is in format version {header['version']}, and this tdlab reads up to "
                f"{VERSION}. Upgrade tdlab to open it."
            )
        names = (name.removesuffix(".npy") for name in archive.namelist())
        return header, {name: _array(archive, name) for name in names}


@contextmanager
def refusing_damage(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, *_BROKEN, OSError):
        raise Error(f"{path} is damaged, or is not a saved tdlab {what}.") from None


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    """Read whole, so that the checksum is always compared."""
    return np.lib.format.read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
