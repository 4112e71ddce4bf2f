"""Figure 10.2: semi-gradient Sarsa with tile coding on the mountain car."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 100) -> pd.DataFrame:
    car = tdlab.load("MountainCar-v0", time_limit=20_000)  # the book has no limit of 200 steps
    tiles = tdlab.Tiles(tilings=8, bins=8, high=[0.5, None])  # Gymnasium's track goes on to 0.6
    # Values of 0 are optimistic enough to explore. tdlab's alpha = 0.5 is the book's 0.5/8.
    sarsa = tdlab.Sarsa(epsilon=0, tiles=tiles)
    study = tdlab.compare(
        car, sarsa, alpha=[0.1, 0.2, 0.5], gamma=1, episodes=500, measure="length", seeds=runs
    )

    ax = tdlab.plot_curves(study, figure)
    ax.set(yscale="log", ylim=(100, 1000), ylabel="steps per episode")
    ax.set_yticks([100, 200, 400, 1000], ["100", "200", "400", "1000"])
    ax.minorticks_off()
    return study.curves
