"""The racetrack of the book's Exercise 5.12, on a track of the user's choice."""

import os
import re
import textwrap
from collections.abc import Sequence
from functools import cache
from itertools import product

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.mdp.model import Model

TRACK = """
    ######.........F
    ####...........F
    ###............F
    ##.............F
    ##.......#######
    #.......########
    #......#########
    #......#########
    .......#########
    .......#########
    ......##########
    ......##########
    ......##########
    #.....##########
    #......#########
    ##.....#########
    ##......########
    ###SSSSS########
"""
MOST_STATES = 500_000
_HEADER = re.compile(r"\s*\d+\s*[, ]\s*\d+\s*")  # many track files begin with their size

Cell = tuple[int, int]
State = tuple[int, int, int, int]  # row, column, and the velocity upward and to the right
Outcome = tuple[float, State | None, int, bool]


def racetrack(
    track: str | os.PathLike[str] | Sequence[str] = TRACK,
    noise: float = 0.1,
    max_speed: int = 4,
    backwards: bool = False,
) -> Model:
    """Drive from an S to an F in as few steps as possible.

    `track` is a file, its text, or a list of its lines: `.` is track, and `#` or a space is not.
    An action adds -1, 0 or 1 to each part of the velocity, except that with probability `noise` it
    adds nothing. Each part is from 0 to `max_speed`, or may be negative too with `backwards`. The
    car cannot stop, except on the starting line.

    The book gives no rule for tracing a move. Here the car enters one cell at a time along the
    longer axis, each time the cell nearest to the straight line, and the further one in a tie.
    The first finish cell ends the episode. The first cell off the track sends it to a random start.
    """
    noise, max_speed = (
        checks.number("noise", noise, 0, 1),
        checks.whole_number("max_speed", max_speed, 1, 20),
    )
    speeds = range(-max_speed if checks.flag("backwards", backwards) else 0, max_speed + 1)
    letters = _letters(track)
    if len(letters) * len(speeds) ** 2 > MOST_STATES:
        raise Error(
            f"{len(letters):,} cells and {len(speeds) ** 2} velocities make over {MOST_STATES:,} "
            "states. Use a smaller track, or a lower max_speed."
        )
    starts = [(*cell, 0, 0) for cell, letter in letters.items() if letter == "S"]

    @cache
    def move(row: int, column: int, up: int, right: int) -> tuple[State | None, ...]:
        """The next states, which are equally likely. None is the finish."""
        for rise, shift in _path(up, right):
            letter = letters.get((row - rise, column + shift))
            if letter in (None, "F"):
                return (None,) if letter else tuple(starts)
        return ((row - up, column + right, up, right),)

    def outcomes(state: State) -> dict[Cell, list[Outcome]]:
        row, column, up, right = state

        def moving(chance: float, *velocity: int) -> list[Outcome]:
            after = move(row, column, *velocity)
            return [(chance / len(after), there, -1, there is None) for there in after]

        return {
            (a, b): moving(1 - noise, up + a, right + b) + moving(noise, up, right)
            for a, b in product((-1, 0, 1), repeat=2)
            if up + a in speeds and right + b in speeds
            if up + a or right + b or letters[row, column] == "S"
        }

    model = Model.from_function(outcomes, starts, columns=("row", "column", "up", "right"), gamma=1)
    if not model.terminated.any():
        advice = "" if backwards else " It moves only up and to the right, unless backwards=True."
        raise Error(f"The car cannot reach the finish line of this track.{advice}")
    return model


def _path(up: int, right: int) -> list[Cell]:
    """The cells that a move enters, relative to where it begins."""
    steps = max(abs(up), abs(right))

    def nearest(distance: int, step: int) -> int:
        return (2 * abs(distance) * step + steps) // (2 * steps) * (1 if distance > 0 else -1)

    return [(nearest(up, step), nearest(right, step)) for step in range(1, steps + 1)]


def _letters(track: object) -> dict[Cell, str]:
    """The letter of each cell that is on the track."""
    letters, row = {}, 0
    for number, line in enumerate(textwrap.dedent("\n".join(_lines(track))).splitlines(), 1):
        if not line.strip() or (row == 0 and _HEADER.fullmatch(line)):
            continue
        for column, letter in enumerate(line.rstrip()):
            if letter not in ".SF# ":
                raise Error(
                    f"Line {number} of the track has {letter!r} in column {column + 1}. Use S for "
                    "the start, F for the finish, . for the track and # for what is off it."
                )
            if letter not in "# ":
                letters[row, column] = letter
        row += 1
    for letter, line in ("S", "starting"), ("F", "finish"):
        if letter not in letters.values():
            raise Error(f"The track has no {line} line. Mark its cells with {letter}.")
    return letters


def _lines(track: object) -> Sequence[str]:
    if isinstance(track, str) and "\n" in track:
        return track.splitlines()
    if isinstance(track, str | os.PathLike):
        from tdlab.files.reading import File  # only now, to keep other problems quick to load

        return File(track).lines()
    if isinstance(track, Sequence) and all(isinstance(line, str) for line in track):
        return [line.rstrip("\r\n") for line in track]
    raise Error(f"track must be a file's path or a list of lines of text, not {track!r:.80}.")
