"""Fitting a log of 5 million rows, beside the time that pandas takes just to read it.

    python benchmarks/logs_speed.py [FOLDER] [NAME ...]

The logs are written to FOLDER, and kept there for the next time.
"""

import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import at_most, best_seconds

import tdlab

ROWS, LENGTH = 5_000_000, 50


def wandering(states: int, rows: int, actions: int = 4, ring: bool = False) -> pd.DataFrame:
    """Episodes of a model in which each action has five random successors, near ones in a ring."""
    random = np.random.default_rng(0)
    successors = random.integers(states, size=(states, actions, 5))
    if ring:
        successors = (np.arange(states)[:, None, None] + successors % 7 - 3) % states
    mean_reward = random.normal(size=(states, actions))
    shape = rows // LENGTH, LENGTH
    action, luck = random.integers(actions, size=shape), random.integers(5, size=shape)
    path = np.empty((shape[0], LENGTH + 1), int)
    path[:, 0] = random.integers(states, size=shape[0])
    for step in range(LENGTH):
        path[:, step + 1] = successors[path[:, step], action[:, step], luck[:, step]]
    episode, step = np.indices(shape)
    columns = {
        "episode": episode,
        "step": step,
        "state": path[:, :-1],
        "action": action,
        "reward": (mean_reward[path[:, :-1], action] + random.normal(size=shape)).round(3),
        "next_state": path[:, 1:],
        "done": (step == LENGTH - 1).astype(int),
    }
    return pd.DataFrame({name: column.ravel() for name, column in columns.items()})


def named(rows: int) -> pd.DataFrame:
    """Labels in words, with the episodes interleaved."""
    log = wandering(1_000, rows).sort_values("step", kind="stable")
    for column in "state", "action", "next_state":
        log[column] = column[-5:] + "-" + log[column].astype(str)
    return log.drop(columns="step")


LOGS = {
    "1000-states": lambda rows: wandering(1_000, rows),
    "four-columns": lambda rows: wandering(1_000, rows)[
        ["state", "action", "reward", "next_state"]
    ],
    "named-interleaved": named,
    "100000-states": lambda rows: wandering(100_000, rows),
    "10000-states": lambda rows: wandering(10_000, rows),
    "100-actions": lambda rows: wandering(1_000, rows, actions=100),
    "10000-ring": lambda rows: wandering(10_000, rows, ring=True),
    "100000-ring": lambda rows: wandering(100_000, rows, ring=True),
}


def written(folder: Path, name: str, rows: int) -> Path:
    if not (path := folder / f"{name}-{rows}.csv").exists():
        LOGS[name](rows).to_csv(path, index=False)
    return path


def fit(path: Path, gamma: float = 0.95) -> None:
    tdlab.fit(path, gamma=gamma, endings=False)


def bytes_a_row(path: Path, rows: int) -> float:
    tracemalloc.start()
    fit(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / rows


def measure(folder: Path, name: str) -> None:
    path = written(folder, name, ROWS)
    gammas = (0.95,) if name == "four-columns" else (0.95, 1)  # that log has no endings
    fits = {f"gamma {gamma}": partial(fit, path, gamma) for gamma in gammas}
    seconds = best_seconds({"pandas": partial(pd.read_csv, path), **fits})
    print(f"{name}:", ", ".join(f"{job} {taken:.2f} s" for job, taken in seconds.items()))
    for job in fits:
        at_most(f"{name}, {job}, time over pandas'", seconds[job] / seconds["pandas"], 3)


def measure_memory(folder: Path) -> None:
    sizes = ROWS // 5, ROWS
    small, large = (bytes_a_row(written(folder, "1000-states", rows), rows) for rows in sizes)
    print(f"peak memory: {small:.0f} bytes a row at 1 million rows, and {large:.0f} at 5 million")
    at_most("growth in the memory for a row", large / small, 1.1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        for name in sys.argv[2:] or [*LOGS, "memory"]:
            measure_memory(folder) if name == "memory" else measure(folder, name)
