"""Figure 9.5: the Fourier and polynomial bases on the 1000-state random walk."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 30) -> pd.DataFrame:
    # tdlab's alpha is the book's times the largest x·x, which here is the number of features.
    methods = [
        tdlab.MonteCarlo(features=basis(order), alpha=round(alpha * (order + 1), 10))
        for basis, alpha in ((tdlab.Polynomial, 1e-4), (tdlab.Fourier, 5e-5))
        for order in (5, 10, 20)
    ]
    study = tdlab.compare(
        "jumping-walk", methods, episodes=5000, measure="weighted-rms", points=20, seeds=runs
    )

    ax = tdlab.plot_curves(study, figure)
    ax.set(ylim=(0, 0.4), ylabel="root of the mean squared value error")
    return study.curves
