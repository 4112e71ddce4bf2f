"""Figure 11.2: semi-gradient TD diverges on Baird's counterexample."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab

NAMES = [f"w{k}" for k in range(1, 9)]


def draw(figure: Figure) -> pd.DataFrame:
    baird, alpha = tdlab.load("baird"), 0.01
    assert isinstance(baird, tdlab.Model)
    X, w = baird.method_settings["features"], baird.method_settings["initial"]

    def weights(run: tdlab.Run) -> dict[str, float]:
        return dict(zip(NAMES, np.asarray(run.weights), strict=True))

    td = tdlab.TD(alpha=5 * alpha)  # tdlab's step sizes are the book's times the largest x·x
    sampled = tdlab.train(baird, td, steps=1000, callback=weights, checkpoints=200).measures

    sweeps = [w]
    for _ in range(1000):  # the expected update (11.9): the target always leads to the last state
        w = w + alpha * X.T @ (baird.gamma * X[-1] @ w - X @ w) / 7
        sweeps.append(w)

    panels = {
        "Semi-gradient off-policy TD": sampled.set_index("step")[NAMES],
        "Semi-gradient DP": pd.DataFrame(sweeps, columns=NAMES).rename_axis("sweep"),
    }
    figure.set_size_inches(11, 4.6)
    for ax, (title, table) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        table.plot(ax=ax, ylabel="weight").legend(frameon=False, ncols=2)
        ax.set_title(title, loc="left", fontsize="medium")
    return pd.concat(panels, names=["panel", "step"]).reset_index()
