"""Figure 10.4: n-step Sarsa on the mountain car, by step size."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 60) -> pd.DataFrame:
    car = tdlab.load("MountainCar-v0", time_limit=20_000)  # the book has no limit of 200 steps
    sarsa = tdlab.Sarsa(epsilon=0, tiles=tdlab.Tiles(tilings=8, bins=8))
    study = tdlab.compare(
        car,
        sarsa,
        n=[1, 2, 4, 8, 16],
        alpha=[0.25, 0.5, 0.75, 1, 1.25, 1.5],  # eight times the book's step size
        gamma=1,
        episodes=50,
        measure="length",
        seeds=runs,
    )

    ax = tdlab.plot_sensitivity(study, figure, parameter="alpha")
    ax.set(ylim=(210, 380), ylabel="steps per episode, over the first 50")
    return study.summary
