"""Puts a log's rows in order, and finds where its episodes begin, break and end."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Indices, Offsets
from tdlab.base.errors import Error
from tdlab.files.table import Table
from tdlab.logs.log_grouping import Buckets
from tdlab.mdp.labels import Labels
from tdlab.mdp.starts import named_states


@dataclass(frozen=True)
class Episodes:
    """Columns of the table's rows, taken in `order`."""

    order: Offsets | slice
    states: Labels
    state: Indices
    next_state: Indices  # -1 where it is not shown
    terminated: Flags
    over: Flags
    begins: Flags
    idle: Flags  # rows that go on in a terminal state
    breaks: int  # in the chain of states, that no flag, id, step or dead end accounts for

    @classmethod
    def of(cls, table: Table, terminal: Any, endings: bool | None) -> "Episodes":
        roles = ("state", "next_state") if "next_state" in table else ("state",)
        with ThreadPoolExecutor(1) as helper:
            untangled = helper.submit(_untangled, table)
            states, (state, *shown) = table.labels("state", *roles)
            table.refuse_blanks("state", state < 0)
            terminated, truncated = table.flags("terminated"), table.flags("truncated")
            if shown and not endings:
                table.refuse_blanks("next_state", (shown[0] < 0) & ~terminated & ~truncated)
        order, last, gap = untangled.result()
        state, terminated, truncated = state[order], terminated[order], truncated[order]
        last |= terminated | truncated
        following = np.append(state[1:], np.int32(-1))
        next_state = shown[0][order] if shown else np.where(last | gap, -1, following)

        idle = np.zeros(len(state), bool)
        if terminal is not None:
            is_terminal = np.zeros(len(states) + 1, bool)  # the last entry stands for a blank
            is_terminal[named_states(states, terminal)] = True
            idle, terminated = is_terminal[state], terminated | is_terminal[next_state]
        elif endings is None and "terminated" not in table:
            _refuse_ambiguous(table, states, state, next_state, truncated)
        if endings:
            terminated = terminated | (_never_left(states, state, next_state) & ~truncated & ~gap)
        explained = last | gap | terminated
        over = explained | (next_state != following)
        # Where episodes are marked, a break is some missing rows. Elsewhere it is a new episode.
        marked = "episode" in table or not shown
        begins = np.append(True, (last | terminated if marked else over)[:-1])
        dead_ends = _never_left(states, state, next_state[over & ~explained])
        breaks = int(np.count_nonzero(~dead_ends))
        return cls(order, states, state, next_state, terminated, over, begins, idle, breaks)


def _untangled(table: Table) -> tuple[Offsets | slice, Flags, Flags]:
    """The order of the rows and, in it, each episode's last row and the rows before gaps."""
    order: Any = slice(None)
    last, gap = np.zeros((2, len(table)), bool)
    last[-1] = True
    if "episode" in table:
        ids, (episode,) = table.labels("episode", "episode")
        table.refuse_blanks("episode", episode < 0)
        if (episode[1:] < episode[:-1]).any():
            order = Buckets(episode, len(ids)).arranged(np.arange(len(episode)))
        last[:-1] = np.diff(episode[order]) != 0
    if "step" in table:
        step = table.numbers("step")
        rise = np.diff(step[order])
        if "episode" not in table:
            last[:-1] = rise < 0
        elif ((rise <= 0) & ~last[:-1]).any():
            order = np.lexsort((step, episode))
            rise = np.diff(step[order])
            for at in np.flatnonzero((rise == 0) & ~last[:-1])[:1]:
                raise Error(
                    f"{table.place(order[at : at + 2])}: one episode has step {step[order[at]]:g} "
                    "twice. Remove a repeated row, or give each episode an id of its own."
                )
        within = ~last[:-1]
        if 2 * np.count_nonzero((rise == 1) & within) >= np.count_nonzero(within):
            gap[:-1] = (rise > 1) & within  # the step counts rows, and is not a clock
    return order, last, gap


def _never_left(states: Labels, state: Indices, next_state: Indices) -> Flags:
    """The rows that lead to a state that no row leaves, or to a blank."""
    never = np.ones(len(states) + 1, bool)
    if len(next_state):
        never[state] = False
    return never[next_state]


def _refuse_ambiguous(
    table: Table, states: Labels, state: Indices, next_state: Indices, truncated: Flags
) -> None:
    """With no flags, a state that nothing follows may be an ending, or merely unknown."""
    if "next_state" not in table:  # an episode's last row shows no way out of its state
        state, next_state = state[next_state >= 0], state
    if (doubtful := _never_left(states, state, next_state) & ~truncated).any():
        stops = np.unique(next_state[doubtful])
        named = ", ".join(f"{states[at]!r:.40}" for at in stops[:4].tolist())
        named += f" and {len(stops) - 4:,} more" if len(stops) > 4 else ""
        raise Error(
            f"{table.name} flags no endings, and never shows what follows the "
            f"state{'s' * (len(stops) > 1)} {named}. If episodes end there, add --endings; if the "
            "log merely stops, --no-endings (endings=True or False in Python)."
        )
