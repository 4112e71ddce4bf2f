"""Figure 12.8: true online TD(λ) on the 19-state random walk."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 1000) -> pd.DataFrame:
    method = tdlab.TDLambda(trace="true-online")  # the same as the online λ-return algorithm
    lams = [0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1]
    alphas = [k / 100 for k in (*range(1, 10), *range(10, 101, 5))]
    study = tdlab.compare("walk19", method, lam=lams, alpha=alphas, episodes=10, seeds=runs)

    ax = tdlab.plot_sensitivity(study, figure, parameter="alpha")
    ax.set(xlim=(0, 1.01), ylim=(0.24, 0.55), ylabel="RMS error over the first 10 episodes")
    ax.set_title(f"True online TD(λ) ({runs:,} seeds)", loc="left", fontsize="medium")
    return study.summary
