"""A study whose arguments have been checked: its rows, and the task that each one runs."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Offsets
from tdlab.base.budget import Budget
from tdlab.mdp.model import Model
from tdlab.methods.method import Method
from tdlab.studies import notes
from tdlab.studies.blocks import Block, runs_alone, takes_any_alpha
from tdlab.studies.cases import Case
from tdlab.studies.grids import GridPoint, with_checked_settings
from tdlab.studies.measures import Measure, follows_fixed_policy
from tdlab.studies.readers import MeasureFunction
from tdlab.studies.results import Batch
from tdlab.studies.settings import Setting, labelled
from tdlab.studies.truth import Truth
from tdlab.training.task import Task


class Row(NamedTuple):
    case: Case
    point: GridPoint
    task: Task  # shared by the rows that differ only in a constant α

    @property
    def method(self) -> Method:
        """With its defaults filled in."""
        shared, alpha = self.task.method, self.point.method.get("alpha")
        if takes_any_alpha(self.point.method) and alpha != shared.alpha:
            return with_checked_settings(shared, {"alpha": alpha})
        return shared

    def with_own_task(self) -> "Row":
        task = replace(self.task, setup=replace(self.task.setup, method=self.method))
        return self._replace(task=task)


def rows_of(
    case: Case,
    points: Sequence[GridPoint],
    budget: Budget,
    average: bool | None,
    *,
    compiled: bool = True,
) -> Iterator[Row]:
    tasks: dict[Hashable, Task] = {}
    for at, point in enumerate(points):
        kind = _all_but_alpha(point.method) if takes_any_alpha(point.method) else at
        if kind not in tasks:
            tasks[kind] = Task.of(
                case.problem, point.method, case.gamma, budget, average, compiled=compiled
            )
        yield Row(case, point, tasks[kind])


def _all_but_alpha(method: Method) -> tuple[Any, ...]:
    """Numbers are compared by value. The settings of one grid share their other objects."""
    others = (vars(method) | {"alpha": None}).values()
    return type(method), *[(it,) if type(it) in (int, float) else id(it) for it in others]


@dataclass(frozen=True)
class Plan:
    rows: list[Row]
    seeds: Offsets
    measure: Measure
    function: MeasureFunction | None
    points: int
    compiled: bool

    @cached_property
    def tasks(self) -> list[Task]:
        """Of each row. Only runs that can share a compiled call share a task."""
        return [
            row.with_own_task().task
            if runs_alone(row.task.problem, self.measure, compiled=self.compiled)
            else row.task
            for row in self.rows
        ]

    @cached_property
    def settings(self) -> list[Setting]:
        discounts = [None if it.task.setup.average else it.task.setup.gamma for it in self.rows]
        differ = len(set(discounts)) > 1
        settings = []
        for row, gamma in zip(self.rows, discounts, strict=True):
            parameters = row.case.parameters | ({"gamma": gamma} if differ else {})
            settings.append(Setting(row.method, parameters, "", {}, row.task.problem, gamma))
        return labelled(settings, [row.point for row in self.rows])

    @cached_property
    def truths(self) -> dict[Task, Truth]:
        """For each row's task, if the measure is an error. Equal truths are the same object."""
        truths: dict[Task, Truth] = {}
        found: dict[tuple[Any, ...], Truth] = {}
        for row in self.rows if self.measure.kind == "error" else ():
            task, method = row.task, row.task.method
            given = id(method.policy), id(method.get("target"))
            key = row.case, type(method), given, task.setup.predicts, method.has_exploring_starts
            if key not in found:
                truth = Truth.of(task, self.measure.name)
                found[key] = next(filter(truth.matches, found.values()), truth)
            truths[task] = found[key]
        return truths

    def block(self, batches: Sequence[Batch]) -> Block:
        """The batches must share a task and a size."""
        first = batches[0].setting
        return Block(
            self.tasks[first],
            np.array([self.seeds[batch.seeds] for batch in batches]),
            [self.settings[batch.setting].method.get("alpha") for batch in batches],
            self.measure,
            self.points,
            self.truths.get(self.rows[first].task),
            self.function,
            self.compiled,
        )

    def grouped(self, was_cut: Flags) -> list[Setting]:
        """The settings, each in its group. `was_cut` says which had episodes cut short."""
        cut = {id(self.rows[at].task.problem) for at in np.flatnonzero(was_cut)}
        groups: dict[Hashable, int] = {}
        scales = (self._scale(row.task, id(row.task.problem) in cut) for row in self.rows)
        numbers = [groups.setdefault(scale, len(groups)) for scale in scales]
        pairs = zip(self.settings, numbers, strict=True)
        return [replace(setting, group=group) if group else setting for setting, group in pairs]

    def caveats(self, was_cut: Flags) -> tuple[str, ...]:
        """The notes on how the runs were made, whatever their scores."""
        found: list[str | None] = [note for truth in self.truths.values() for note in truth.notes]
        for row, cut in zip(self.rows, was_cut.tolist(), strict=True):
            model = row.task.problem if isinstance(row.task.problem, Model) else None
            if cut or (model and model.can_strand):
                found.append(row.task.restart_note)
            if model and len(model.reward) > len(model.pairs):
                found.append(row.task.method.if_stochastic)
        reasons: dict[str, Callable[[Task], bool]] = {
            "is that of a fixed policy, which learning cannot change": follows_fixed_policy,
            "includes episodes that begin away from the start": attrgetter(
                "method.has_exploring_starts"
            ),
            "leaves out the steps from restarts, and is of episodes that may be cut early": (
                attrgetter("method.restarts")
            ),
        }
        for reason, applies in reasons.items() if self.measure.is_of_behaviour else ():
            if rows := [it for at, it in enumerate(self.settings) if applies(self.rows[at].task)]:
                found.append(f"The {self.measure.title} of {notes.listed(rows)} {reason}.")
        return tuple(dict.fromkeys(filter(None, found)))

    def _scale(self, task: Task, cuts_matter: bool) -> Hashable:
        """Equal for two tasks only if their scores can be compared."""
        problem, measure = id(task.problem), self.measure
        if measure.is_of_behaviour:
            limited = cuts_matter and measure.read_at == "episodes"
            starts = task.method.has_exploring_starts, bool(task.method.restarts)
            return problem, starts, limited and task.episode_limit().steps
        if measure.name == "seconds":
            return problem
        return problem, task.setup.gamma, self.truths.get(task)
