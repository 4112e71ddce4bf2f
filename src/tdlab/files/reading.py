"""A user's file, as bytes or as text."""

import io
import math
import os
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

from charset_normalizer import from_bytes

from tdlab.base import checks
from tdlab.base.errors import Error, did_you_mean

MOST_BYTES = 8 * 2**30
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class File:
    """A readable file within the limit of size. A pipe is kept in memory, to be read again."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = str(path)
        self._path = checks.path("A file", path).absolute()
        try:
            if self._path.is_char_device():
                raise Error(f"Cannot read {path}: it is a device, not a file.")
            with self._path.open("rb") as file:
                self._piped = None if file.seekable() else file.read(MOST_BYTES // 8 + 1)
        except OSError as error:
            others = () if isinstance(error, PermissionError) else self._path.parent.glob("*.*")
            hint = did_you_mean(self._path.name, (other.name for other in others))
            raise Error(f"Cannot read {path}: {error.strerror}.{hint}") from error
        if self._path.stat().st_size > MOST_BYTES or len(self._piped or b"") > MOST_BYTES // 8:
            raise Error(f"Cannot read {path}: the limit is 8 GiB for a file, and 1 GiB for a pipe.")

    def binary(self) -> BinaryIO:
        return self._path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    def text(self) -> TextIO:
        return io.TextIOWrapper(encoding=self.encoding, buffer=self.binary())

    def lines(self, most: int | None = None) -> list[str]:
        with self.text() as text:
            return list(islice(text, most))

    def for_pandas(self) -> Path | BinaryIO:
        """Given a path, pandas parses on several threads."""
        return self._path if self._piped is None else self.binary()

    @cached_property
    def encoding(self) -> str:
        with self.binary() as file:
            blocks = iter(partial(file.read, 2**18), b"")
            if all(block.isascii() and b"\0" not in block for block in blocks):
                return "utf_8"  # without holding a large file in memory
            file.seek(0)
            data = file.read()
        # Labels are not prose, so the first encoding that decodes beats the most natural-looking.
        matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None or (match.encoding != "utf_16" and b"\0" in data):
            raise Error(
                f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8."
            )
        return match.encoding.replace("utf_8", "utf_8_sig")
