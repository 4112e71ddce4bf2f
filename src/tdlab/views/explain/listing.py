"""The updates in a terminal."""

from itertools import groupby
from typing import Any

from tdlab.views.explain.labelled import LabelledRecording
from tdlab.views.explain.recording.updates import Update
from tdlab.views.terminal import MOST_ROWS, console, number, printable, table
from tdlab.views.words import Words, words_for

_DIGITS = 4
_WIDEST = 1_000
_MOST_RUNS = 3  # of equal rewards, in one cell


def listing(recording: LabelledRecording, most: int = MOST_ROWS) -> str:
    """The facts, and a table of the first updates that changed something."""
    head = [f"{recording.problem.name}: {recording.facts}"]
    for method, settings in zip(recording.methods, recording.settings, strict=True):
        head.append(f"{method.name}: {', '.join(map('='.join, settings.items()))}")
    head.append(recording.who_acts)
    everything = recording.in_order
    effective = [it for it in everything if it[1].has_effect]
    shown = (effective or everything)[:most]
    weighs = any(len(update.rewards) > 1 for _, update in shown)
    words = words_for(recording.problem)
    rows = [_cells(recording, words, *numbered, weighs=weighs) for numbered in shown]
    count = f"Updates: {len(everything):,}, of which {len(effective):,} changed an estimate."
    if 0 < len(rows) < len(everything):
        count += f" The table has the first {len(rows):,}{' of those' * bool(effective)}."
    notes = [f"note: {note}" for note in recording.notes]
    return printable("\n".join([*filter(None, head), "", *_lines(rows), count, *notes]))


def _lines(rows: list[dict[str, Any]]) -> list[str]:
    """The table at its natural width, since a number that is folded in two cannot be read."""
    if not rows:
        return []
    columns = [name for name in rows[0] if any(number(row[name]) != "-" for row in rows)]
    shown = table(columns, ([row[name] for name in columns] for row in rows), _DIGITS)
    shown.padding = 0
    screen = console()
    lines = screen.render_lines(shown, screen.options.update_width(_WIDEST), pad=False)
    return [*("".join(piece.text for piece in line).rstrip() for line in lines), ""]


def _cells(
    recording: LabelledRecording, words: Words, which: int, update: Update, *, weighs: bool
) -> dict[str, Any]:
    """One row, with None for whatever would tell nothing."""
    row = dict(zip(recording.update_columns, recording.update_row(which, update), strict=True))
    rewards = "costs" if recording.costs else "rewards"
    pooled = any(source.kind == "rewards" for source in update.terms)
    from_model = any(source.moment is None for source in update.rewards)
    return {
        "ep:t": f"{row['episode']}:{row['step']}",
        "method": row["method"] if len(recording.methods) > 1 else None,
        "table": None if row["table"] in ("Q", "V") else row["table"],
        "state": words.state(row["state"]),
        "action": None if row["action"] is None else words.action(row["action"]),
        rewards: _runs(row[rewards], more=pooled),
        "weighted": recording.signed(update.reward_sum) if weighs else None,
        "average": row.get("average") if update.terms else None,
        "discount": row["discount"] if from_model else None,
        "bootstrap": row["bootstrap"],
        "other": row["other"] or None,
        "target": row["target"],
        "error": row["td_error"],
        "alpha": row["alpha"],
        "old": row["old"],
        "new": row["new"],
        "changed": row["changed"] if len(update.changes) > 1 or update.traces else None,
    }


def _runs(rewards: tuple[float, ...], *, more: bool) -> str | None:
    """Rewards with repeats counted, such as "0 (x9), 1"."""
    counted = [(number(reward, _DIGITS), len(list(run))) for reward, run in groupby(rewards)]
    runs = [f"{reward} (x{times})" if times > 1 else reward for reward, times in counted]
    return ", ".join(runs[:_MOST_RUNS] + ["..."] * (more or len(runs) > _MOST_RUNS)) or None
