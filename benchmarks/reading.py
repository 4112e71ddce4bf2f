"""Time and memory to load a model of 2 million rows. `pandas.read_csv` is timed for scale.

python benchmarks/reading.py [CASE ...]
"""

import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
from timing import at_most, best_seconds

import tdlab

STATES, ACTIONS, SUCCESSORS = 100_000, 4, 5


def random_table() -> pd.DataFrame:
    random = np.random.default_rng(0)
    row = np.arange(STATES * ACTIONS * SUCCESSORS)
    return pd.DataFrame(
        {
            "state": row // (ACTIONS * SUCCESSORS),
            "action": row // SUCCESSORS % ACTIONS,
            "next_state": random.integers(STATES, size=len(row)),
            "probability": random.dirichlet(np.ones(SUCCESSORS), STATES * ACTIONS).ravel(),
            "reward": random.random(len(row)).round(2),
        }
    )


def named(table: pd.DataFrame) -> pd.DataFrame:
    names = np.array([f"machine {state}" for state in range(STATES)], object)
    actions = np.array(["run", "service", "repair", "replace"], object)
    return table.assign(
        state=names[table.state], action=actions[table.action], next_state=names[table.next_state]
    )


def in_two_columns(table: pd.DataFrame) -> pd.DataFrame:
    for whole, prefix in ("state", ""), ("next_state", "next_"):
        table[f"{prefix}stock"], table[f"{prefix}day"] = np.divmod(table.pop(whole), 365)
    return table


CASES = {
    "integers": (lambda table: table, {}),
    "shuffled": (lambda table: table.sample(frac=1, random_state=0), {}),
    "names": (named, {}),
    "two-columns": (in_two_columns, {}),
    "decimal-commas": (lambda table: table, {"sep": ";", "decimal": ","}),
}


def write(case: str, path: Path) -> None:
    change, dialect = CASES[case]
    change(random_table()).to_csv(path, index=False, **dialect)


def measure(case: str, path: Path) -> None:
    jobs = {
        "tdlab": partial(tdlab.load, path),
        "pandas": partial(pd.read_csv, path, **CASES[case][1]),
    }
    seconds = best_seconds(jobs, rounds=2)
    tracemalloc.start()
    tdlab.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{case}: {seconds['tdlab']:.2f} s and a peak of {peak / 1e6:.0f} MB "
        f"for a file of {path.stat().st_size / 1e6:.0f} MB; "
        f"pandas.read_csv alone takes {seconds['pandas']:.2f} s"
    )


def measure_taxi() -> None:
    jobs = {"load": partial(tdlab.load, "Taxi-v4"), "make": partial(gymnasium.make, "Taxi-v4")}
    seconds = best_seconds(jobs, rounds=20)
    at_most("Taxi-v4, ms beyond gymnasium.make", 1e3 * (seconds["load"] - seconds["make"]), 3)


if __name__ == "__main__":
    measure_taxi()
    with tempfile.TemporaryDirectory() as folder:
        for case in sys.argv[1:] or CASES:
            write(case, Path(folder, "model.csv"))
            measure(case, Path(folder, "model.csv"))
