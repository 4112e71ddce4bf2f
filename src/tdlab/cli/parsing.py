"""From an option's text to its value."""

import ast
import math
import runpy
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tdlab.base.errors import Error, did_you_mean

_MOST_VALUES = 100_000
_WORDS: dict[str, Any] = {
    **dict.fromkeys(["true", "yes", "on"], True),
    **dict.fromkeys(["false", "no", "off"], False),
    "none": None,
    "inf": math.inf,
    "-inf": -math.inf,
}
_user_folders: set[Path] = set()  # those of the Python files that have been run


def key_values(pairs: list[str] | None, read: Callable[[str], Any]) -> dict[str, Any]:
    """The KEY=VALUE pairs of a repeated option, with each value as `read` gives it."""
    result = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not (key.strip() and equals):
            raise Error(f"Write {pair!r} as KEY=VALUE.")
        key = key.strip().replace("-", "_")
        if key in result:
            raise Error(f"{key} is given twice. Give it once.")
        result[key] = read(value.strip())
    return result


def literal(text: str) -> Any:
    """A number, a flag or a list if the text spells one, and otherwise the text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text)
    return text


def from_python_file(text: str) -> Any:
    """The object that `file.py:name` names, or None if the text is not of that form."""
    if text.endswith(".py"):
        raise Error(f"Name the object to take from {text}, as in {text}:name.")
    path, _, name = text.rpartition(":")
    if not path.endswith(".py"):
        return None
    if not Path(path).is_file():
        raise Error(f"There is no file {path}.")
    _import_from(Path(path).resolve().parent)
    try:
        defined = runpy.run_path(path)
    except Error:
        raise
    except Exception as failure:
        frames = traceback.extract_tb(failure.__traceback__)
        lines = [f", line {frame.lineno}," for frame in frames if frame.filename == path]
        place = "".join(lines[-1:])
        raise Error(f"{path}{place} raised {type(failure).__name__}: {failure}") from failure
    if name not in defined:
        raise Error(f"{path} defines no {name!r}.{did_you_mean(name, defined)}")
    return defined[name]


def _import_from(folder: Path) -> None:
    """Let a file import the modules beside it, as `python file.py` does.

    The folder stays on the path, for imports inside functions and in worker processes.
    """
    for other in _user_folders - {folder}:
        for name in (file.stem for file in other.glob("*.py") if (folder / file.name).exists()):
            if getattr(sys.modules.get(name), "__file__", None) == str(other / f"{name}.py"):
                raise Error(
                    f"{other} and {folder} each have a {name}.py, and Python can import only one "
                    "module of that name. Rename one of them."
                )
    _user_folders.add(folder)
    if sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))


def listed(text: str) -> list[Any]:
    """A list of values, each of which may be a range: FROM:TO:COUNT, or FROM:TO:COUNT:log."""
    values: list[Any] = []
    for item in (item.strip() for item in text.split(",")):
        if ":" in item and not item[0].isalpha():
            values += _range(item)
        elif "x" in item and item.replace("x", "").isdigit():
            values.append(tuple(map(literal, item.split("x"))))
        else:
            values.append(literal(item))
    return values


def _range(text: str) -> list[float]:
    fields = text.removesuffix(":log").split(":")
    there, back = (math.log, math.exp) if text.endswith(":log") else (float, float)
    try:
        first, last, count = there(float(fields[0])), there(float(fields[1])), int(fields[2])
        if len(fields) != 3 or not math.isfinite(last - first) or not 2 <= count <= _MOST_VALUES:
            raise ValueError
    except (ValueError, IndexError):
        raise Error(
            f"Write the range {text!r} as FROM:TO:COUNT, such as 0.1:1:10, with a count from 2 to "
            f"{_MOST_VALUES:,}. Add :log for equal ratios between positive numbers."
        ) from None
    exact = (back(first + (last - first) * at / (count - 1)) for at in range(count))
    return [float(f"{value:.12g}") for value in exact]


def bounds(text: str | None) -> list[Any] | None:
    """Comma-separated bounds, with None for each that is left empty."""
    if text is None:
        return None
    return [literal(bound.strip()) if bound.strip() else None for bound in text.split(",")]
