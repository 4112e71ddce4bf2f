"""A policy from a table: the state's columns, an action, and optionally its probability."""

from contextlib import suppress
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.errors import Error
from tdlab.files.headers import Preferred
from tdlab.files.table import InputTable, MissingColumnError, read_table
from tdlab.mdp.labels import Labels
from tdlab.mdp.outcomes import Place
from tdlab.mdp.pairs import Pairs


def read_choices(source: Any, pairs: Pairs) -> tuple[tuple[Offsets, Offsets, Floats], Place]:
    """Each row's state, action and probability. A row with no action has the probability 0."""
    wanted = {"state": Preferred(pairs.states.columns), "action": Preferred(pairs.actions.columns)}
    try:
        table = read_table(source, wanted | {"probability": None})
        table.require("state", "action")
    except MissingColumnError as error:
        needed = ", ".join([*pairs.states.columns, *pairs.actions.columns])
        raise Error(f"{error.args[0]} A policy here needs the columns {needed}.") from None
    state = _positions(table, "state", pairs.states)
    action = _positions(table, "action", pairs.actions)
    table.refuse_blanks("state", state < 0)
    chance = np.ones(len(table))
    if "probability" in table:
        chance = table.numbers("probability", blanks=True)
        table.refuse_blanks("probability", np.isnan(chance) & (action >= 0))
    return (state, action, np.where(action < 0, 0.0, chance)), table.place


def _positions(table: InputTable, role: str, known: Labels) -> Offsets:
    """Each row's position among the problem's labels; -1 for a blank."""
    found, (rows,) = table.labels(role, role)
    if found == known:
        return rows.astype(np.int64)
    positions = list(map(known.get, found))
    if None in positions:
        by_value = _by_value(known)
        for code in (code for code, position in enumerate(positions) if position is None):
            try:
                same = by_value.get(_value(found[code]), [])
                positions[code] = same[0] if len(same) == 1 else known.index(found[code])
            except Error as error:
                raise Error(f"{table.place(np.flatnonzero(rows == code)[:1])}: {error}") from None
    return np.array([*positions, -1])[rows]


def _by_value(labels: Labels) -> dict[Any, list[int]]:
    positions: dict[Any, list[int]] = {}
    for position, label in enumerate(labels):
        positions.setdefault(_value(label), []).append(position)
    return positions


def _value(label: Any) -> Any:
    """A label with its numbers as floats, since a spreadsheet saves 1.0 as 1 and 0.50 as 0.5."""
    if isinstance(label, tuple):
        return tuple(map(_value, label))
    with suppress(ValueError, TypeError):
        if abs(value := float(label)) < 2**53:  # beyond that, different integers share a float
            return value
    return label
