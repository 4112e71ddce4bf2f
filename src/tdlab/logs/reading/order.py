"""The order of a log's rows, from its columns for the episode and the step."""

from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Indices, Offsets, stable_order
from tdlab.base.errors import Error
from tdlab.files.table import InputTable
from tdlab.mdp.labels import Labels

_FEW_EPISODES = 0.05  # the share with a stray row, above which they count as interleaved


class RowOrder(NamedTuple):
    rows: Offsets | slice  # of the table, with each episode's together
    last: Flags  # in that order, the last row of each episode
    gap: Flags  # and the rows after which a step is missing


def row_order(table: InputTable, episodes: tuple[Labels, Indices] | None) -> RowOrder:
    rows: Any = slice(None)
    last, gap = np.zeros((2, len(table)), bool)
    last[-1] = True
    step = table.numbers("step") if "step" in table else None
    if episodes is not None:
        ids, episode = episodes
        if (episode[1:] < episode[:-1]).any():
            _refuse_mistyped_ids(table, ids, episode, step)
            rows = stable_order(episode)
        last[:-1] = np.diff(episode[rows]) != 0
    if step is None:
        return RowOrder(rows, last, gap)
    rise = np.diff(step[rows])
    if episodes is None:
        last[:-1] = rise < 0
    elif ((rise <= 0) & ~last[:-1]).any():
        rows = np.lexsort((step, episode))
        rise = np.diff(step[rows])
        for at in np.flatnonzero((rise == 0) & ~last[:-1])[:1]:
            raise Error(
                f"{table.place(rows[at : at + 2])}: one episode has step {step[rows[at]]:g} "
                "twice. Remove a repeated row, or give each episode an id of its own."
            )
    within = ~last[:-1]
    if 2 * np.count_nonzero((rise == 1) & within) >= np.count_nonzero(within):
        gap[:-1] = (rise > 1) & within  # the step counts rows, and is not a clock
    return RowOrder(rows, last, gap)


def _refuse_mistyped_ids(table: InputTable, ids: Labels, episode: Indices, step: Any) -> None:
    """Refuses a lone row inside another episode, in a log whose episodes are otherwise apart."""
    stray = np.zeros(len(episode), bool)
    stray[1:-1] = (episode[:-2] == episode[2:]) & (episode[1:-1] != episode[2:])
    if step is not None:
        stray[1:-1] &= (step[:-2] < step[1:-1]) & (step[1:-1] < step[2:])
    few = max(_FEW_EPISODES * len(ids), 1)
    if not 0 < np.count_nonzero(stray) <= min(few, _FEW_EPISODES * len(episode)):
        return
    others = episode[~stray]
    if np.count_nonzero(np.diff(others)) + 1 == np.count_nonzero(np.bincount(others)):
        row = int(stray.argmax())
        raise table.error(
            row,
            f"this row of episode {ids[episode[row]]!r:.40} lies inside episode "
            f"{ids[episode[row - 1]]!r:.40}. If the id is mistyped, correct it; if not, sort the "
            "rows by episode",
        )
