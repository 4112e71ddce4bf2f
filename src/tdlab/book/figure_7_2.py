"""Figure 7.2: n-step TD on the 19-state random walk."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 1000) -> pd.DataFrame:
    ns = [2**k for k in range(10)]
    alphas = [k / 100 for k in (*range(1, 10), *range(10, 101, 2))]
    study = tdlab.compare("walk19", tdlab.TD(), n=ns, alpha=alphas, episodes=10, seeds=runs)

    ax = tdlab.plot_sensitivity(study, figure, parameter="alpha")
    ax.set(xlim=(0, 1), ylim=(0.25, 0.55), ylabel="RMS error over the first 10 episodes")
    return study.summary
