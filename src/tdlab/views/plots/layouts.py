"""Lays a result's states out on a board: a grid's, Taxi's, blackjack's, or two columns'."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from tdlab.base.arrays import Offsets
from tdlab.base.errors import Error
from tdlab.mdp.binned import BinGrid, BinnedLabels
from tdlab.mdp.geometry import Grid
from tdlab.mdp.labels import Labels
from tdlab.views import taxi
from tdlab.views.plots.boards import Board
from tdlab.views.plots.canvas import text
from tdlab.views.plots.slices import Slice, held_text
from tdlab.views.subject import Subject
from tdlab.views.words import BLACKJACK_COLUMNS, gymnasium_name

_LONGEST_SIDE = 500
_WHOLE = Slice()


def board_of(subject: Subject, wanted: Slice = _WHOLE) -> Board | None:
    """Where the states lie, if they form a board, or if a slice of them is wanted."""
    states, labels, grid = np.flatnonzero(subject.shown), subject.pairs.states, subject.grid
    if wanted:
        return _slice(subject, states, wanted)
    if grid is not None:
        return _gridworld(grid, states)
    if subject.model and gymnasium_name(subject.model) == "Taxi":
        return _taxi(states)
    if labels.columns == BLACKJACK_COLUMNS:
        return _blackjack(labels, states)
    if isinstance(labels, BinGrid) and len(labels.shape) > 2:
        finest = sorted(np.argsort(labels.shape, kind="stable")[-2:].tolist())
        return _slice(subject, states, Slice(finest))
    if len(_dimension_names(subject, states)) != 2:
        return None
    board = _slice(subject, states, _WHOLE)
    is_mostly_empty = board.shape[0] * board.shape[1] > 5 * len(states)
    return None if is_mostly_empty or max(board.shape) > _LONGEST_SIDE else board


def _gridworld(grid: Grid, states: Offsets) -> Board | None:
    if len(grid.moves) < 2:
        return None  # a chain reads better as a line
    states = states[np.isin(np.array(grid.kinds)[*grid.cells[states].T], ["open", "start"])]
    rows, columns = map(range, grid.shape)
    row, column = grid.cells[states].T.astype(np.int64)
    return Board(states, row, column, rows, columns, ("", ""), True, grid=grid, moves=grid.moves)


def _taxi(states: Offsets) -> Board:
    """A map of the streets for each destination and each place of the passenger."""
    parts, pitch = taxi.TaxiState.of(states), taxi.SIDE + 1
    states = states[parts.passenger != parts.destination]
    parts = taxi.TaxiState.of(states)

    def at_middles(names: Sequence[str]) -> list[str]:
        return [it for name in names for it in ("", "", name, "", "", "")][:-1]

    maps = np.unique([pitch * parts.destination, pitch * parts.passenger], axis=1).T.tolist()
    return Board(
        states,
        pitch * parts.destination + parts.row,
        pitch * parts.passenger + parts.column,
        at_middles(list(taxi.STOPS)),
        at_middles([*(f"at {stop}" for stop in taxi.STOPS), "aboard"]),
        ("destination", "passenger (each square is a map of the streets)"),
        downward=True,
        moves=taxi.MOVES,
        fences=[(top + row, left + column) for top, left in maps for row, column in taxi.FENCES],
    )


def _blackjack(labels: Labels, states: Offsets) -> Board | None:
    """The player's sum by the dealer's card, without a usable ace and then with one."""
    hands = {state: labels[state] for state in states.tolist()}
    hands = {k: it for k, it in hands.items() if it[1] in range(1, 11) and it[2] in (0, 1)}
    if not hands:
        return None
    sums, dealer, ace = zip(*hands.values(), strict=True)
    (rows, row), cards = _positions(sums), ["A", *range(2, 11)]
    column = np.array(dealer, np.int64) - 1 + 11 * np.array(ace, np.int64)
    titles = "player's sum", "dealer's card: no usable ace (left), usable ace (right)"
    return Board(np.array(list(hands)), row, column, rows, [*cards, "", *cards], titles)


def _slice(subject: Subject, states: Offsets, wanted: Slice) -> Board:
    """Parts that are neither shown nor held are as in the usual state."""
    labels = subject.pairs.states
    if len(names := _dimension_names(subject, states)) < 2:
        raise Error(
            "dimensions and at choose among the parts of a state, and these states have one."
        )
    shown, held = wanted.resolve(names)
    across, up = shown if wanted.dimensions or isinstance(labels, BinnedLabels) else shown[::-1]
    point = tuple(held.get(axis, part) for axis, part in enumerate(labels[_usual(subject, states)]))
    if (its_bin := labels.get(point)) is not None:
        point = labels[its_bin]
    held = {axis: part for axis, part in enumerate(point) if axis not in shown}
    found = {state: labels[state] for state in states.tolist()}
    found = {k: it for k, it in found.items() if all(it[axis] == held[axis] for axis in held)}
    if not found:
        raise Error(f"There is no state {held_text(names, held)}.")
    (rows, row), (columns, column) = (
        _positions([parts[axis] for parts in found.values()]) for axis in (up, across)
    )
    titles, downward = (text(names[up]), text(names[across])), names[up] == "row"
    caption = held_text(names, held)
    return Board(np.array(list(found)), row, column, rows, columns, titles, downward, caption)


def _usual(subject: Subject, states: Offsets) -> int:
    """A model's likeliest start, or else the state that a run or a log has seen most."""
    if subject.model is not None:
        return int(subject.model.start.argmax())
    counts = subject.result.counts if subject.is_fit else subject.result.visits
    return int(states[0] if counts is None else counts.sum(axis=1).argmax())


def _dimension_names(subject: Subject, states: Offsets) -> Sequence[str]:
    """None at all, unless every state is a tuple of the same length."""
    if isinstance((labels := subject.pairs.states).names, range):
        return []
    names = (labels[state] for state in states.tolist())
    lengths = {len(name) if isinstance(name, tuple) else 0 for name in names}
    count = lengths.pop() if len(lengths) == 1 else 0
    for given in subject.words.dimensions, labels.columns:
        if len(given) == count:
            return given
    return ["first", "second"] if count == 2 else [f"state[{axis}]" for axis in range(count)]


def _positions(parts: Sequence[Any]) -> tuple[list[Any], Offsets]:
    """The distinct parts, numbers in order and others as they come, and each one's place."""
    distinct = list(dict.fromkeys(parts))
    if all(isinstance(part, Real) for part in distinct):
        distinct.sort()
    place = {part: at for at, part in enumerate(distinct)}
    return distinct, np.array([place[part] for part in parts])
