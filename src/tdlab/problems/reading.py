"""From a user's file to bytes, and from bytes to text."""

import os
from pathlib import Path

from charset_normalizer import from_bytes

from tdlab.core.errors import Error, did_you_mean

MOST_BYTES = 8 * 2**30


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        file = Path(path).expanduser()
        if (size := file.stat().st_size) <= MOST_BYTES and not file.is_char_device():
            return file.read_bytes()
    except OSError as error:
        hint = did_you_mean(file.name, (other.name for other in file.parent.glob("*")))
        raise Error(f"Cannot read {path}: {error.strerror}.{hint * (not file.exists())}") from error
    raise Error(f"Cannot read {path}: " + ("it is over 8 GiB." if size else "it is a device."))


def decoded(name: str, data: bytes) -> str:
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise Error(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return str(match)
