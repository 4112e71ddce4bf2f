"""Figure 12.3: the off-line λ-return algorithm on the 19-state random walk.

The book's curve for λ = 0 is that of TD(0), so its returns follow the estimates as they change.
The second panel fixes them all at the episode's end.
"""

import pandas as pd
from matplotlib.figure import Figure

import tdlab

TITLES = {
    "recomputed": "Each return found afresh",
    "in-order": "Returns fixed at the episode's end",
}


def draw(figure: Figure, runs: int = 200) -> pd.DataFrame:
    lams = [0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1]
    alphas = [k / 100 for k in (1, 2, 3, 5, 7, *range(10, 101, 5))]

    figure.set_size_inches(13, 4.8)
    summaries = []
    for ax, (updates, title) in zip(figure.subplots(1, 2), TITLES.items(), strict=True):
        method = tdlab.LambdaReturn(updates=updates)
        study = tdlab.compare("walk19", method, lam=lams, alpha=alphas, episodes=10, seeds=runs)
        tdlab.plot_sensitivity(study, ax, parameter="alpha")
        ax.set(xlim=(0, 1.01), ylim=(0.24, 0.55), ylabel="RMS error over the first 10 episodes")
        ax.set_title(f"{title} ({runs:,} seeds)", loc="left", fontsize="medium")
        summaries.append(study.summary.assign(updates=updates))
    return pd.concat(summaries)
