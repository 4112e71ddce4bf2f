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
from tdlab.mdp.building import restated
from tdlab.mdp.model import Model
from tdlab.problems.grids import gridworld, refuse_unused
from tdlab.problems.moving_ai import is_moving_ai, moving_ai_grid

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


def read_map(path: Any, options: dict[str, Any], start: Any = None, terminal: Any = None) -> Model:
    """`options` are those of `gridworld`, and take the place of the file's own settings."""
    lines = File(path).lines()
    settings: dict[str, Any] = {"name": Path(path).name}
    try:
        for name in options:
            checks.one_of("setting", name, _OPTIONS)
        if is_moving_ai(lines):
            model = moving_ai_grid(lines, settings | options, start, terminal)
            refuse_unused(model, options)
        else:
            own_settings, rows = _split(lines)
            model = gridworld(rows, **settings | own_settings | options)
            refuse_unused(model, options, rows)
            if start is not None or terminal is not None:
                model = restated(model, start, terminal)
    except Error as error:
        raise Error(f"{path}: {error}") from None
    return model


def _split(lines: list[str]) -> tuple[dict[str, Any], list[str]]:
    """The settings, and the lines with those of the settings blank, so that no number changes."""
    settings: dict[str, Any] = {"rewards": {}}
    for number, line in enumerate(lines, 1):
        if setting := _SETTING.match(line):
            name, text = setting[1], setting[2].strip()
            if len(name) == 1:
                into, value = settings["rewards"], _value(text)
            else:
                name = checks.one_of("setting", name.lower(), _OPTIONS)
                into, value = settings, _setting(name, text)
            if into.setdefault(name, value) != value:
                raise Error(f"Line {number} gives {name!r} a second, different value.")
    return settings, ["" if _SETTING.match(line) else line for line in lines]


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
    return {"on": True, "off": False}.get(text.lower(), text)
