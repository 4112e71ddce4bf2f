"""The figures of Sutton & Barto (2nd edition), each a short script on tdlab's public names.

A script's `draw(figure)` fills an empty Matplotlib figure and returns the numbers behind it.
Where they are means, it also takes `runs`. To add a figure, add a file.
"""

import ast
import inspect
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from tdlab.base.errors import Error

_NAME = re.compile(r"(fig(?:ure)?|ex(?:ample)?)?[-_. ]*([0-9]{1,2})[-_.]([0-9]{1,2})")


@dataclass(frozen=True)
class Script:
    path: Path

    @property
    def name(self) -> str:
        return "{}-{}.{}".format(*self.path.stem.split("_"))

    @property
    def title(self) -> str:
        """Read without importing the script, so that a listing is quick."""
        docstring = ast.get_docstring(ast.parse(self.path.read_bytes())) or ""
        return docstring.partition("\n")[0].removesuffix(".")

    @property
    def draw(self) -> Any:
        return import_module(f"{__name__}.{self.path.stem}").draw

    @property
    def runs(self) -> int | None:
        """The default number of runs; None if the figure is not a mean."""
        runs = inspect.signature(self.draw).parameters.get("runs")
        return None if runs is None else int(runs.default)


def scripts() -> list[Script]:
    """In the order of the book's numbers."""
    paths = sorted(Path(__file__).parent.glob("*_[0-9]*_[0-9]*.py"))
    return list(map(Script, sorted(paths, key=lambda it: [*map(int, it.stem.split("_")[1:])])))


def find(name: str) -> Script:
    """From a name such as 7.2, fig7.2 or "Example 6.6". A bare number prefers a figure."""
    known = {script.name: script for script in scripts()}
    if parts := _NAME.fullmatch(name.strip().lower()):
        for kind in "figure", "example":
            full = f"{kind}-{parts[2]}.{parts[3]}"
            if kind.startswith(parts[1] or "") and full in known:
                return known[full]
    raise Error(f"There is no figure {name!r}. Choose from {', '.join(known)}, or all.")
