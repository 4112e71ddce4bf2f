"""A gridworld from a map of the Moving AI Lab's pathfinding benchmarks.

The format is described at movingai.com/benchmarks/formats.html. It marks no start and no goal.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.base.arrays import frozen
from tdlab.base.errors import Error
from tdlab.mdp.labels import Labels
from tdlab.mdp.model import Model
from tdlab.mdp.starts import named_states, start_distribution
from tdlab.problems.grids import gridworld

_HEADER_LINE = re.compile(r"\s*(type|height|width)\s+(\S+)\s*", re.IGNORECASE)
_OPEN = ".GS"  # ground, ground and swamp: G is no goal here, and S no start
_BLOCKED = "@OTW"  # out of bounds, out of bounds, trees, and water, which land does not lead into
_TYPES = "octile", "tile", "octile_unicost"


def is_moving_ai(lines: list[str]) -> bool:
    return bool(_HEADER_LINE.fullmatch(next(filter(str.strip, lines), "")))


def moving_ai_grid(lines: list[str], options: dict[str, Any], start: Any, terminal: Any) -> Model:
    """A shortest-path problem from `start` to `terminal`. `options` are those of `gridworld`."""
    is_open = _open_cells(lines)
    cells = np.argwhere(is_open)
    states = Labels(tuple(zip(*cells.T.tolist(), strict=True)), "state", ("row", "column"))
    try:
        goals = [] if terminal is None else named_states(states, terminal)
        chances = None if start is None else start_distribution(states, start)
    except Error as error:
        raise Error(
            f"{str(error).partition(' Did you mean')[0]} "
            "A start or a goal must be an open cell, as row,column from 0 at the top "
            "left. A .scen file gives the column first."
        ) from None
    if isinstance(options.get("goal"), str | tuple | list):
        raise Error(
            "goal is the goal's reward. Give its cell as --terminal ROW,COLUMN (terminal=)."
        )

    letters = np.where(is_open, ".", "#")
    if chances is not None:
        if chances[goals].any():
            raise Error("The start is also a goal. Give different cells.")
        letters[*cells[chances > 0].T] = "S"
    letters[*cells[goals].T] = "G"
    step = options.get("step", -1)
    settings = {
        "step": step,
        "goal": step,
        "gamma": None if options.get("average") else 1,
    } | options
    model = gridworld(list(map("".join, letters.tolist())), **settings)
    return model if chances is None else replace(model, start=frozen(chances))


def _open_cells(lines: list[str]) -> NDArray[np.bool_]:
    numbered = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    height, width = _size([line for _, line in numbered[:4]])
    rows = numbered[4:]
    for number, row in rows:
        if unknown := set(row) - set(_OPEN + _BLOCKED):
            raise Error(
                f"Line {number} has the letter {min(unknown, key=row.index)!r}. In a MovingAI map, "
                f"{' '.join(_OPEN)} are open and {' '.join(_BLOCKED)} are blocked."
            )
        if len(row) != width:
            raise Error(f"Line {number} has {len(row):,} cells, but the width is {width:,}.")
    if len(rows) != height:
        raise Error(f"The map has {len(rows):,} rows, but the height is {height:,}.")
    letters = np.array([row for _, row in rows]).view("U1").reshape(height, width)
    if not (is_open := np.isin(letters, list(_OPEN))).any():
        raise Error("The map has no open cell.")
    return is_open


def _size(header: list[str]) -> tuple[int, int]:
    found = {it[1].lower(): it[2] for line in header[:3] if (it := _HEADER_LINE.fullmatch(line))}
    if len(found) < 3 or [line.lower() for line in header[3:]] != ["map"]:
        raise Error(
            "A MovingAI map begins with four lines, such as: type octile, height 3, width 5, map."
        )
    checks.one_of("type of map", found["type"].lower(), _TYPES)
    height, width = (
        checks.whole_number(f"The {name}", int(text) if text.isdecimal() else text)
        for name, text in (("height", found["height"][:30]), ("width", found["width"][:30]))
    )
    return height, width
