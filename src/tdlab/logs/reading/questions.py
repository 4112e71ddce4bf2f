"""Where a log could mean two things, `fit` stops and asks. Each check raises its question."""

import math
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from tdlab.base.arrays import Flags, Indices, Offsets
from tdlab.base.errors import Error
from tdlab.files import headers
from tdlab.files.table import InputTable
from tdlab.logs.reading.episodes import Steps
from tdlab.mdp.binned import BinnedLabels
from tdlab.mdp.labels import Labels

COINCIDENCE = 1e-4  # anything less likely than this is not put down to chance
_ALWAYS_LAST = 5  # rows of one pair, all at the end of an episode, that suggest an ending
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?|[-+]?\d+e-\d+", re.IGNORECASE)
_ROWS_PER_LABEL, _MANY_LABELS, _MANY_FRACTIONS = 3, 30, 10
_SAMPLE = 2_000  # labels


def refuse_measurements(table: InputTable, labels: Labels) -> None:
    """Measured numbers seldom repeat, so nearly every row would get its own label."""
    if len(labels) < max(len(table) / _ROWS_PER_LABEL, _MANY_LABELS):
        return
    sample = labels.to_columns(np.arange(0, len(labels), len(labels) // _SAMPLE + 1))
    axes = labels.axes if isinstance(labels, BinnedLabels) else [None] * len(sample)
    for (column, cells), axis in zip(sample.items(), axes, strict=True):
        distinct = set(map(str, cells.tolist()))
        fractions = sum(bool(_FRACTION.fullmatch(cell[:100])) for cell in distinct)
        if axis is None and fractions > max(len(distinct) / 2, _MANY_FRACTIONS):
            which = f"column {column!r:.40}" if len(sample) > 1 else labels.noun
            typed, value = (f"{column}=8", {column: 8}) if len(sample) > 1 else ("8", 8)
            way_out = (
                f"Put them into bins, as with --state-bins {typed} (state_bins={value})."
                if labels.noun == "state"
                else "Group them first, as with pandas.cut(column, edges, labels=False)."
            )
            raise Error(
                f"{table.name}: the {which} holds measured numbers, which make {len(labels):,} "
                f"{labels.noun}s of {len(table):,} rows. Too few repeat to learn anything. "
                + way_out
            )


def refuse_disorder(steps: Steps, episode: Indices) -> None:
    """With no next states, the order of the rows is all that tells where a step led.

    An id with several endings names a source of episodes. But if none has more than one, and rows
    follow many of those, then the rows are shuffled, or the newest come first.
    """
    if "next_state" in steps.table or "step" in steps.table:
        return
    ids, flagged = episode[steps.rows], np.flatnonzero(steps.terminated | steps.truncated)
    early = flagged[(ids == np.append(ids[1:], -1))[flagged]]
    is_common = len(early) >= max(len(flagged) / 4, _ALWAYS_LAST)
    if is_common and np.bincount(ids[flagged]).max() == 1:
        raise steps.error(
            early[0],
            f"the episode's last step is followed by more of its rows, as in {len(early):,} of "
            f"{len(flagged):,} episodes. Put the rows in order, oldest first, or "
            f"{headers.option('step')} that orders them",
        )


def ask_about_unused_columns(steps: Steps, settled: Collection[str]) -> None:
    """With no next states and no ids, a cut that goes unnoticed would join two episodes.

    The user has already spoken of the `settled` roles.
    """
    table = steps.table
    if "next_state" in table or "episode" in table or not table.unused:
        return
    flags = [] if "truncated" in table or "truncated" in settled else table.unused_flags()
    last = steps.last[:-1]
    for header, codes in table.unused_codes().items():
        changes = np.diff(codes[steps.rows]) != 0
        if header in flags and changes.any():
            role, question = "truncated", "mark where episodes were cut"
        elif "episode" not in settled and _is_id(codes, changes, last):
            role, question = "episode", "name the episodes"
        else:
            continue
        raise Error(
            f"{table.name}: does the column {header!r:.40} {question}? If so, "
            f"{headers.option(role)}; if not, say --{role} none ({role}=False)."
        )


def _is_id(codes: Offsets, changes: Flags, last: Flags) -> bool:
    """Whether each value makes one run of rows, which ends at every flag, and elsewhere too."""
    runs = np.count_nonzero(changes) + 1
    parts_episodes = changes[last].all() and changes[~last].any()
    return bool(parts_episodes and runs <= len(codes) / 1.5 and runs == len(np.unique(codes)))


def ask_about_endings(steps: Steps) -> None:
    """With no flags, what nothing ever follows may be an ending, or merely unknown."""
    shown = steps.next_state >= 0
    is_left = np.zeros(len(steps.states), bool)
    is_left[steps.state[shown | steps.truncated]] = True
    reached = np.where(shown, steps.next_state, steps.state)
    if len(stops := np.unique(reached[~is_left[reached] & ~steps.truncated])):
        what = f"the state{'s' * (len(stops) > 1)} "
        what += ", ".join(f"{steps.states[at]!r:.40}" for at in stops[:4].tolist())
        what += f" and {len(stops) - 4:,} more" if len(stops) > 4 else ""
    else:
        pairs = _by_pair(steps, ~shown & ~steps.truncated, shown)
        always_last = pairs[(pairs["marked"] >= _ALWAYS_LAST) & (pairs["flagged"] == 0)]
        if always_last.empty:
            return
        what = f"one of the actions in state {steps.states[always_last.index[0][0]]!r:.40}"
    raise Error(
        f"{steps.table.name} flags no endings, and never shows what follows {what}. If episodes "
        "end there, add --endings; if the log merely stops, --no-endings (endings=True or False "
        "in Python)."
    )


def ask_about_time_limit(steps: Steps) -> None:
    """Many loggers set `done` at a time limit too. As endings, such rows distort every value."""
    if _is_no_coincidence(steps, at_limit := steps.endings_at_limit()):
        length = steps.lengths().max()
        evidence = f"{at_limit.sum():,} episodes end at step {length:,}, and none goes further"
    elif steps.terminated[steps.truncated].all() and _is_no_coincidence(steps, steps.truncated):
        evidence = "every truncated row is flagged as an ending too"
    else:
        return
    raise Error(
        f"{steps.table.name}: {evidence}. If a time limit also sets the ending flag, add "
        "--done-at-limit; if those episodes really end there, --no-done-at-limit "
        "(done_at_limit=True or False in Python)."
    )


def _is_no_coincidence(steps: Steps, endings: Flags) -> bool:
    """Whether these steps are unlikely all to have ended, by how often their pairs end elsewhere.

    The least likely of them is not counted, since some episode has to be the longest.
    """
    if np.count_nonzero(endings) < 2:
        return False
    pairs = _by_pair(steps, endings, steps.terminated)
    ends, others = (pairs[name] - pairs["marked"] for name in ("flagged", "rows"))
    log_chance = np.log((ends + 1) / (others + 1))
    return bool(log_chance @ pairs["marked"] - log_chance.min() < math.log(COINCIDENCE))


def _by_pair(steps: Steps, marked: Flags, flagged: Flags) -> pd.DataFrame:
    """For each pair with a `marked` step: how many steps it has, marked, `flagged` and in all."""
    concerned = np.zeros(len(steps.states), bool)
    concerned[steps.state[marked]] = True
    rows = concerned[steps.state]
    frame = pd.DataFrame({"marked": marked[rows], "flagged": flagged[rows], "rows": 1})
    totals = frame.groupby([steps.state[rows], steps.action[rows]]).sum()
    return totals[totals["marked"] > 0]
