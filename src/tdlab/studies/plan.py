"""A study whose arguments have been checked, and carrying it out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.base.arrays import Offsets
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.mdp.model import Model
from tdlab.methods.method import Method
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem
from tdlab.studies.blocks import Block, Done, takes_any_alpha
from tdlab.studies.executors import run_blocks
from tdlab.studies.folder import Folder, identity_of, setting_digest
from tdlab.studies.measures import Measure
from tdlab.studies.tally import Dealer, Share, Tally, share_size
from tdlab.training.scores import Scores
from tdlab.training.task import Task

_WORKERS_ELSEWHERE = 16  # a guess, since an executor does not say


@dataclass(frozen=True)
class Plan:
    methods: list[Method]  # of each setting
    tasks: list[Task]  # of each setting, from `tasks_for`
    seeds: Offsets
    measure: Measure
    points: int

    def run(self, workers: int, executor: Any, folder: Folder | None, progress: Any) -> Tally:
        """Do whatever the folder does not yet hold."""
        tasks, truths = self.tasks, _truths(self.tasks, self.measure)
        size = share_size(tasks[0], len(tasks) * len(self.seeds), self.points, self.measure)
        tally = Tally(len(tasks), len(self.seeds), self.points, size)
        for share, result in folder.finished() if folder else ():
            tally.add(share, result)
        workers = max(min(workers, len(tally.waiting)), 1)
        dealer = Dealer(tally, tasks, workers if executor is None else _WORKERS_ELSEWHERE)

        def block(shares: list[Share]) -> Block:
            task, alphas = tasks[shares[0][0]], [self.methods[at].alpha for at, _ in shares]
            seeds = np.array([self.seeds[first : first + size] for _, first in shares])
            return Block(task, seeds, self.measure.name, self.points, truths[task], alphas)

        def finished(shares: list[Share], done: Done) -> None:
            dealer.note(shares, done.seconds)
            for share, result in zip(shares, done.results, strict=True):
                if folder:
                    folder.record(share, result)
                tally.add(share, result)
            if progress:
                progress(1 - len(tally.waiting) / tally.shares)

        blocks = ((shares, block(shares)) for shares in dealer)
        compiled = not isinstance(tasks[0].problem, Environment)
        run_blocks(blocks, finished, executor, workers, compiled=compiled)
        return tally

    def identity(self) -> dict[str, Any]:
        problem, setup = self.tasks[0].problem, self.tasks[0].setup
        own = tasks_for(problem, self.methods, setup.gamma, setup.budget, alone=True)
        return identity_of(own, self.seeds, self.measure, self.points)


def tasks_for(
    problem: Problem, methods: list[Method], gamma: float | None, budget: Budget, *, alone: bool
) -> list[Task]:
    """A task for each method. Those that differ only in a constant α get the same one."""
    made: dict[Any, Task] = {}
    kinds = [
        _all_but_alpha(method) if not alone and takes_any_alpha(method) else at
        for at, method in enumerate(methods)
    ]
    for kind, method in zip(kinds, methods, strict=True):
        if kind not in made:
            made[kind] = Task.of(problem, method, gamma, budget)
    return [made[kind] for kind in kinds]


def _all_but_alpha(method: Method) -> tuple[Any, ...]:
    """Numbers are compared by value. The settings of one grid share their other objects."""
    others = (vars(method) | {"alpha": None}).values()
    return type(method), *[(it,) if type(it) in (int, float) else id(it) for it in others]


def _truths(tasks: list[Task], measure: Measure) -> dict[Task, Any]:
    """For each task, the states that its error is measured on, their values, and their weights."""
    truths, found = dict.fromkeys(tasks), dict[Any, Any]()
    for task in truths if measure.name in ("rms", "start-error") else ():
        setup = task.setup
        key = setting_digest(setup.policy), setting_digest(setup.target), task.starts_anywhere
        if key not in found:
            found[key] = _truth(task, at_start=measure.name == "start-error")
        truths[task] = found[key]
    return truths


def _truth(task: Task, *, at_start: bool) -> Any:
    model, setup = task.problem, task.setup
    assert isinstance(model, Model) and task.reachable is not None
    scores = Scores(model, setup.judged_policy(model.pairs), setup.gamma)
    values = model.sign * (scores.evaluation if setup.predicts else scores.solution).values
    weights = task.reachable * (model.start if at_start else 1.0)
    states = np.flatnonzero(weights)
    for state in states[~np.isfinite(values[states])][:1]:
        raise Error(
            f"The exact value of state {model.states[state]!r} is not finite, so there is no error "
            "to measure. Use a gamma below 1."
        )
    return states, values[states], weights[states] / weights[states].sum()
