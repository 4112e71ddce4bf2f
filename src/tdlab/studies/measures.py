"""What a study can measure, and which measure suits it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.model import Model
from tdlab.training.task import Task


@stored("Measure")
@dataclass(frozen=True)
class Measure:
    """What a study's scores and curves are of.

    Attributes
    ----------
    name : str
        As given to `compare`, or the name of the user's function.
    title, axis : str
        What to call a run's score, and its curve.
    maximised : bool or None
        Whether more is better, or None if that is not known.
    final : bool
        Whether a run's score is the last point of its curve, or else its mean.
    """

    name: str
    title: str
    axis: str
    maximised: bool | None
    final: bool = False
    # Readings at episodes and steps are taken in compiled code, and those at checkpoints in Python.
    read_at: Literal["episodes", "steps", "checkpoints"] = "episodes"
    kind: Literal["reward", "count", "value", "test", "error", "other", "own"] = "other"

    @property
    def is_exact(self) -> bool:
        """Whether it needs a model."""
        return self.kind in ("value", "error")

    @property
    def is_of_behaviour(self) -> bool:
        """Whether it measures what the run did, and not what it learned."""
        return self.kind in ("reward", "count")

    def in_costs(self) -> "Measure":
        """The same measure, for a problem whose rewards are costs."""
        if self.kind not in ("reward", "value", "test"):
            return self
        title, axis = (
            re.sub("return|reward|value", "cost", text).replace("gain", "cost per step")
            for text in (self.title, self.axis)
        )
        return replace(self, title=title, axis=axis, maximised=False)


_error = partial(Measure, maximised=False, kind="error")
_at_the_end = partial(Measure, final=True, read_at="checkpoints")

MEASURES = {
    measure.name: measure
    for measure in (
        Measure("return", "mean return", "return per episode", True, kind="reward"),
        Measure(
            "reward", "mean reward per step", "reward per step", True, False, "steps", "reward"
        ),
        Measure("length", "mean episode length", "steps per episode", False, kind="count"),
        Measure("episodes", "episodes completed", "episodes completed", True, True, kind="count"),
        _error("rms", "mean RMS error", "RMS error"),
        _error("start-error", "mean error at the start", "error at the start"),
        _error("q-rms", "mean RMS error of Q", "RMS error of Q", read_at="checkpoints"),
        _error("weighted-rms", "mean weighted error", "weighted RMS error", read_at="checkpoints"),
        _at_the_end(
            "value", "final greedy value", "value of the greedy policy", True, kind="value"
        ),
        _at_the_end("gain", "final greedy gain", "gain of the greedy policy", True, kind="value"),
        _at_the_end(
            "test", "final tested value", "tested value of the greedy policy", True, kind="test"
        ),
        _at_the_end("change", "final largest change", "largest change in an estimate", None),
        _at_the_end("seconds", "seconds of learning", "seconds of learning", False),
    )
}


def chosen_measure(
    given: str | Callable[..., object] | None,
    score: str | None,
    better: str | None,
    tasks: Sequence[Task],
) -> Measure:
    """The measure that `compare`'s arguments ask for, checked against each task."""
    if callable(given):
        name = getattr(given, "__name__", "")
        measure = own_measure(name if name.isidentifier() else "measure", final=True)
    else:
        name = _default(tasks) if given is None else checks.one_of("measure", given, MEASURES)
        measure = MEASURES["gain" if name == "value" and _averages(tasks) else name]
    for task in tasks:
        _check_possible(measure, task)
    if score is not None:
        measure = _scored(measure, checks.one_of("score", score, ("mean", "final")))
    if measure.kind == "error" and (measure.final or any(task.setup.average for task in tasks)):
        measure = replace(measure, read_at="checkpoints")
    return directed(measure, better)


def own_measure(name: str, *, final: bool) -> Measure:
    """A number that the user's function gives."""
    title = f"{'final' if final else 'mean'} {name}"
    return Measure(name, title, name, None, final, "checkpoints", "own")


def directed(measure: Measure, better: str | None) -> Measure:
    """The measure, told whether "higher" or "lower" is better."""
    if better is None:
        return measure
    higher = checks.one_of("value of better", better, ("higher", "lower")) == "higher"
    if measure.maximised is not None:
        raise Error(
            f"better is for a measure of your own. The measure {measure.name!r} already knows "
            "which way is better, so leave it out."
        )
    return replace(measure, maximised=higher)


def _averages(tasks: Sequence[Task]) -> bool:
    return all(task.setup.average for task in tasks)


def _default(tasks: Sequence[Task]) -> str:
    """What is earned while learning, unless that is no fair test of what is learned."""
    unjudged = [task for task in tasks if task.setup.predicts or follows_fixed_policy(task)]
    for task in unjudged:
        if not isinstance(task.problem, Model):
            raise Error(
                f"The returns of {task.method.name} here do not show how well it learns, and "
                f"{task.problem.name} has no model to measure errors against. Give a measure: a "
                "function from a run to a number, as measure=f or --measure file.py:f."
            )
    if all(task.setup.predicts for task in tasks):
        return "rms"
    if len(unjudged) == len(tasks) or any(task.starts_anywhere for task in tasks):
        return "value" if all(isinstance(task.problem, Model) for task in tasks) else "test"
    return "reward" if any(task.setup.average for task in tasks) else "return"


def follows_fixed_policy(task: Task) -> bool:
    """If so, learning does not change how the run acts, nor what it earns."""
    return task.setup.policy is not None


def _check_possible(measure: Measure, task: Task) -> None:
    name, problem, setup = measure.name, task.problem, task.setup
    if measure.is_exact and not isinstance(problem, Model):
        raise Error(f"The measure {name!r} needs exact values, and {problem.name} has no model.")
    if measure.kind == "own":
        return
    if name == "episodes" and setup.budget.in_episodes:
        raise Error("To count episodes, give the budget in steps.")
    if name == "reward" and setup.budget.in_episodes:
        raise Error("To measure the reward per step, give the budget in steps.")
    if name == "gain" and not setup.average:
        raise Error("The measure 'gain' is for average=True. With a discount, use 'value'.")
    if name == "q-rms" and not setup.method.learns_q:
        raise Error(f"{setup.method.name} learns state values only. Use the measure 'rms'.")


def _scored(measure: Measure, score: str) -> Measure:
    own, _, quantity = measure.title.partition(" ")
    if own in ("mean", "final"):
        return replace(measure, title=f"{score} {quantity}", final=score == "final")
    if score == "mean":
        raise Error(f"The measure {measure.name!r} is a running total, so it has no mean score.")
    return measure
