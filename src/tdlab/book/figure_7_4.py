"""Figure 7.4: the action values that one episode changes, by 1-step and 10-step Sarsa."""

from itertools import count

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab

MAP = ["." * 10] * 3 + [".S" + "." * 8, "." * 6 + "G..."] + ["." * 10] * 3


def draw(figure: Figure, runs: int = 300) -> pd.DataFrame:
    grid = tdlab.gridworld(MAP, gamma=0.9)

    def episode(n: int, seed: int) -> tdlab.Run:
        sarsa = tdlab.Sarsa(n=n, alpha=0.5, policy="uniform")  # so a seed fixes the walk
        return tdlab.train(grid, sarsa, episodes=1, seed=seed, log=True)

    def walk(run: tdlab.Run) -> pd.DataFrame:
        return pd.DataFrame(run.log)

    figure.set_size_inches(12.5, 4.8)
    short = next(seed for seed in count() if 14 <= episode(1, seed).steps <= 24)
    for ax, n in zip(figure.subplots(1, 2), (1, 10), strict=True):
        run = episode(n, short)
        changed = np.asarray(run.q) > 0
        tdlab.plot_policy(run, ax, policy=changed / changed.sum(axis=1, keepdims=True).clip(1))
        row, column = (
            [*walk(run)[it], walk(run)[f"next_{it}"].iloc[-1]] for it in ("row", "column")
        )
        ax.plot(column, row, color="#F5C342", linewidth=7, solid_joinstyle="round", zorder=2)
        title = f"{n}-step Sarsa changes {changed.sum()} after this walk of {run.steps} steps"
        ax.set_title(title, loc="left", fontsize="medium")

    # A pair that comes twice in the last n steps is still only one value.
    rows = []
    for n in 1, 10:
        for seed in range(runs):
            run = episode(n, seed)
            distinct = len(walk(run).tail(n)[["row", "column", "action"]].drop_duplicates())
            rows.append((n, seed, run.steps, distinct, np.count_nonzero(np.asarray(run.q))))
    return pd.DataFrame(rows, columns=["n", "seed", "steps", "distinct_last_pairs", "changed"])
