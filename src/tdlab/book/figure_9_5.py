"""Figure 9.5: the Fourier and polynomial bases on the 1000-state random walk."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 30) -> pd.DataFrame:
    walk = tdlab.load("jumping-walk")
    exact = tdlab.evaluate(walk).values[1:-1]
    visits = np.asarray(tdlab.train(walk, "td", steps=20_000_000).visits)[1:-1, 0]
    s, orders = np.linspace(0, 1, 1000)[:, None], np.arange(21)
    bases: dict[type, np.ndarray] = {
        tdlab.Polynomial: s**orders,
        tdlab.Fourier: np.cos(np.pi * s * orders),
    }

    def root_ve(run: tdlab.Run) -> float:
        """The measure "weighted-rms", but quicker, since it knows the features."""
        w = np.asarray(run.weights)
        values = bases[type(run.method.features)][:, : len(w)] @ w
        return float(np.sqrt(np.average((values - exact) ** 2, weights=visits)))

    # tdlab's alpha is the book's times the largest x·x, which here is the number of features.
    methods = [
        tdlab.MonteCarlo(features=basis(order), alpha=round(alpha * (order + 1), 10))
        for basis, alpha in ((tdlab.Polynomial, 1e-4), (tdlab.Fourier, 5e-5))
        for order in (5, 10, 20)
    ]
    study = tdlab.compare(walk, methods, episodes=5000, measure=root_ve, points=50, seeds=runs)

    ax = tdlab.plot_curves(study, figure)
    ax.set(ylim=(0, 0.4), ylabel="root of the mean squared value error")
    return study.curves
