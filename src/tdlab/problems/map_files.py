"""A gridworld from a file: lines such as `slip: 0.2`, and the map."""

import inspect
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.files import cells
from tdlab.files.reading import File
from tdlab.mdp.model import Model
from tdlab.problems.grids import gridworld

_SETTING = re.compile(r"\s*(\S|\w+)\s*[:=](.*)")
_OPTIONS = [name for name in inspect.signature(gridworld).parameters if name != "text"]


def is_map(path: Any) -> bool:
    """A .map file is a map. So is a .txt file, or one with no suffix, that has no header row."""
    suffix = Path(path).suffix.lower()
    if suffix in (".txt", "") and checks.path("A map", path).is_file():
        lines = File(path).lines(100)
        headers = (line for line in lines if not _SETTING.match(line))
        return not any(re.search(r"[,;\t|]\W*\w\w|\w\w\W*[,;\t|]\W*\w", line) for line in headers)
    return suffix in (".map", ".grid")


def read_map(path: Any, options: dict[str, Any]) -> Model:
    """`options` take the place of the file's own settings."""
    lines = File(path).lines()
    settings: dict[str, Any] = {"rewards": {}}
    try:
        for number, line in enumerate(lines):
            if setting := _SETTING.match(line):
                name, text = setting[1], setting[2].strip()
                if len(name) == 1:
                    into, value = settings["rewards"], _value(text)
                else:
                    name = name.lower()
                    into, value = settings, _setting(name, text)
                if into.setdefault(name, value) != value:
                    raise Error(f"Line {number + 1} gives {name!r} a second, different value.")
                lines[number] = ""  # so that the map's lines keep their numbers
        for name in settings | options:
            checks.one_of("setting", name, _OPTIONS)
        settings.setdefault("name", Path(path).name)
        return gridworld(lines, **settings | options)
    except Error as error:
        raise Error(f"{path}: {error}") from None


def _setting(name: str, text: str) -> Any:
    if name == "wind":
        return list(map(_value, text.replace(",", " ").split()))
    if name == "rewards":
        raise Error("Give each letter's reward a line of its own, such as x: 5.")
    if name == "ends":
        return re.sub(r"(?<=\w),|\s", "", text)
    return text if name in ("moves", "name") else _value(text)


def _value(text: str) -> Any:
    """A number or a flag; other text is left for `gridworld` to refuse by the setting's name."""
    with suppress(ValueError):
        return cells.number(text, ".")
    with suppress(ValueError):
        return cells.flag(text)
    return text
