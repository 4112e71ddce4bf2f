"""A log from a table."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Flags, Floats, Indices, frozen
from tdlab.base.errors import Error
from tdlab.files import headers
from tdlab.files.table import Table
from tdlab.files.transitions import read_transitions
from tdlab.logs.log import Log
from tdlab.logs.log_episodes import Episodes
from tdlab.mdp.labels import Labels
from tdlab.mdp.starts import ROUNDING

_ROLES = (
    *("state", "action", "next_state", "reward", "cost", "terminated", "truncated"),
    *("episode", "step", "behaviour_probability"),
)
_LARGEST_REWARD = 1e100  # a variance squares it


def read_log(source: Any, terminal: Any = None, endings: bool | None = None, **options: Any) -> Log:
    """`source` is a path or a DataFrame, and `options` name its columns and how to read them.

    Entering a `terminal` state ends an episode. `endings` says whether the same is true of every
    state that no row leaves or, with no column for the next state, of each episode's last row.
    """
    endings = None if endings is None else checks.flag("endings", endings)
    table, costs = read_transitions(source, _ROLES, ("state",), options)
    _check_columns(table)
    rows = Episodes.of(table, terminal, endings)
    actions, action = _actions(table)
    blind = (rows.next_state < 0) & ~rows.terminated & ~rows.idle
    if not (usable := ~blind & ~rows.idle).any():
        raise Error(f"{table.name} has no row with both a state to act in and a known result.")
    chance = _probabilities(table)
    log = Log(
        name=Path(source).name if isinstance(source, str | os.PathLike) else "table",
        states=rows.states,
        actions=actions,
        state=rows.state,
        action=action[rows.order],
        reward=frozen(np.ascontiguousarray(_rewards(table, costs)[rows.order])),
        next_state=np.where(rows.next_state < 0, rows.state, rows.next_state),
        terminated=rows.terminated,
        over=rows.over,
        probability=None if chance is None else chance[rows.order],
        starts=rows.state[rows.begins & ~rows.idle],
        costs=costs,
        notes=(*_notes(table, blind, rows.breaks, chance), *_slips(rows.states), *_slips(actions)),
    )
    return log if usable.all() else log.only(usable)


def _notes(table: Table, blind: Flags, breaks: int, chance: Floats | None) -> Iterator[str]:
    if breaks > max(len(table) / 4, 10):
        yield (
            f"{breaks / len(table):.0%} of the rows do not lead to the state of the next row. If "
            "they are out of order, the start and any multi-step return are wrong: sort them by "
            "time, or add columns for the episode and the step."
        )
    if blind.any():
        yield (
            f"Left out: {np.count_nonzero(blind):,} of the rows, after which the log stops with no "
            "next state and no ending."
            + " If episodes end there, add --endings (endings=True)."
            * ("terminated" not in table)
        )
    if chance is None and "behaviour_probability" in table:
        yield "The behaviour_probability is blank in some rows, so none of it is used."
    if table.unused:
        yield f"Columns not used: {', '.join(f'{name!r:.40}' for name in table.unused[:10])}."


def _slips(labels: Labels) -> Iterator[str]:
    """A model's probabilities give a mistyped label away, but nothing in a log does."""
    if alike := labels.lookalikes():
        first, second = alike
        yield (
            f"{first!r:.40} and {second!r:.40} are counted as different {labels.noun}s. If they "
            "are the same, spell them alike."
        )


def _check_columns(table: Table) -> None:
    if "action" not in table and table.unused:  # with nothing else there, it is a reward process
        table.require("action")
    if "episode" not in table and "terminated" not in table:
        table.require("next_state")
    for header in table.unused:
        if headers.key(header) in headers.spellings("probability") and "next_state" in table:
            raise Error(
                f"{table.name} has the column {header!r}, as a model does. For one, use `solve`. "
                f"If it is the chance of the action, {headers.option('behaviour_probability')}."
            )
        if "next_state" not in table and headers.key(header).startswith("next"):
            table.require("next_state")


def _actions(table: Table) -> tuple[Labels, Indices]:
    if "action" not in table:
        return Labels(("step",), "action"), np.zeros(len(table), np.int32)
    actions, (action,) = table.labels("action", "action")
    table.refuse_blanks("action", action < 0)
    return actions, action


def _rewards(table: Table, costs: bool) -> Floats:
    role = "cost" if costs else "reward"
    numbers = table.numbers(role)
    if max(numbers.max(), -numbers.min()) > _LARGEST_REWARD:
        row = int(np.abs(numbers).argmax())
        raise table.error(row, f"the {role} is {numbers[row]:g}; the limit is {_LARGEST_REWARD:g}")
    return 0 - numbers if costs else numbers


def _probabilities(table: Table) -> Floats | None:
    """None unless every row has one."""
    if "behaviour_probability" not in table:
        return None
    chance = table.numbers("behaviour_probability", blanks=True)
    if (wrong := (chance <= 0) | (chance > 1 + ROUNDING)).any():
        row = int(wrong.argmax())
        fault = f"the behaviour_probability is {chance[row]:g}, not above 0 and at most 1"
        raise table.error(row, fault)
    return None if np.isnan(chance).any() else chance
