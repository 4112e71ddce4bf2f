"""A policy from a table: the state's columns, an action, and optionally its probability."""

from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.errors import Error
from tdlab.files.headers import Usual
from tdlab.files.table import Table, read_table
from tdlab.mdp.building import Place
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs


def read_choices(source: Any, pairs: Pairs) -> tuple[tuple[Offsets, Offsets, Floats], Place]:
    """Each row's state, action and probability. A row with no action says nothing."""
    wanted = {"state": Usual(pairs.states.columns), "action": Usual(pairs.actions.columns)}
    table = read_table(source, wanted | {"probability": None})
    state = _positions(table, "state", pairs.states)
    action = _positions(table, "action", pairs.actions)
    table.refuse_blanks("state", state < 0)
    chance = table.numbers("probability") if "probability" in table else np.ones(len(table))
    return (state, action, np.where(action < 0, 0.0, chance)), table.place


def _positions(table: Table, role: str, known: Labels) -> Offsets:
    found, (rows,) = table.labels(role, role)
    if found == known:
        return rows.astype(np.int64)
    positions = []
    for code, label in enumerate(found):
        try:
            positions.append(known.index(label))
        except Error as error:
            raise Error(f"{table.place(np.flatnonzero(rows == code)[:1])}: {error}") from None
    return np.array([*positions, -1])[rows]
