"""What a reader should know before drawing conclusions from a study."""

from collections.abc import Iterator, Sequence
from numbers import Real

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import counted
from tdlab.studies.curves import DIVERGED, STALLED
from tdlab.studies.measures import Measure
from tdlab.studies.settings import Setting
from tdlab.studies.verdicts import FEWEST_SEEDS, Winner

_MOST_NAMED = 3  # settings, in one note
# A grid cannot reach past these, so finding the best value there is no reason to extend it.
_NATURAL_ENDS = {"n": (1,), "planning": (0,), "kappa": (0,)} | dict.fromkeys(
    ("lam", "sigma", "epsilon", "gamma"), (0, 1)
)


def about_groups(count: int) -> str:
    return (
        f"The rows fall into {count} groups, and each is ranked alone. Scores cannot be compared "
        "where the problem, the discount, the predicted policy, or the way that episodes start or "
        "are cut short decides them."
    )


def about_no_winner(measure: Measure, seeds: int) -> Iterator[str]:
    if measure.maximised is None:
        yield (
            f"The rows are not ranked, since it is not known whether a higher or a lower "
            f'{measure.axis} is better. Say so with better="higher" or "lower" (--better).'
        )
    elif seeds < FEWEST_SEEDS:
        yield f"Naming the best setting takes at least {FEWEST_SEEDS} seeds."


def about_rivals(winner: Winner, settings: Sequence[Setting], scores: Floats) -> Iterator[str]:
    """`scores` are those of `settings`."""
    same = (scores == scores[settings.index(winner.setting)]).all(axis=1)
    tied = {settings[row] for row in np.flatnonzero(same).tolist()}
    start = f"The leaders cannot be told apart: {winner.setting.label}"
    if equals := [rival for rival in winner.rivals if rival in tied]:
        yield f"{start} has the same score on every seed as {listed(equals)}."
    if close := [rival for rival in winner.rivals if rival not in tied]:
        yield f"{start} is not clearly better than {listed(close)}. More seeds would help."


def edges(best: Setting, settings: Sequence[Setting]) -> Iterator[str]:
    """A note, less its first word, for each parameter that is best at an end of its grid."""
    same_method = [it for it in settings if type(it.method) is type(best.method)]
    for name, value in best.parameters.items():
        tried = {it.parameters[name] for it in same_method if _is_number(it.cell(name))}
        if not _is_number(value) or len(tried) < 2 or value in _NATURAL_ENDS.get(name, ()):
            continue
        if value in (min(tried), max(tried)):
            side = "larger" if value == max(tried) else "smaller"
            yield f"best {name}, {value:g}, lies at the edge of the grid. Try {side} values."


def about_runs(
    settings: Sequence[Setting], measure: Measure, scores: Floats, status: Floats
) -> Iterator[str]:
    """The runs that went wrong."""
    infinite = (
        "ended with a greedy policy that can loop for ever"
        if measure.kind == "value"
        else "had an infinite score"
    )
    troubles: dict[str, Flags] = {
        "diverged": status == DIVERGED,
        "had an episode that never ended, which is counted as far as it went": status == STALLED,
        infinite: np.isinf(scores),
        f"gave no number for the {measure.title}": np.isnan(scores) & (status != DIVERGED),
    }
    for what, runs in troubles.items():
        if troubled := [settings[row] for row in np.flatnonzero(runs.any(axis=1)).tolist()]:
            yield f"{counted(int(runs.sum()), 'run')} of {listed(troubled)} {what}."


def listed(settings: Sequence[Setting]) -> str:
    more = f" and {len(settings) - _MOST_NAMED:,} more" if len(settings) > _MOST_NAMED else ""
    return "; ".join(setting.label for setting in settings[:_MOST_NAMED]) + more


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
