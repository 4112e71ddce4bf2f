"""A model from a table of transitions."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.files.transitions import read_transitions
from tdlab.mdp.building import SumError, build_model
from tdlab.mdp.model import Model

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
