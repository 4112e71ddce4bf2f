"""A run as one file: a NumPy archive of plain arrays, with a JSON header and no pickle."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import trimmed
from tdlab.base.atomic import atomic
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.jit.part import Constant, Part, attributes, walk
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.methods.method import REGISTRY
from tdlab.methods.setup import Setup
from tdlab.parts.exploration import Watched
from tdlab.parts.rows import Rows
from tdlab.parts.sampling import Draws
from tdlab.parts.schedules import Exponential, Linear, Visits
from tdlab.parts.steering import Steering
from tdlab.parts.tiles import Tiles
from tdlab.parts.window import RingSize
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem
from tdlab.training.driver import Driver
from tdlab.training.drivers import make_driver
from tdlab.training.episode_log import EpisodeLog
from tdlab.training.experience import Tape
from tdlab.training.task import Task, space_of

FORMAT, VERSION = "tdlab run", 2
MOST_BYTES = 2**35  # unpacked
# These follow from the problem and the settings, or matter only while experience is recorded.
_STATELESS = Rows, Draws, RingSize, Watched, Tape
_RECORDS = {cls.__name__: cls for cls in (Linear, Exponential, Visits, Tiles)}


@dataclass(frozen=True)
class Snapshot:
    header: dict[str, Any]
    arrays: dict[str, Any]


def check_savable(setup: Setup) -> None:
    if Steering in (type(setup.policy), type(setup.target)):
        raise Error(
            "A saved run holds no code, so one with a given policy over continuous observations "
            "cannot be saved or resumed. In Python, pickle it."
        )


def snapshot(driver: Driver) -> Snapshot:
    """Everything that is needed, beside the problem, to go on with a run."""
    setup, numbers = driver.setup, {}
    check_savable(setup)
    settings, arrays = _settings(setup)
    for key, _, _, value in _state(driver.root):
        if isinstance(value, np.ndarray):
            arrays[f"state/{key}"] = trimmed(value.ravel())
        else:
            numbers[key] = np.asarray(value).tolist()
    header = {
        "format": FORMAT,
        "version": VERSION,
        "problem": identity(driver.task.problem),
        "method": setup.method.name,
        "settings": settings,
        "gamma": setup.gamma,
        "seed": driver.seed,
        "budget": asdict(setup.budget),
        "masks": driver.masks and list(driver.masks.offered.items()),
        "state": numbers,
    }
    return Snapshot(header, arrays)


def same_method(first: Setup, second: Setup) -> bool:
    """Whether two runs have the same method and settings, given policies included."""
    (plain, arrays), (other_plain, other_arrays) = _settings(first), _settings(second)
    if (first.method.name, plain, [*arrays]) != (second.method.name, other_plain, [*other_arrays]):
        return False
    return all(np.array_equal(arrays[name], other_arrays[name], equal_nan=True) for name in arrays)


def _settings(setup: Setup) -> tuple[dict[str, Any], dict[str, Any]]:
    """The method's settings: those for the header, and the arrays."""
    plain, arrays = dict[str, Any](), dict[str, Any]()
    for name, value in setup.method.settings().items():
        value = getattr(setup, name) if name in ("policy", "target") else value
        if isinstance(value, Policy) or np.ndim(value) > 0:
            arrays[f"setting/{name}"] = np.asarray(getattr(value, "weights", value), float)
        elif type(value).__name__ in _RECORDS:
            plain[name] = {type(value).__name__: asdict(value)}
        else:
            plain[name] = np.asarray(value).tolist()
    return plain, arrays


def write(saved: Snapshot, path: str | os.PathLike[str]) -> None:
    header = np.frombuffer(json.dumps(saved.header).encode(), np.uint8)
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, header=header, **saved.arrays)


def read(path: str | os.PathLike[str]) -> Snapshot:
    try:
        with zipfile.ZipFile(checks.path("A saved run", path)) as archive:
            if sum(entry.file_size for entry in archive.filelist) > MOST_BYTES:
                raise ValueError
            header = json.loads(_array(archive, "header").tobytes())
            if header["format"] != FORMAT:
                raise ValueError
            if header["version"] > VERSION:
                raise Error(
                    f"{path} is in format version {header['version']}, and this tdlab reads up to "
                    f"{VERSION}. Upgrade tdlab to open it."
                )
            names = (name.removesuffix(".npy") for name in archive.namelist())
            return Snapshot(header, {name: _array(archive, name) for name in names})
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from None
    except (*_DAMAGE, OSError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise Error(f"{path} is damaged, or is not a saved tdlab run.") from None


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    """Read whole, so that the checksum is always compared."""
    return np.lib.format.read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)


_DAMAGE = LookupError, TypeError, ValueError, AttributeError, OverflowError, SyntaxError


def restore(saved: Snapshot, problem: Problem) -> Driver:
    """The run as it was, on the same problem."""
    try:
        _check_problem(saved.header["problem"], problem)
        header = saved.header
        task = Task.of(
            problem, _method(saved, problem), header["gamma"], Budget(**header["budget"])
        )
        driver = make_driver(task, header["seed"], EpisodeLog())
        if driver.masks is not None:
            for state, actions in header["masks"]:
                driver.masks.restrict(state, actions)
        for key, part, name, fresh in _state(driver.root):
            if isinstance(fresh, np.ndarray):
                stored, flat = saved.arrays[f"state/{key}"], fresh.reshape(-1)
                np.copyto(flat[: len(stored)], stored, casting="no")
                flat[len(stored) :][flat[len(stored) :] != 0] = 0
            else:
                setattr(part, name, type(fresh)(header["state"][key]))
        for part in walk(driver.root).values():
            part.recompute_derived()
    except _DAMAGE as error:
        raise Error(f"The saved run is damaged, or its rule has changed: {error!r}.") from None
    return driver


def _state(root: Part) -> Any:
    """Each number and writable array, keyed as if no experience were being recorded."""
    for path, part in walk(root).items():
        if not isinstance(part, _STATELESS):
            for name, value in attributes(part):
                writable = isinstance(value, np.ndarray) and value.flags.writeable
                number = isinstance(value, int | float | tuple | np.generic)
                changes = writable or (number and not isinstance(value, Constant))
                if changes and name not in part.derived:
                    yield f"{path.replace('.inner.', '.')}{name}", part, name, value


def identity(problem: Problem) -> dict[str, Any]:
    if isinstance(problem, Environment):
        spec = problem.env.spec
        made_with = {k: v for k, v in (spec.kwargs if spec else {}).items() if k != "render_mode"}
        fingerprint = repr(
            (problem.observation_space, problem.action_space, str(problem.env), made_with)
        )
    else:
        fingerprint = problem.fingerprint
    return {"name": problem.name, "fingerprint": fingerprint, "time_limit": problem.time_limit}


def _check_problem(stored: dict[str, Any], problem: Problem) -> None:
    given = identity(problem)
    if stored["fingerprint"] != given["fingerprint"]:
        raise Error(
            f"The run was saved on a different problem, {stored['name']!r}: the states, actions or "
            f"dynamics of {given['name']!r} are not the same."
        )
    if stored["time_limit"] != given["time_limit"]:
        raise Error(
            f"The run was saved on a different problem: its time limit was {stored['time_limit']}, "
            f"not {given['time_limit']}."
        )


def _method(saved: Snapshot, problem: Problem) -> Any:
    name, settings = saved.header["method"], dict(saved.header["settings"])
    if name not in REGISTRY:
        raise Error(f"The run used the rule {name!r}. Import the file that defines it first.")
    for key, value in settings.items():
        if isinstance(value, dict):
            [(kind, values)] = value.items()
            settings[key] = _RECORDS[kind](**values)
    for key, array in saved.arrays.items():
        if key == "setting/initial":
            settings["initial"] = array
        elif key.startswith("setting/") and isinstance(pairs := space_of(problem), Pairs):
            settings[key.removeprefix("setting/")] = Policy(pairs, array.reshape(len(pairs)))
    return REGISTRY[name](**settings)
