"""Figure 8.5: Dyna-Q and Dyna-Q+ on the shortcut maze."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 50) -> pd.DataFrame:
    before, after = (tdlab.load("shortcut-maze", changed=it) for it in (False, True))
    steps = np.arange(0, 6000 + 1, 50)

    def rewards(method: tdlab.Method, seed: int) -> np.ndarray:
        run = tdlab.train(before, method, steps=3000, seed=seed)
        run = tdlab.train(after, resume=run, problem_changed=True, steps=6000)
        return np.searchsorted(run.episodes["step"], steps, "right")  # each episode pays 1

    totals = pd.DataFrame(index=pd.Index(steps, name="step"))
    for name, kappa in ("Dyna-Q+", 1e-3), ("Dyna-Q", 0):
        dyna = tdlab.DynaQ(alpha=1, epsilon=0.1, planning=50, kappa=kappa)
        totals[name] = np.mean([rewards(dyna, seed) for seed in range(runs)], axis=0)

    figure.set_size_inches(11, 5.6)
    axes = figure.subplot_mosaic([["totals", "before"], ["totals", "after"]], width_ratios=[3, 2])
    totals.plot(ax=axes["totals"], ylabel=f"cumulative reward (mean of {runs:,} runs)")
    axes["totals"].axvline(3000, color="grey", linestyle=":", label="a shortcut opens")
    axes["totals"].legend(frameon=False)
    for name, maze in ("before", before), ("after", after):
        tdlab.plot_policy(tdlab.solve(maze), axes[name])
        axes[name].set_title(f"Optimal policy {name} the change", loc="left", fontsize="medium")
    return totals.reset_index()
