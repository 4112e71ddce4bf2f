"""Example 6.6: Sarsa against Q-learning on the cliff."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 1000) -> pd.DataFrame:
    methods = [tdlab.Sarsa(alpha=0.5, epsilon=0.1), tdlab.QLearning(alpha=0.5, epsilon=0.1)]
    study = tdlab.compare("cliff", methods, episodes=500, seeds=runs)

    figure.set_size_inches(12.5, 5.8)
    layout: list[Any] = [["curves", "sarsa"], ["curves", "q-learning"]]
    panels = figure.subplot_mosaic(layout, width_ratios=[5, 6], gridspec_kw={"hspace": 0.1})
    tdlab.plot_curves(study, panels["curves"]).set(ylim=(-100, 0), ylabel="return per episode")
    panels["curves"].legend(loc="lower right", frameon=False)
    for method in methods:
        tdlab.plot_policy(tdlab.train("cliff", method, episodes=500), panels[method.name])
    return study.curves
