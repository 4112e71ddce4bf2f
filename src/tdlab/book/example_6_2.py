"""Example 6.2: TD(0) against Monte Carlo on the 5-state random walk."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 2000) -> pd.DataFrame:
    figure.set_size_inches(12.5, 4.4)
    values, errors = figure.subplots(1, 2, width_ratios=[2, 3])

    td = tdlab.TD(alpha=0.1, initial=0.5)
    tdlab.plot_values(tdlab.train("walk5", td, episodes=100), values)
    values.lines[-1].set_label("100 episodes")
    for episodes, colour in (10, "#009E73"), (1, "#E69F00"):
        run = tdlab.train("walk5", td, episodes=episodes)
        estimates = run.table().query("1 <= state <= 5")
        values.plot(estimates["state"], estimates["value"], "o-", color=colour, label=episodes)
    values.set_title("One run of TD(0), alpha=0.1", loc="left", fontsize="medium")
    values.set_xticks(range(1, 6), list("ABCDE"))
    values.legend(frameon=False)

    methods = [
        *(tdlab.TD(alpha=alpha, initial=0.5) for alpha in (0.05, 0.1, 0.15)),
        # First-visit Monte Carlo does not match the book's curves.
        *(tdlab.MonteCarlo(alpha=k / 100, initial=0.5, visits="every") for k in (1, 2, 3, 4)),
    ]
    study = tdlab.compare("walk5", methods, episodes=100, measure="rms", seeds=runs)
    tdlab.plot_curves(study, errors).set_ylim(0, 0.25)
    return study.curves
