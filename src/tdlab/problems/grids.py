"""Gridworlds from text maps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base import checks
from tdlab.base.arrays import Flags, Indices, frozen
from tdlab.base.errors import Error
from tdlab.mdp.building import build_model
from tdlab.mdp.geometry import CellKind, Grid
from tdlab.mdp.labels import Labels
from tdlab.mdp.model import Model
from tdlab.mdp.outcomes import check_size

KINDS: dict[str, CellKind] = {
    ".": "open",
    "F": "open",
    "#": "wall",
    "S": "start",
    "G": "goal",
    "H": "hole",
    "C": "cliff",
}
_KING = {  # clockwise, so that a slip is to a neighbour in the list
    "up": (-1, 0),
    "up-right": (-1, 1),
    "right": (0, 1),
    "down-right": (1, 1),
    "down": (1, 0),
    "down-left": (1, -1),
    "left": (0, -1),
    "up-left": (-1, -1),
}
_MOVES = {"compass": dict(list(_KING.items())[::2]), "king": _KING, "octile": _KING}


def gridworld(
    text: str | Sequence[str],
    *,
    step: float = 0.0,
    goal: float = 1.0,
    hole: float = 0.0,
    cliff: float = -100.0,
    rewards: Mapping[str, float] | None = None,
    ends: str = "",
    slip: float = 0.0,
    wind: Sequence[int] = (),
    gusts: bool = False,
    moves: str = "compass",
    gamma: float | None = None,
    average: bool = False,
    time_limit: int | None = None,
    name: str = "grid",
) -> Model:
    """Make a model from a map of letters. Its states are the cells' (row, column), from 0.

    `.` or `F` is open, `#` a wall, `S` a start, `G` a goal, `H` a hole and `C` a cliff. A goal or a
    hole ends the episode, and a cliff leads back to the first start. A move earns the reward of
    the cell where it lands. With no `S`, an episode starts in any open cell.

    Parameters
    ----------
    text : str or sequence of str
        The map, as one string or as a string for each row. Spaces and blank lines are ignored.
    step : float, default 0
        The reward for landing on an open cell or a start.
    goal : float, default 1
        The reward for landing on `G`.
    hole : float, default 0
        The reward for landing on `H`.
    cliff : float, default -100
        The reward for landing on `C`.
    rewards : mapping of str to float, optional
        Letters of your own, each with the reward for landing on it.
    ends : str, default ""
        Those of your own letters that end the episode.
    slip : float, default 0
        The chance that a move veers to the next direction, half to each side.
    wind : sequence of int, default ()
        For each column, the number of rows by which a move out of it is pushed up.
    gusts : bool, default False
        Whether wind that blows is one less, the same or one more, with equal chances.
    moves : {"compass", "king", "octile"}, default "compass"
        Four moves, or eight. With "octile", a diagonal move earns an extra (√2 - 1) `step`, for
        its length, and cannot cut the corner of a wall.
    gamma : float, optional
        The problem's own discount, which is 0.99 by default.
    average : bool, default False
        Whether the problem's own objective is the long-run average per step, with no `gamma`.
    time_limit : int, optional
        The number of steps after which an episode is cut.
    name : str, default "grid"
        The name that results and pictures show.

    Returns
    -------
    Model
        Walls and cliffs are not among its states. Its actions are "up", "right" and so on.

    Examples
    --------
    >>> room = tdlab.gridworld(["S.#", "#.G"], step=-1, goal=10, gamma=1)
    >>> best = tdlab.solve(room)
    >>> best.policy((0, 1)), round(best.start_value, 6)
    ('down', 8.0)
    """
    pays = dict.fromkeys(KINDS, checks.number("step", step))
    for letter, option, value in ("G", "goal", goal), ("H", "hole", hole), ("C", "cliff", cliff):
        pays[letter] = checks.number(option, value)
    pays |= _own_letters(rewards, ends)
    letters = _letters(text, pays)
    directions = _MOVES[checks.one_of("moves", moves, _MOVES)]
    terrain = _Terrain(letters == "#", _wind(wind, *letters.shape), moves != "octile")
    chances = _chances(checks.number("slip", slip, 0, 1), gusts, terrain.wind)

    is_state = ~np.isin(letters, ["#", "C"])
    over = np.isin(letters, ["G", "H", *ends])
    row, column = np.nonzero(is_state & ~over)
    check_size(letters.size, len(row) * len(directions) * len(chances))
    state_at = _states_of_cells(letters, is_state)
    reward_at = np.select([letters == letter for letter in pays], list(pays.values()))
    vectors = list(directions.values())
    shape = len(row), len(vectors), len(chances)
    landing, probability = np.empty(shape, np.int32), np.empty(shape)
    extra_length = np.zeros(shape[1:])
    for branch, (veer, gust, by_column) in enumerate(chances):
        probability[:, :, branch] = by_column[column, None]
        for action in range(len(vectors)):
            move = vectors[(action + veer) % len(vectors)]
            landing[:, action, branch] = terrain.landing(row, column, move, gust)
            extra_length[action, branch] = math.hypot(*move) - 1
    reward = reward_at.take(landing)
    if moves == "octile":
        reward += step * extra_length

    cells = np.argwhere(is_state).astype(np.int32)
    kind_of = dict.fromkeys(pays, "open") | KINDS
    kind_of |= {letter: "goal" if pays[letter] > 0 else "hole" for letter in ends}
    kinds: Any = tuple(tuple(map(kind_of.get, line)) for line in letters.tolist())
    starts = letters[is_state] == "S"
    discount: dict[str, Any] = {} if gamma is None else {"gamma": gamma}
    return build_model(
        Labels(tuple(zip(*cells.T.tolist(), strict=True)), "state", ("row", "column")),
        Labels(tuple(directions), "action"),
        state=state_at[row, column].repeat(shape[1] * shape[2]),
        action=np.tile(np.arange(shape[1], dtype=np.int32).repeat(shape[2]), shape[0]),
        next_state=state_at.take(landing.ravel()),
        probability=probability.ravel(),
        reward=reward.ravel(),
        terminated=over.take(landing.ravel()),
        start=starts / starts.sum() if starts.any() else None,
        name=name,
        average=average,
        time_limit=time_limit,
        grid=Grid(
            kinds, frozen(cells), tuple(vectors), tuple(terrain.wind.tolist()) if len(wind) else ()
        ),
        **discount,
    )


def refuse_unused(model: Model, options: Mapping[str, Any], rows: Sequence[str] = ()) -> None:
    """Refuse an option of `load` that gives a reward to a cell that the map lacks.

    `rows` are those of a map that may have letters of the user's own.
    """
    if model.grid is None:
        return
    for kind in options.keys() & {"goal", "hole", "cliff"}:
        if not any(kind in row for row in model.grid.kinds):
            raise Error(f"The map has no {kind}, so {kind}= would have no effect. Leave it out.")
    for letter in options.get("rewards") or ():
        if not any(letter in row for row in rows):
            raise Error(f"The map has no {letter!r}, so its reward would have no effect.")


@dataclass(frozen=True)
class _Terrain:
    walls: Flags
    wind: Indices
    cuts_corners: bool

    def landing(self, row: Any, column: Any, move: tuple[int, int], gust: int) -> Any:
        """The flat index of the cell reached. As in the book, the edge applies after the wind."""
        wind = self.wind[column] + gust * (self.wind[column] != 0)
        row, column = self._unless_blocked(row, column, *move)
        for blown in range(np.abs(wind).max(initial=0)):
            row, column = self._unless_blocked(row, column, -np.sign(wind) * (abs(wind) > blown), 0)
        return self._cell(row, column)

    def _unless_blocked(self, row: Any, column: Any, down: Any, right: int) -> tuple[Any, Any]:
        free = ~self.walls.take(self._cell(row + down, column + right))
        if right and not self.cuts_corners:
            walled = np.pad(self.walls, 1, constant_values=True)
            free &= ~walled[row + 1 + down, column + 1] & ~walled[row + 1, column + 1 + right]
        return row + down * free, column + right * free

    def _cell(self, row: Any, column: Any) -> Any:
        return np.ravel_multi_index((row, column), self.walls.shape, mode="clip")


def _own_letters(rewards: Mapping[str, float] | None, ends: str) -> dict[str, float]:
    if not isinstance(rewards, Mapping | None) or not isinstance(ends, str):
        raise Error("rewards must be like {'a': 5, 'b': -1}, and ends a string such as 'ab'.")
    rewards = rewards or {}
    for letter in rewards:
        if not isinstance(letter, str) or len(letter) != 1 or letter in KINDS:
            raise Error(f"rewards takes single letters other than {' '.join(KINDS)}: {letter!r}.")
    if unknown := set(ends) - set(rewards):
        raise Error(f"ends has the letter {min(unknown)!r}. Give it a reward, even if it is 0.")
    return {letter: checks.number(f"The reward of {letter!r}", r) for letter, r in rewards.items()}


def _letters(text: str | Sequence[str], known: Mapping[str, float]) -> NDArray[np.str_]:
    """The map as an array. Blank lines and spaces are ignored."""
    lines = text.splitlines() if isinstance(text, str) else text
    if not isinstance(lines, Sequence) or not all(isinstance(line, str) for line in lines):
        raise Error(f"A map is a string or a list of strings, not {text!r:.80}.")
    rows: list[str] = []
    for number, line in enumerate(lines, 1):
        if not (row := "".join(line.split())):
            continue
        if unknown := set(row) - known.keys():
            raise Error(
                f"Line {number} of the map has the letter {min(unknown, key=row.index)!r}. "
                f"Use {' '.join(KINDS)}, or give the letter a reward."
            )
        if rows and len(row) != len(rows[0]):
            raise Error(f"Line {number} of the map has {len(row):,} cells, not {len(rows[0]):,}.")
        rows.append(row)
    if not rows:
        raise Error("The map is empty.")
    check_size(len(rows) * len(rows[0]), 0)
    return np.array(rows).view("U1").reshape(len(rows), -1)


def _wind(wind: Sequence[int], rows: int, columns: int) -> Indices:
    if not isinstance(wind, Sequence | np.ndarray) or len(wind) not in (0, columns):
        raise Error(f"wind must have a number for each of the {columns} columns, not {wind!r:.80}.")
    strengths = [checks.whole_number("wind", each, -rows, rows) for each in wind]
    return np.array(strengths or [0] * columns, np.int32)


def _chances(slip: float, gusts: bool, wind: Indices) -> list[tuple[int, int, Any]]:
    """Each way that a move can go: (its veer, the change in the wind, its chance by column)."""
    if gusts not in (False, True):
        raise Error(f"gusts must be true or false, not {gusts!r}.")
    if gusts and not wind.any():
        raise Error("gusts vary the wind, and there is none. Give wind too, or leave gusts out.")
    veers = {0: 1 - slip, -1: slip / 2, 1: slip / 2}
    gusty = np.where((wind != 0) & bool(gusts), 1 / 3, 0)
    winds = {0: np.where(gusty, gusty, 1), -1: gusty, 1: gusty}
    branches = [(veer, gust, veers[veer] * winds[gust]) for veer in veers for gust in winds]
    return [branch for branch in branches if branch[2].any()]


def _states_of_cells(letters: NDArray[np.str_], is_state: Flags) -> Indices:
    """The state in which a move to each cell ends up."""
    state_at: Indices = is_state.cumsum(dtype=np.int32).reshape(letters.shape) - 1
    if (cliffs := letters == "C").any():
        if not (letters == "S").any():
            raise Error("A map with a cliff needs a start, S, to return to.")
        state_at[cliffs] = state_at[letters == "S"][0]
    return state_at
