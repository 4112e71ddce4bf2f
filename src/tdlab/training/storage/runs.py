"""Saving, opening and resuming runs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.stored import UNVERSIONED
from tdlab.methods.setup import Setup
from tdlab.problems.loading import Problem
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_driver
from tdlab.training.episode_log import episode_log_for
from tdlab.training.stepped import SteppedDriver
from tdlab.training.storage import archive, files
from tdlab.training.storage.encoding import Decoder, Encoder
from tdlab.training.storage.origin import Origin, check_code, code_of, interface_of
from tdlab.training.storage.release.files import in_current_layout
from tdlab.training.storage.snapshot import Snapshot, storable_method
from tdlab.training.task import Task, as_method, space_of


def snapshot_of(driver: Driver) -> Snapshot:
    taken = Snapshot.of(driver.root, driver.setup, driver.seed, driver.masks)
    return replace(taken, readings=list(driver.readings))


def origin_of(task: Task) -> Origin:
    """Take this before the first step: a simulator's settings may be changed after it."""
    return Origin.of(task.problem, storable_method(task.setup))


def check_savable(driver: Driver) -> None:
    """Refuse now what could not be saved once the work is done."""
    files.encoded(snapshot_of(driver))


def save(driver: Driver, origin: Origin, path: archive.Path) -> None:
    origin = replace(origin, problem=origin.digest, interface=interface_of(driver.task.problem))
    archive.write(path, "run", *files.encoded(snapshot_of(driver), origin=origin))


def read(
    path: archive.Path,
    problem: Problem,
    method: Any = None,
    check: Callable[[Origin, Problem], object] = Origin.check_problem,
) -> tuple[Snapshot, Origin]:
    """A saved run's contents. `method` supplies any function among its settings."""
    header, arrays = archive.read(path, "run")
    space = space_of(problem)
    method = None if method is None else as_method(method, space)
    with archive.refusing_damage(path, "run"):
        if header["version"] <= UNVERSIONED:
            header = in_current_layout(header, arrays)
        decoder = Decoder(arrays, header["version"], method, problem)
        decoder.pairs = space
        origin: Origin = decoder.decode(header["beside"]["origin"])
        check(origin, problem)  # first, since a policy's weights fit no other
        return files.decoded(header, decoder), origin


def reopened(
    snapshot: Snapshot, origin: Origin, problem: Problem, *, to_resume: bool
) -> tuple[Driver, Origin]:
    """The run as it was, once the problem and the code are known not to have changed."""
    origin.check_problem(problem)
    check_code(origin.code, snapshot.method)
    if to_resume:
        origin.check_known(problem, snapshot.method)
    if origin.is_fingerprint:
        origin = replace(Origin.of(problem, snapshot.method), changes=origin.changes)
    return restored(snapshot, problem, to_resume=to_resume), origin


def restored(snapshot: Snapshot, problem: Problem, *, to_resume: bool = False) -> Driver:
    task = Task.of(problem, snapshot.method, budget=snapshot.budget, **snapshot.objective)
    task = replace(task, setup=snapshot.exact(task.setup))
    driver = make_driver(task, snapshot.seed, episode_log_for(task), count_visits=True)
    if driver.masks and snapshot.masks is None and not to_resume:  # 0.1.0 overlooked some masks
        log = driver.learner.log
        driver = SteppedDriver(task, task.setup, snapshot.seed, log, obey_masks=False)
    driver.readings = list(snapshot.readings)
    snapshot.fill(driver.root, driver.masks)
    return driver


def same_method(first: Setup, second: Setup) -> bool:
    """Whether two runs have the same method: its settings, given policies and code."""
    methods, encoders = [storable_method(it) for it in (first, second)], (Encoder(), Encoder())
    mine, theirs = ([it.encode(m, ""), code_of(m)] for it, m in zip(encoders, methods, strict=True))
    arrays = zip(*(encoder.arrays.values() for encoder in encoders), strict=True)
    return mine == theirs and all(np.array_equal(a, b, equal_nan=True) for a, b in arrays)
