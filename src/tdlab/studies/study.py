"""`Study`: what `compare` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Floats, Offsets
from tdlab.base.budget import Budget
from tdlab.base.display import Displayable
from tdlab.base.errors import counted
from tdlab.base.intervals import Interval, half_width, mean_and_bounds
from tdlab.base.stored import stored
from tdlab.problems.loading import Problem
from tdlab.studies import notes, verdicts
from tdlab.studies.curves import DIVERGED, FACTS, STATUS, STATUS_NAMES
from tdlab.studies.measures import Measure, directed, own_measure
from tdlab.studies.results import Results
from tdlab.studies.settings import Setting, is_off
from tdlab.training.checkpoints import evenly_spaced

if TYPE_CHECKING:
    import pandas as pd

_MOST_PRINTED = 20  # rows of each group


@stored("Study")
@dataclass(frozen=True, eq=False, repr=False)
class Study(Displayable):
    """The scores and learning curves of several settings over the same seeds.

    Each table begins with the `setting`'s label, its `method`, and a column for each parameter
    that was swept or that differs between rows. Its rows are in the order of `settings`.

    Attributes
    ----------
    settings : list of Setting
        The rows: each has its `label`, `method`, `parameters`, `problem` and `gamma`.
    seeds : ndarray
    budget : Budget
        The `steps` or `episodes` of each run.
    measure : Measure
        Its `name`, and the `title` of a score.
    summary, runs, curves, differences, full_settings : DataFrame
    scores : ndarray
        Indexed [setting, seed].
    ranking : list of int
        The rows, best first.
    winner : Winner or None
        The first row of the ranking, its score corrected for selection bias, and its margin.
    groups : tuple of Study
        A study for each set of rows whose scores can be compared.
    notes : tuple of str
        What to know before drawing conclusions.

    Examples
    --------
    >>> sarsa = tdlab.Sarsa(epsilon=0.1)
    >>> study = tdlab.compare("cliff", sarsa, alpha=[0.01, 0.5], episodes=50, seeds=8)
    >>> study.summary[["setting", "rank"]]
                setting  rank
    0  sarsa alpha=0.01   2.0
    1   sarsa alpha=0.5   1.0
    >>> study.winner.setting.label, study.winner.margin.low > 0
    ('sarsa alpha=0.5', True)
    """

    settings: list[Setting]
    seeds: Offsets
    budget: Budget
    _measure: Measure
    _results: Results  # its first quantity is the score
    _caveats: tuple[str, ...] = ()
    _scope: str | None = None  # of a group: what sets it apart, besides its problem's name

    @cached_property
    def problem(self) -> Problem | None:
        """The problem, or None if there are several."""
        problems = {id(setting.problem): setting.problem for setting in self.settings}
        return self.settings[0].problem if len(problems) == 1 else None

    @cached_property
    def gamma(self) -> float | None:
        """The discount, or None if there are several or the objective is the long-run average."""
        return self.settings[0].gamma if len(self._discounts) == 1 else None

    @cached_property
    def measure(self) -> Measure:
        """What the scores are of."""
        measure = self._measure
        if measure.kind == "own":
            named = own_measure(self.quantities[0], final=measure.final)
            return replace(named, maximised=measure.maximised)
        costs = all(getattr(setting.problem, "costs", False) for setting in self.settings)
        return measure.in_costs() if costs else measure

    @property
    def maximised(self) -> bool | None:
        """Whether a higher score is better, or None if that is not known."""
        return self.measure.maximised

    @property
    def quantities(self) -> tuple[str, ...]:
        """The names of the numbers that the measure gave. The first is the score."""
        return tuple(self._results.scores)

    @property
    def scores(self) -> Floats:
        """Indexed [setting, seed]; NaN where a run diverged."""
        return self._results.scores[self.quantities[0]]

    @property
    def unit(self) -> str:
        """What a curve is drawn against: "episode" or "step"."""
        return "episode" if self.budget.in_episodes else "step"

    @cached_property
    def name(self) -> str:
        """The names of the problems."""
        names = ", ".join(dict.fromkeys(setting.problem.name for setting in self.settings))
        return f"{names} ({self._scope})" if self._scope else names

    @property
    def title(self) -> str:
        """One line that says what was run."""
        settings, seeds = counted(len(self.settings), "setting"), counted(len(self.seeds), "seed")
        objectives = (
            "average per step" if it is None else f"gamma {it:g}" for it in self._discounts
        )
        length = counted(self.budget.length, self.unit)
        return f"{self.name}: {settings}, {seeds} of {length}, {', '.join(objectives)}"

    @cached_property
    def shared(self) -> str:
        """A sentence that gives the settings that no label shows, since all rows agree on them."""
        first = self.settings[0]
        shown = {"problem", "gamma", *self._labels}
        words = [
            f"{name}={cell:g}" if isinstance(cell, float) else f"{name}={cell}"
            for name, cell in first.all_cells().items()
            if name not in shown and cell is not None and not is_off(first.method, name)
        ]
        return f"Every row has {', '.join(words)}." if words else ""

    @cached_property
    def groups(self) -> tuple["Study", ...]:
        """A study for each set of rows whose scores can be compared; this one, if all can be."""
        return (self,) if len(self._groups) == 1 else tuple(map(self._group, self._groups))

    @cached_property
    def ranking(self) -> list[int]:
        """The rows' positions, best first within each group. Those with no score come last."""
        if len(self._groups) > 1:
            return [rows[at] for rows, group in self._with_groups() for at in group.ranking]
        if self.maximised is None:
            return list(range(len(self.settings)))
        return verdicts.ranking(self._sign * self.scores)

    @cached_property
    def winner(self) -> verdicts.Winner | None:
        """The best setting, or None if there is no one contest. Each of `groups` has its own."""
        if len(self._groups) > 1 or self.maximised is None:
            return None
        return verdicts.winner(self.settings, self.scores, self._sign, self.measure.title)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What to know before drawing conclusions. The command prints these, and no others."""
        found = [note for group in self.groups for note in group._notes_on_ranking()]
        if len(self.groups) > 1:
            found.insert(0, notes.about_groups(len(self.groups)))
        status = self._results.facts[..., STATUS]
        found += notes.about_runs(self.settings, self.measure, self.scores, status)
        return (*dict.fromkeys(found), *self._caveats)

    def by(self, quantity: str, better: Literal["higher", "lower"] | None = None) -> "Study":
        """The same study, scored by another of the numbers that the measure gave.

        Parameters
        ----------
        quantity : str
            One of `quantities`.
        better : {"higher", "lower"}, default None
            Which way is better. Without it, only the study's own score keeps its ranking.

        Returns
        -------
        Study

        Examples
        --------
        >>> def measure(run):
        ...     return {"steps": run.steps, "lowest": run.values.min()}
        >>> study = tdlab.compare("cliff", "sarsa", episodes=5, seeds=2, measure=measure)
        >>> study.by("lowest", better="higher").measure.title
        'final lowest'
        """
        checks.one_of("quantity", quantity, self.quantities)
        measure, (facts, scores, moments) = self._measure, self._results
        if measure.kind == "own" and (better or quantity != self.quantities[0]):
            measure = replace(measure, maximised=None)
        results = Results(facts, {quantity: scores[quantity]} | scores, moments)
        return replace(self, _measure=directed(measure, better), _results=results)

    def difference(self, first: int, second: int) -> Interval:
        """One row's score less another's, paired by seed.

        Parameters
        ----------
        first, second : int
            Positions in `summary`.

        Returns
        -------
        Interval
            The `mean` difference, and its 95% interval from `low` to `high`.

        Examples
        --------
        >>> study = tdlab.compare("cliff", "sarsa", alpha=[0.01, 0.5], episodes=50, seeds=8)
        >>> study.difference(1, 0).low > 0
        True
        """
        count = len(self.settings)
        rows = [checks.whole_number("The row", it, -count, count - 1) for it in (first, second)]
        gains = self._sign * self.scores[rows]
        ahead, behind = verdicts.ranking(gains)
        lead = [float(it[0]) for it in verdicts.leads(gains[ahead], gains[[behind]])]
        return Interval(*verdicts.signed(self._sign if ahead == 0 else -self._sign, *lead))

    def records(self) -> list[dict[str, Any]]:
        """The rows of `summary` as plain dicts, for which pandas is not imported.

        Returns
        -------
        list of dict

        Examples
        --------
        >>> tdlab.compare("cliff", "sarsa", alpha=0.5, episodes=5, seeds=2).records()[0]["alpha"]
        0.5
        """
        columns = self._beside_labels(self._summary)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """A row for each setting: its `mean` score, the 95% interval, and its `rank`."""
        return self._frame(self._summary)

    @cached_property
    def runs(self) -> "pd.DataFrame":
        """A row for each run: its `score`, its mean `return` and `length`, and its `episodes`."""
        facts = dict(zip(FACTS, np.moveaxis(self._results.facts, -1, 0), strict=True))
        facts["status"] = np.array(STATUS_NAMES)[facts["status"].astype(int)]
        columns = {"seed": np.broadcast_to(self.seeds, self.scores.shape), "score": self.scores}
        return self._frame(self._with_quantities(columns | facts, self._results.scores))

    @cached_property
    def curves(self) -> "pd.DataFrame":
        """A row for each setting and point of its learning curve, over the `runs` that had one."""
        moments = self._results.moments
        count, total, squares = np.moveaxis(moments[self.quantities[0]], 1, 0)
        with np.errstate(all="ignore"):
            means = {name: moments[name][:, 1] / moments[name][:, 0] for name in self.quantities}
            mean = total / count
            deviations = np.maximum(squares - total * mean, 0)
            half, sd = half_width(count, deviations), np.sqrt(deviations / (count - 1))
            bounds = {"low": mean - half, "high": mean + half, "sd": sd}
        where = np.broadcast_to(evenly_spaced(self.budget.length, mean.shape[1]), mean.shape)
        columns = {self.unit: where, "mean": mean, **bounds, "runs": count.astype(int)}
        return self._frame(self._with_quantities(columns, means))

    @cached_property
    def differences(self) -> "pd.DataFrame":
        """Each setting's score less that of the first of its group, paired by seed."""
        against, numbers = np.empty(len(self.settings), object), np.empty((3, len(self.settings)))
        for rows, group in self._with_groups():
            first, gains = group.ranking[0], group._sign * group.scores
            against[rows] = group.settings[first].label
            numbers[:, rows] = verdicts.signed(-group._sign, *verdicts.leads(gains[first], gains))
        names = "against", "difference", "low", "high"
        return self._frame(dict(zip(names, [against.tolist(), *numbers], strict=True)))

    @cached_property
    def full_settings(self) -> "pd.DataFrame":
        """A row for each setting, with its problem, its discount and all of its method's values."""
        import pandas as pd

        return pd.DataFrame(
            {"setting": it.label, "method": it.method.name, **it.all_cells()}
            for it in self.settings
        )

    def __repr__(self) -> str:
        lines = [f"<Study of {self.title}>"]
        for group in self.groups:
            table = group.summary.iloc[group.ranking[:_MOST_PRINTED]]
            lines += ["", group.name] if group is not self else []
            lines += [table[["setting", "mean", "low", "high"]].to_string()]
            lines += [str(group.winner)] if group.winner else []
        return "\n".join([*lines, *filter(None, [self.shared]), *self.notes])

    @property
    def _sign(self) -> int:
        return -1 if self.maximised is False else 1

    @cached_property
    def _discounts(self) -> list[float | None]:
        return list(dict.fromkeys(setting.gamma for setting in self.settings))

    @cached_property
    def _groups(self) -> list[list[int]]:
        rows: dict[int, list[int]] = {}
        for at, setting in enumerate(self.settings):
            rows.setdefault(setting.group, []).append(at)
        return list(rows.values())

    def _with_groups(self) -> Iterator[tuple[list[int], "Study"]]:
        return zip(self._groups, self.groups, strict=True)

    def _group(self, rows: list[int]) -> "Study":
        settings = [self.settings[at] for at in rows]
        common = self._common_words | {f"problem={settings[0].problem.name}"}
        scope = [word for word in _common_words(settings) if word not in common]
        results = self._results.of_rows(rows)
        return replace(self, settings=settings, _results=results, _scope=" ".join(scope))

    @cached_property
    def _common_words(self) -> set[str]:
        return set(_common_words(self.settings))

    def _notes_on_ranking(self) -> Iterator[str]:
        """For a study of one group."""
        if len(self.settings) < 2:
            return
        yield from notes.about_no_winner(self.measure, len(self.seeds))
        if self.winner:
            yield from notes.about_rivals(self.winner, self.settings, self.scores)
        best, second = self.ranking[:2]
        leads = np.isfinite(self.scores[best]).all() and any(
            self.scores[best] != self.scores[second]
        )
        if self.maximised is not None and leads:
            where = "The" if self._scope is None else f"On {self.name}, the"
            yield from (f"{where} {it}" for it in notes.edges(self.settings[best], self.settings))

    @cached_property
    def _summary(self) -> dict[str, Any]:
        mean, low, high = mean_and_bounds(self.scores)
        rank = np.full(len(mean), np.nan)
        for rows, group in self._with_groups() if self.maximised is not None else ():
            rank[np.take(rows, group.ranking)] = range(1, len(rows) + 1)
        rank[np.isnan(mean)] = np.nan
        diverged = (self._results.facts[..., STATUS] == DIVERGED).sum(axis=1)
        columns = {"mean": mean, "low": low, "high": high, "diverged": diverged, "rank": rank}
        if len(self._groups) > 1:
            columns["group"] = np.array([setting.group for setting in self.settings])
        means = {name: mean_and_bounds(it)[0] for name, it in self._results.scores.items()}
        return {name: it.tolist() for name, it in self._with_quantities(columns, means).items()}

    @cached_property
    def _labels(self) -> dict[str, list[Any]]:
        settings = self.settings
        names = dict.fromkeys(name for setting in settings for name in setting.parameters)
        return {name: [setting.cell(name) for setting in settings] for name in names}

    def _with_quantities(self, columns: dict[str, Any], numbers: dict[str, Any]) -> dict[str, Any]:
        """Add a column for each name in the dict that the measure gave, if it gave one."""
        if self.quantities == (self._measure.name,):
            return columns
        taken = {"setting", "method", *self._labels, *columns}
        return columns | {f"measured {k}" if k in taken else k: v for k, v in numbers.items()}

    def _beside_labels(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Put the settings' own columns first. A parameter gives way if its name is taken."""
        taken = {"setting", "method", *columns}
        return {
            "setting": [setting.label for setting in self.settings],
            "method": [setting.method.name for setting in self.settings],
            **{f"given {k}" if k in taken else k: v for k, v in self._labels.items()},
            **columns,
        }

    def _frame(self, columns: dict[str, Any]) -> "pd.DataFrame":
        """A table from columns that are indexed [setting] or [setting, row]."""
        import pandas as pd

        numbers = pd.DataFrame({name: np.ravel(column) for name, column in columns.items()})
        labels = {k: v for k, v in self._beside_labels(columns).items() if k not in columns}
        which = np.arange(len(self.settings)).repeat(len(numbers) // len(self.settings))
        return pd.concat([pd.DataFrame(labels).take(which).reset_index(drop=True), numbers], axis=1)


def _common_words(settings: list[Setting]) -> list[str]:
    common = set.intersection(*(set(setting.words) for setting in settings))
    return [word for word in settings[0].words if word in common]
