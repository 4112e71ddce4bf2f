"""Figure 7.4: the action values that one episode changes, by 1-step and 10-step Sarsa."""

from itertools import count

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab

MAP = """
    ..........
    ..........
    ..........
    .S........
    ......G...
    ..........
    ..........
    ..........
"""


def draw(figure: Figure, runs: int = 200) -> pd.DataFrame:
    grid = tdlab.gridworld(MAP, gamma=0.9)

    def episode(n: int, seed: int) -> tuple[tdlab.Run, pd.DataFrame]:
        """All values are 0 until the goal is reached, so this is a random walk."""
        sarsa = tdlab.Sarsa(n=n, alpha=0.5, epsilon=0.1)
        run = tdlab.train(grid, sarsa, episodes=1, seed=seed, log=True)
        return run, pd.DataFrame(run.log)

    figure.set_size_inches(11.5, 5.2)
    short = next(seed for seed in count() if 14 <= episode(1, seed)[0].steps <= 24)
    for ax, n in zip(figure.subplots(1, 2), (1, 10), strict=True):
        run, walk = episode(n, short)
        changed = np.asarray(run.q) > 0
        tdlab.plot_policy(run, ax, policy=changed / changed.sum(axis=1, keepdims=True).clip(1))
        row, column = np.vstack([walk[["row", "column"]], (4, 6)]).T
        ax.plot(column, row - 0.1, color="#F5C342", linewidth=7, solid_joinstyle="round", zorder=2)
        title = f"{n}-step Sarsa changes {changed.sum()} of the values after {run.steps} steps"
        ax.set_title(title, loc="left", fontsize="medium")

    # A pair that comes twice in the last n steps is still only one value.
    rows = []
    for n in 1, 10:
        for seed in range(runs):
            run, walk = episode(n, seed)
            distinct = len(walk.tail(n)[["row", "column", "action"]].drop_duplicates())
            rows.append((n, seed, run.steps, distinct, np.count_nonzero(np.asarray(run.q))))
    return pd.DataFrame(rows, columns=["n", "seed", "steps", "distinct_last_pairs", "changed"])
