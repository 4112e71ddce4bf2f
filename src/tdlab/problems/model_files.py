"""A model from a table of transitions."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices
from tdlab.base.errors import Error
from tdlab.files import headers
from tdlab.files.table import InputTable
from tdlab.files.transitions import read_transitions
from tdlab.mdp.building import build_model
from tdlab.mdp.model import Model
from tdlab.mdp.outcomes import SumError

_ROLES = "state", "action", "next_state", "probability", "reward", "cost", "terminated"


def read_model(source: Any, start: Any, terminal: Any, options: dict[str, Any]) -> Model:
    """`source` is a path or a DataFrame, and `options` name its columns and how to read them."""
    needed = "state", "action", "next_state", "probability"
    table, costs = read_transitions(source, _ROLES, needed, options)
    for header in (it for it in table.unused if headers.key(it) in ("discount", "gamma")):
        raise Error(
            f"{table.name} has a column {header!r}, but a model has one discount for all its rows. "
            "Delete the column, and give --gamma (gamma= in Python)."
        )
    states, (state, next_state) = table.labels("state", "state", "next_state")
    actions, (action,) = table.labels("action", "action")
    table.refuse_blanks("state", state < 0)
    table.refuse_blanks("action", action < 0)
    terminated = table.flags("terminated")
    if (nowhere := next_state < 0).any():
        table.refuse_blanks("next_state", nowhere & ~terminated)
        next_state = np.where(nowhere, state, next_state)
    probability = table.numbers("probability")
    reward = 0 - table.numbers("cost") if costs else table.numbers("reward").copy()
    if not probability.all():
        _refuse_lost_rewards(table, state, next_state, probability, reward)
    if (forbidden := reward == -np.inf).any():
        probability = _without_forbidden(table, state, action, probability, forbidden)
        reward[forbidden] = 0
    try:
        return build_model(
            states,
            actions,
            state=state,
            action=action,
            next_state=next_state,
            probability=probability,
            reward=reward,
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


def _refuse_lost_rewards(
    table: InputTable, state: Indices, next_state: Indices, probability: Floats, reward: Floats
) -> None:
    """Some write an exit as a single outcome with a reward and the probability 0.

    Such a row never happens, and naming its state as terminal would drop the reward. A full
    matrix also has rows that never happen, but they lead to many states.
    """
    size = max(state.max(), next_state.max()) + 1
    some_next = np.zeros(size, np.int32)
    some_next[state] = next_state
    no_exit = np.bincount(state, (probability != 0) | (next_state != some_next[state]), size) > 0
    if (lost := ~no_exit[state] & (reward != 0) & np.isfinite(reward)).any():
        what = "cost" if "cost" in table else "reward"
        raise table.error(
            int(lost.argmax()),
            f"the probability is 0, so this {what} would never count. For an exit's {what}, give "
            "the row the probability 1, and true in a column headed terminated. "
            "If the row is never meant to happen, delete it",
        )


def _without_forbidden(
    table: InputTable, state: Indices, action: Indices, probability: Floats, forbidden: Flags
) -> Floats:
    """A reward of -inf, or a cost of inf, marks an action that its state does not offer."""
    pair = state.astype(np.int64) * (action.max() + 1) + action
    dropped = np.isin(pair, pair[forbidden & (probability != 0)])
    offering = state[~dropped & (probability != 0)]
    if (stuck := forbidden & dropped & ~np.isin(state, offering)).any():
        what = "a cost of inf" if "cost" in table else "a reward of -inf"
        raise table.error(
            int(stuck.argmax()),
            f"{what} marks an action that is not offered, and this state has no other. Give it "
            "one or, if episodes end there, delete its rows and name it with --terminal",
        )
    return np.where(dropped, 0.0, probability)
