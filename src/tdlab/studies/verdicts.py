"""Choosing a winner without flattering it, and saying how far it can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.intervals import Interval, mean_and_bounds
from tdlab.studies.settings import Setting

_NAMED = 3  # settings, in one note
# A grid cannot reach past these, so finding the best value there says nothing.
_NATURAL_ENDS = {"n": (1,), "lam": (0, 1), "sigma": (0, 1), "epsilon": (0, 1), "planning": (0,)}


@dataclass(frozen=True)
class Winner:
    """The best of many noisy means is too good, so `score` comes from seeds that had no say."""

    setting: Setting
    score: Interval
    rivals: tuple[Setting, ...]  # those that it does not clearly beat on the same seeds
    _measure: str

    def __str__(self) -> str:
        return (
            f"Best: {self.setting.label}, chosen on half of the seeds. "
            f"Its {self._measure} on the other half is {self.score}."
        )


def ranking(scores: Floats, maximised: bool) -> list[int]:
    with np.errstate(invalid="ignore"):
        means = scores.mean(axis=1)
    return list(np.argsort(-means if maximised else means, kind="stable").tolist())


def winner(
    settings: Sequence[Setting], scores: Floats, maximised: bool, measure: str
) -> Winner | None:
    sound = np.flatnonzero(~np.isnan(scores).any(axis=1))
    if len(settings) < 2 or scores.shape[1] < 4 or len(sound) == 0:
        return None
    choosing, scoring = scores[sound, ::2], scores[sound, 1::2]
    best = ranking(choosing, maximised)[0]
    with np.errstate(invalid="ignore"):
        lead = (scoring[best] - scoring) * (1 if maximised else -1)
        mean, low, _ = mean_and_bounds(lead)
    beaten = (low > 0) | (mean == np.inf)
    rivals = [at for at in ranking(scoring, maximised) if at != best and not beaten[at]]
    named = tuple(settings[sound[at]] for at in rivals)
    return Winner(settings[sound[best]], Interval.of(scoring[best]), named, measure)


def doubts(settings: Sequence[Setting], best: Winner | None, ranked: list[int]) -> Iterator[str]:
    if best is not None and best.rivals:
        yield (
            f"The leaders cannot be told apart: {best.setting.label} is not clearly better than "
            f"{_listed(best.rivals)}. More seeds would help."
        )
    leader = best.setting if best else settings[ranked[0]]
    kin = [setting for setting in settings if type(setting.method) is type(leader.method)]
    for name, value in leader.parameters.items():
        tried = {it for each in kin if isinstance(it := each.parameters[name], int | float)}
        at_edge = (
            isinstance(value, int | float) and len(tried) > 1 and value in (min(tried), max(tried))
        )
        if at_edge and not isinstance(value, bool) and value not in _NATURAL_ENDS.get(name, ()):
            side = "larger" if value == max(tried) else "smaller"
            yield f"The best {name}, {value:g}, lies at the edge of the grid. Try {side} values."


def trouble(settings: Sequence[Setting], runs: Flags, what: str) -> str:
    troubled = [settings[at] for at in np.flatnonzero(runs.any(axis=1)).tolist()]
    return f"{int(runs.sum()):,} runs of {_listed(troubled)} {what}."


def _listed(settings: Sequence[Setting]) -> str:
    more = f" and {len(settings) - _NAMED:,} more" if len(settings) > _NAMED else ""
    return "; ".join(setting.label for setting in settings[:_NAMED]) + more
