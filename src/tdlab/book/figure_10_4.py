"""Figure 10.4: n-step Sarsa on the mountain car, by step size."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 60) -> pd.DataFrame:
    car = tdlab.load("MountainCar-v0", time_limit=20_000)  # the book has no limit of 200 steps
    tiles = tdlab.Tiles(tilings=8, bins=8, high=[0.5, None])  # Gymnasium's track goes on to 0.6
    # tdlab's alpha = 0.5 is the book's 0.5/8. Past these, the larger n are unstable.
    largest_alpha = {1: 1.5, 2: 1.5, 4: 1.5, 8: 1, 16: 0.5}
    methods = [
        tdlab.Sarsa(n=n, alpha=alpha, epsilon=0, tiles=tiles)
        for n, largest in largest_alpha.items()
        for alpha in (0.25, 0.5, 0.75, 1, 1.25, 1.5)
        if alpha <= largest
    ]
    study = tdlab.compare(car, methods, gamma=1, episodes=50, measure="length", seeds=runs)

    ax = tdlab.plot_sensitivity(study, figure, parameter="alpha")
    ax.set_ylabel("steps per episode, over the first 50")
    return study.summary
