"""A model from a table of transitions."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.core import checks
from tdlab.core.building import SumError, build_model
from tdlab.core.errors import Error
from tdlab.core.model import Model
from tdlab.problems.tables import headers
from tdlab.problems.tables.table import Table, read_table

_ROLES = "state", "action", "next_state", "probability", "reward", "cost", "terminated"


def read_model(source: Any, start: Any, terminal: Any, options: dict[str, Any]) -> Model:
    """`source` is a path or a DataFrame, and `options` name its columns and how to read them."""
    needed = "state", "action", "next_state", "probability"
    table, costs = read_transitions(source, _ROLES, needed, options)
    states, (state, next_state) = table.labels("state", "state", "next_state")
    actions, (action,) = table.labels("action", "action")
    table.refuse_blanks("state", state < 0)
    table.refuse_blanks("action", action < 0)
    terminated = table.flags("terminated")
    if (nowhere := next_state < 0).any():
        table.refuse_blanks("next_state", nowhere & ~terminated)
        next_state = np.where(nowhere, state, next_state)
    try:
        return build_model(
            states,
            actions,
            state=state,
            action=action,
            next_state=next_state,
            probability=table.numbers("probability"),
            reward=0 - table.numbers("cost") if costs else table.numbers("reward").copy(),
            terminated=terminated,
            start=start,
            terminal=terminal,
            place=table.place,
            name=Path(source).name if isinstance(source, str | os.PathLike) else "table",
            costs=costs,
        )
    except SumError as error:
        if not table.unused:
            raise
        raise SumError(
            f"{error} Not used: the column {', '.join(map(repr, table.unused[:5]))}. If it tells "
            "several models apart, keep the rows of one; if it is part of the state, add it to "
            "--state (state= in Python)."
        ) from None


def read_transitions(
    source: Any, roles: tuple[str, ...], needed: tuple[str, ...], options: dict[str, Any]
) -> tuple[Table, bool]:
    """The table of a model or a log, and whether it has costs in place of rewards."""
    for option in options:
        checks.one_of("option for a table", option, (*roles, "sheet", "decimal"))
    wanted = {role: options.get(role) for role in roles}
    if ("reward" in options) != ("cost" in options):
        del wanted["cost" if "reward" in options else "reward"]
    table = read_table(source, wanted, sheet=options.get("sheet"), decimal=options.get("decimal"))
    costs = "cost" in table or "reward" not in wanted
    table.require(*needed, "cost" if costs else "reward")
    _check_columns(table)
    return table, costs


def _check_columns(table: Table) -> None:
    if "reward" in table and "cost" in table:
        raise Error(
            f"{table.name} has both a reward and a cost. Choose one with --reward or --cost "
            "(reward= or cost= in Python), or put their difference in one column."
        )
    # A model can be well formed, and wrong, without its endings.
    for header in table.unused if "terminated" not in table else ():
        if get_close_matches(headers.key(header), ["terminated"], cutoff=0.85):
            raise Error(
                f"{table.name}: does the column {header!r} mark endings? "
                f"If so, {headers.option('terminated')}; if not, rename it."
            )
