"""Figure 12.6: TD(λ) on the 19-state random walk."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 1000) -> pd.DataFrame:
    method = tdlab.TDLambda(trace="accumulating")
    lams = [0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1]
    alphas = [k / 100 for k in (*range(1, 10), *range(10, 101, 5))]
    study = tdlab.compare("walk19", method, lam=lams, alpha=alphas, episodes=10, seeds=runs)

    ax = tdlab.plot_sensitivity(study, figure, parameter="alpha")
    ax.set(xlim=(0, 1.01), ylim=(0.25, 0.6), ylabel="RMS error over the first 10 episodes")
    ax.set_title(f"TD(λ), accumulating traces ({runs:,} seeds)", loc="left", fontsize="medium")
    return study.summary
