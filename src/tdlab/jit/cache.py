"""The folder of compiled code: one checksummed file for each key.

The cache only saves time, so nothing here fails. A damaged file reads as missing, and a file that
cannot be written is skipped. Files appear by an atomic rename, so processes may share the folder.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

MOST_BYTES = 512 * 2**20
_SUFFIX, _UNFINISHED = ".nbc", ".tmp"
_ABANDONED_SECONDS = 3600


def folders() -> list[Path]:
    """The places to try, in Numba's order: the user's choice, beside the package, their home."""
    from numba.core import config
    from numba.misc.appdirs import user_cache_dir

    if chosen := config.CACHE_DIR:  # type: ignore[attr-defined]
        return [Path(chosen, "tdlab")]
    home = user_cache_dir("tdlab", False)
    return [Path(__file__).parent / "__pycache__", Path(home)]


def read(key: str) -> bytes | None:
    for folder in folders():
        path = folder / f"{key}{_SUFFIX}"
        with suppress(OSError):
            stored = path.read_bytes()
            checksum, content = stored[:32], stored[32:]
            if checksum == _checksum(key, content):
                with suppress(OSError):
                    os.utime(path)  # pruning removes what was used longest ago
                return content
    return None


def write(key: str, content: bytes) -> None:
    for folder in folders():
        unfinished = folder / f"{key}.{os.urandom(6).hex()}{_UNFINISHED}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            unfinished.write_bytes(_checksum(key, content) + content)
            unfinished.replace(folder / f"{key}{_SUFFIX}")
        except OSError:
            with suppress(OSError):
                unfinished.unlink()
        else:
            _prune(folder)
            return


def _checksum(key: str, content: bytes) -> bytes:
    """It covers the key too, so that a file under another's name counts as damaged."""
    return hashlib.sha256(key.encode() + content).digest()


def _prune(folder: Path) -> None:
    """Keep the most recently used files that fit, and drop what killed writers left behind."""
    files = []
    for path in [*folder.glob(f"*{_SUFFIX}"), *folder.glob(f"*{_UNFINISHED}")]:
        with suppress(OSError):  # another process may be pruning too
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total, long_ago = 0, time.time() - _ABANDONED_SECONDS
    for used, size, path in sorted(files, reverse=True):
        total += size
        if used < long_ago if path.suffix == _UNFINISHED else total > MOST_BYTES:
            with suppress(OSError):
                path.unlink()
