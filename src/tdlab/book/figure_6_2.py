"""Figure 6.2: batch TD against batch Monte Carlo on the 5-state random walk."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab

SIZES = 1, 2, 4, 7, 10, 16, 25, 35, 50, 75, 100  # of the batch, in episodes


def draw(figure: Figure, runs: int = 300) -> pd.DataFrame:
    walk = tdlab.load("walk5")
    # Batch Monte Carlo converges to the average of all the returns.
    averaging = tdlab.MonteCarlo(visits="every", alpha=tdlab.Visits(1), initial=0.5)
    study = tdlab.compare(walk, averaging, episodes=100, measure="rms", seeds=runs)
    monte_carlo = study.curves.set_index("episode").loc[list(SIZES), ["mean", "sd"]]

    # Batch TD converges to the values of the model that is counted from the same walks.
    # Each batch gets seven states of its own, so that one fit solves all of a size.
    logs = [tdlab.train(walk, averaging, episodes=100, seed=k, log=True).log for k in range(runs)]
    log = pd.concat(dict(enumerate(map(pd.DataFrame, logs))), names=["run"]).reset_index("run")
    for column in "state", "next_state":
        log[column] += 7 * log["run"]
    errors = {}
    for size in SIZES:
        batch = log[log["episode"] <= size].drop(columns=["run", "episode"])
        counted = tdlab.fit(batch, policy="behaviour", gamma=1).table().set_index("state")
        values = counted["value"].reindex(range(7 * runs)).fillna(0.5).to_numpy().reshape(runs, 7)
        errors[size] = np.sqrt(((values - tdlab.evaluate(walk).values)[:, 1:6] ** 2).mean(axis=1))
    td = pd.DataFrame(errors).agg(["mean", "std"]).T.set_axis(["mean", "sd"], axis=1)

    figure.set_size_inches(7.6, 4.4)
    ax = figure.add_subplot(xlabel="episode", ylabel="RMS error", xlim=(0, 102), ylim=(0, 0.42))
    numbers = {"batch TD": td, "batch Monte Carlo": monte_carlo}
    for (name, error), colour in zip(numbers.items(), ["#0072B2", "#E69F00"], strict=True):
        bars = 2 * error["sd"] / runs**0.5
        ax.errorbar(SIZES, error["mean"], bars, fmt=".-", color=colour, label=name)
    ax.set_title(f"walk5 ({runs:,} seeds, two standard errors)", loc="left", fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return pd.concat(numbers, names=["method", "episode"]).reset_index()
