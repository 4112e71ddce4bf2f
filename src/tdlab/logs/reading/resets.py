"""Cuts whose next state is really the start of the next episode.

A vector environment resets as soon as an episode is cut, and returns that new observation. Logged
as the next state, it looks like a move back to the start.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from tdlab.base.arrays import Flags
from tdlab.logs.reading.episodes import Steps
from tdlab.logs.reading.questions import COINCIDENCE

_SAMPLE = 200_000  # rows
_WELL_KNOWN = 10  # rows of one pair


def without_resets(steps: Steps) -> Steps:
    """Hides the next state of every cut, if all are starts and chance cannot explain them."""
    cut = steps.last & ~steps.terminated & (steps.next_state >= 0)
    if not cut.any() or not np.isin(steps.next_state[cut], steps.state[steps.begins()]).all():
        return steps
    if not _are_unlike_other_steps(steps, cut):
        return steps
    hidden = np.where(cut, np.int32(-1), steps.next_state)
    return replace(steps, next_state=hidden, truncated=steps.truncated | cut)


def _are_unlike_other_steps(steps: Steps, cut: Flags) -> bool:
    """Whether too many cuts make a move that their pair never makes otherwise.

    The chance of a new move is Good and Turing's: the share of moves that were seen just once.
    """
    rows = np.flatnonzero(~steps.terminated[:_SAMPLE])
    columns = {name: getattr(steps, name)[rows] for name in ("state", "action", "next_state")}
    frame = pd.DataFrame(columns | {"usual": ~cut[rows]})
    of_pair = frame.groupby(["state", "action"])["usual"].transform("sum")
    of_move = frame.groupby(list(columns))["usual"].transform("sum")
    known, usual = of_pair >= _WELL_KNOWN, frame["usual"]
    if not (new := int((known & (of_move == 0)).sum())):
        return False
    chance = ((known & usual & (of_move == 1)).sum() + 1) / ((known & usual).sum() + 1)
    # Cuts may gather in pairs with few rows, where a new move is likelier than it is overall.
    chance = max(chance, (1 / of_pair[known & ~usual]).mean())
    return bool(bdtrc(new - 1, int((known & ~usual).sum()), chance) < COINCIDENCE)
