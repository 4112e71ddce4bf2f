"""A small grid's policy, in characters."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tdlab.mdp.geometry import Grid
from tdlab.views.subject import Subject, grid_of

_LONGEST_SIDE = 30
_ARROWS = "↖↑↗", "←·→", "↙↓↘"
_ASCII = str.maketrans("↖↑↗←·→↙↓↘", "7^9<.>1v3")  # diagonals as on a numeric keypad
_CELLS = {"wall": "#", "goal": "G", "hole": "H", "cliff": "C"}
_KEY = {
    "#": "wall",
    "G": "goal",
    "H": "hole",
    "C": "cliff",
    ".": "out of reach",
    "+": "all actions tie",
    "!": "not optimal",
}


def grid_lines(result: Any, encoding: str = "utf-8") -> list[str]:
    """The lines of the drawing and its key, or none if there is no small grid with choices."""
    subject = Subject(result)
    grid = grid_of(subject.problem, _LONGEST_SIDE**2)
    if grid is None or max(grid.shape) > _LONGEST_SIDE or len(grid.moves) < 2:
        return []
    if subject.predicts or np.array_equal(subject.taken, subject.shown[subject.pairs.state]):
        return []  # the policy was given, or it prefers nothing
    lines = list(_lines(subject, grid))
    return lines if encoding.lower().startswith("utf") else [it.translate(_ASCII) for it in lines]


def _lines(subject: Subject, grid: Grid) -> Iterator[str]:
    pairs = subject.pairs
    cells = [[_CELLS.get(kind, ".") for kind in row] for row in grid.kinds]
    indifferent = pairs.total(subject.taken) == pairs.counts
    # Of tied actions the one written last is shown: a mistake if there is one, or else the first.
    for pair in *np.flatnonzero(subject.taken)[::-1], *np.flatnonzero(subject.mistakes):
        state, action = pairs.state[pair], pairs.action[pair]
        row, column = grid.cells[state]
        if grid.kinds[row][column] not in _CELLS:
            down, right = grid.moves[action]
            arrow = "+" if indifferent[state] else _ARROWS[down + 1][right + 1]
            cells[row][column] = arrow + "!" * bool(subject.mistaken[state])
    width = 3 if grid.shape[1] <= 24 else 2  # to stay within 80 columns
    every = 1 if width == 3 else 5

    def spaced(margin: object, words: Iterable[object]) -> str:
        return f"{margin:>2} {''.join(str(word).ljust(width) for word in words)}".rstrip()

    yield spaced("", ("" if column % every else column for column in range(grid.shape[1])))
    yield from (spaced(row, line) for row, line in enumerate(cells))
    if grid.wind:
        yield spaced("", [*grid.wind, "wind"])
    used = {sign for line in cells for cell in line for sign in cell}
    key = [f"{sign} {meaning}" for sign, meaning in _KEY.items() if sign in used]
    starts = np.argwhere(np.array(grid.kinds) == "start").tolist()
    if len(starts) == 1:
        key.insert(0, "start at row {}, column {}".format(*starts[0]))
    yield from ("", f"({'; '.join(key)})") if key else ()
