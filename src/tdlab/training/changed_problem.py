"""Lets a run go on with a problem that has the same states and actions, but other dynamics."""

from collections.abc import Iterator
from dataclasses import replace

from tdlab.base.errors import Error
from tdlab.methods.method import Method, setting_text
from tdlab.problems.loading import Problem
from tdlab.training.driver import Driver
from tdlab.training.storage import runs
from tdlab.training.storage.origin import Origin, interface_of
from tdlab.training.storage.snapshot import Snapshot


def check_interface(origin: Origin, problem: Problem) -> None:
    """Refuse a problem that the run's estimates do not fit."""
    if origin.interface is None:
        raise Error(
            "The run does not tell what its states and actions were. If it is a file of tdlab "
            "0.1.0, open it with load_run on its own problem, and resume that."
        )
    if origin.interface != interface_of(problem):
        raise Error(
            f"A run can go on with other dynamics, but {problem.name!r} differs from "
            f"{origin.name!r} in its states, its actions, its features or its kind, or has costs "
            "in place of rewards. On a map a wall is no state, so only other cells may change."
        )
    if origin.time_limit != problem.time_limit:
        raise Error(f"The run's time limit is {origin.time_limit}, and cannot change.")


def reopened_on(problem: Problem, snapshot: Snapshot, origin: Origin) -> tuple[Driver, Origin]:
    """The run as it was, in the middle of its episode, but now on this problem."""
    check_interface(origin, problem)
    method = snapshot.method
    if method.alpha is None:
        raise Error(
            f"{method.name} has no step size: it weighs all its experience alike, so it would "
            "never forget the old dynamics. Begin with one such as dyna-q, and a constant alpha."
        )
    moved = replace(Origin.of(problem, method), code=origin.code)
    driver, moved = runs.reopened(snapshot, moved, problem, to_resume=True)
    return driver, replace(moved, changes=(*origin.changes, driver.learner.steps()))


def notes_on_changes(method: Method, changes: tuple[int, ...]) -> Iterator[str]:
    if changes and not isinstance(method.alpha, float):
        yield (
            f"The problem changed at step {changes[-1]:,}, but alpha went on with its schedule, "
            f"{setting_text(method.alpha)}. A constant alpha adapts faster."
        )
