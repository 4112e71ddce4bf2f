"""The time to fit logs of 5 million rows, reading included, and the memory that it takes.

    python benchmarks/logs_speed.py [FOLDER] [NAME ...]

The logs are written to FOLDER, and kept there for the next time.
"""

import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import at_most, best_seconds

import tdlab

ROWS, LENGTH, ROUNDS = 5_000_000, 50, 2


def wandering(states: int, rows: int, actions: int = 4, ring: bool = False) -> pd.DataFrame:
    """Episodes of a model in which each action has five random successors, near ones in a ring.

    Nearly all end after `LENGTH` steps, and the rest are cut there.
    """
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
        "done": ((step == LENGTH - 1) & (random.random(shape) < 0.99)).astype(int),
    }
    return pd.DataFrame({name: column.ravel() for name, column in columns.items()})


def named(rows: int) -> pd.DataFrame:
    """Labels in words, with the episodes interleaved."""
    log = wandering(1_000, rows).sort_values("step", kind="stable")
    for column in "state", "action", "next_state":
        log[column] = column[-5:] + "-" + log[column].astype(str)
    return log.drop(columns="step")


def relabelled(log: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Ids that say nothing about which states are neighbours."""
    least = 10 ** (digits - 1)
    ids = least + np.random.default_rng(0).choice(9 * least, log.state.max() + 1, replace=False)
    return log.assign(state=ids[log.state], next_state=ids[log.next_state])


def grid(side: int, rows: int) -> pd.DataFrame:
    """Nearly random walks on a slippery grid, with noisy costs and a goal in one corner."""
    random, moves = np.random.default_rng(0), np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
    walkers, mean_cost = rows // (4 * LENGTH), random.uniform(0.5, 1.5, (side * side, 4))
    at, steps = random.integers(side - 3, size=(walkers, 2)), []
    for _ in range(4 * LENGTH):
        action = random.choice(4, walkers, p=[0.27, 0.27, 0.23, 0.23])
        slip = random.choice([0, 1, 3], walkers, p=[0.8, 0.1, 0.1])
        after = np.clip(at + moves[(action + slip) % 4], 0, side - 1)
        state, done = at @ [side, 1], (after >= side - 3).all(axis=1)
        cost = (mean_cost[state, action] + random.normal(size=walkers)).round(3)
        steps.append((state, action, cost, after @ [side, 1], done.astype(int)))
        at = np.where(done[:, None], random.integers(side - 3, size=(walkers, 2)), after)
    columns = (np.transpose(column).ravel() for column in zip(*steps, strict=True))
    log = pd.DataFrame(
        dict(zip(["state", "action", "cost", "next_state", "done"], columns, strict=True))
    )
    begins = (log.index % (4 * LENGTH) == 0) | (log.done.shift() == 1)
    return log.assign(episode=begins.cumsum(), step=log.groupby(begins.cumsum()).cumcount())


def inventory(rows: int) -> pd.DataFrame:
    """A state of two columns: up to 500 in stock, on each of 100 days."""
    random, episodes, days = np.random.default_rng(0), rows // 100, []
    stock = random.integers(500, size=episodes)
    for day in range(100):
        order = 10 * random.integers(5, size=episodes)
        held = np.minimum(stock + order, 499)
        left = np.maximum(held - random.poisson(20, episodes), 0)
        reward = (3 * (held - left) - order - 0.02 * left).round(2)
        step = {"stock": stock, "day": day, "action": order, "reward": reward}
        days.append(
            pd.DataFrame({**step, "next_stock": left, "next_day": day + 1, "done": day == 99})
        )
        stock = left
    return pd.concat(days).sort_index(kind="stable").rename_axis("episode").reset_index()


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
    "100000-ring-ids": lambda rows: relabelled(wandering(100_000, rows, ring=True), 6),
    "10000-long-ids": lambda rows: relabelled(wandering(10_000, rows), 12),
    "100000-long-ids": lambda rows: relabelled(wandering(100_000, rows), 12),
    "10000-grid": partial(grid, 100),
    "48400-grid": partial(grid, 220),
    "inventory": inventory,
    "1000000-states": lambda rows: wandering(1_000_000, rows),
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
    seconds, began = best_seconds(fits, ROUNDS), time.process_time()
    fit(path)
    taken = ", ".join(f"{job} {it:.2f} s" for job, it in seconds.items())
    print(f"{name}: {taken}; processor time {time.process_time() - began:.2f} s", flush=True)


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
