"""`Study`: what `compare` gives back, and what can honestly be concluded from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Floats, Offsets
from tdlab.base.budget import Budget
from tdlab.base.errors import counted
from tdlab.base.intervals import Interval, half_width, mean_and_bounds
from tdlab.methods.method import setting_value
from tdlab.problems.loading import Problem
from tdlab.studies import verdicts
from tdlab.studies.blocks import positions
from tdlab.studies.measures import DIVERGED, FACTS, STALLED, STATUS, Measure
from tdlab.studies.settings import Setting

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Each table has a `setting` label, its `method`, and a column for each swept parameter."""

    problem: Problem
    gamma: float
    budget: Budget
    measure: Measure
    settings: list[Setting]
    seeds: Offsets
    _runs: Floats  # [setting, seed] -> the score, then FACTS
    _moments: Floats  # [setting] -> the curves' count, sum and sum of squares at each point
    _caveats: tuple[str, ...] = ()

    @property
    def scores(self) -> Floats:
        """[setting, seed]; NaN where a run diverged."""
        return self._runs[..., 0]

    @property
    def maximised(self) -> bool:
        costs = getattr(self.problem, "costs", False)
        return not costs if self.measure.maximised is None else self.measure.maximised

    @property
    def unit(self) -> str:
        """What a curve is drawn against: "episode" or "step"."""
        return "episode" if self.budget.in_episodes else "step"

    @property
    def title(self) -> str:
        settings, seeds = counted(len(self.settings), "setting"), counted(len(self.seeds), "seed")
        length = counted(self.budget.length, self.unit)
        return f"{self.problem.name}: {settings}, {seeds} of {length}, gamma {self.gamma:g}"

    @cached_property
    def ranking(self) -> list[int]:
        """The settings' positions, best first. Those that diverged come last."""
        return verdicts.ranking(self.scores, self.maximised)

    @cached_property
    def winner(self) -> verdicts.Winner | None:
        """The best setting on half of the seeds, scored on the others; None with no contest."""
        return verdicts.winner(self.settings, self.scores, self.maximised, self.measure.title)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What to know before drawing conclusions."""
        status = self._runs[..., 1 + STATUS]
        stalled = status == STALLED
        troubles = {
            "diverged": status == DIVERGED,
            "had an episode that never ended, which is counted as far as it went": stalled,
            "ended with a greedy policy that can loop for ever": np.isinf(self.scores),
        }
        return (
            *verdicts.doubts(self.settings, self.winner, self.ranking),
            *(
                verdicts.trouble(self.settings, runs, what)
                for what, runs in troubles.items()
                if runs.any()
            ),
            *self._caveats,
        )

    def records(self) -> list[dict[str, Any]]:
        """The rows of `summary`, as plain dicts."""
        columns = self._labels | self._summary
        return [
            {name: cells[at] for name, cells in columns.items()} for at in range(len(self.settings))
        ]

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A row for each setting: its `mean` score, and the 95% interval from `low` to `high`."""
        return self._frame(self._summary)

    @cached_property
    def runs(self) -> "pd.DataFrame":
        """A row for each run: its `score`, its mean `return` and `length`, and its `episodes`."""
        columns = dict(zip(["score", *FACTS], np.moveaxis(self._runs, -1, 0), strict=True))
        columns["status"] = np.array(["finished", "stalled", "diverged"])[
            columns["status"].astype(int)
        ]
        return self._frame({"seed": np.broadcast_to(self.seeds, self.scores.shape)} | columns)

    @cached_property
    def curves(self) -> "pd.DataFrame":
        """A row for each setting and point of its learning curve, over the `runs` that had one."""
        count, total, squares = np.moveaxis(self._moments, 1, 0)
        with np.errstate(all="ignore"):
            mean = total / count
            deviations = np.maximum(squares - total * mean, 0)
            half, sd = half_width(count, deviations), np.sqrt(deviations / (count - 1))
            bounds = {"low": mean - half, "high": mean + half, "sd": sd}
        where = np.broadcast_to(positions(self.budget.length, mean.shape[1]), mean.shape)
        return self._frame({self.unit: where, "mean": mean, **bounds, "runs": count.astype(int)})

    @cached_property
    def differences(self) -> "pd.DataFrame":
        """Each setting's score less that of the one with the best mean, paired by seed."""
        leader = self.ranking[0]
        with np.errstate(invalid="ignore"):
            mean, low, high = mean_and_bounds(self.scores - self.scores[leader])
        against = [self.settings[leader].label] * len(self.settings)
        return self._frame({"against": against, "difference": mean, "low": low, "high": high})

    def difference(self, first: int, second: int) -> Interval:
        """The score of one row of `summary` less that of another, paired by seed."""
        for row in first, second:
            checks.whole_number("The row", row, -len(self.settings), len(self.settings) - 1)
        return Interval.of(self.scores[first] - self.scores[second])

    def __repr__(self) -> str:
        table = self.summary.iloc[self.ranking[:20]][["setting", "mean", "low", "high"]].to_string()
        return "\n".join(
            [f"<Study of {self.title}>", table, str(self.winner or ""), *self.notes]
        ).strip()

    @cached_property
    def _summary(self) -> dict[str, Any]:
        mean, low, high = (column.tolist() for column in mean_and_bounds(self.scores))
        diverged = (self._runs[..., 1 + STATUS] == DIVERGED).sum(axis=1).tolist()
        return {"mean": mean, "low": low, "high": high, "diverged": diverged}

    @cached_property
    def _labels(self) -> dict[str, Any]:
        settings = self.settings
        swept = dict.fromkeys(name for setting in settings for name in setting.parameters)
        return {
            "setting": [setting.label for setting in settings],
            "method": [setting.method.name for setting in settings],
            **{name: [setting_value(it.parameters.get(name)) for it in settings] for name in swept},
        }

    def _frame(self, columns: dict[str, Any]) -> "pd.DataFrame":
        """Columns indexed [setting] or [setting, row], beside the settings' labels."""
        import pandas as pd

        numbers = pd.DataFrame({name: np.ravel(column) for name, column in columns.items()})
        which = np.arange(len(self.settings)).repeat(len(numbers) // len(self.settings))
        labels = pd.DataFrame(self._labels).take(which).reset_index(drop=True)
        return pd.concat([labels, numbers], axis=1)
