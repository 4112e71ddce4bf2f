"""Figure 11.5: TDC on Baird's counterexample."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure) -> pd.DataFrame:
    baird, alpha, beta = tdlab.load("baird"), 0.005, 0.05
    assert isinstance(baird, tdlab.Model)
    X, w = baird.method_settings["features"], baird.method_settings["initial"]
    X2 = baird.gamma * X[-1]  # γx': the target always leads to the last state

    def measured(w: np.ndarray) -> dict[str, float]:
        """The true values are 0, and the features span all values, so projecting does nothing."""
        errors = {"root VE": X @ w, "root PBE": X2 @ w - X @ w}
        roots = {name: np.sqrt(np.mean(error**2)) for name, error in errors.items()}
        return {f"w{k}": weight for k, weight in enumerate(w, 1)} | roots

    # tdlab's step sizes are the book's times the largest x·x.
    tdc = tdlab.GradientTD(alpha=5 * alpha, beta=5 * beta)
    run = tdlab.train(
        baird,
        tdc,
        steps=1000,
        callback=lambda it: measured(np.asarray(it.weights)),
        checkpoints=200,
    )

    v, sweeps = np.zeros(8), [measured(w)]
    for _ in range(1000):  # the expected update, with every state equally likely
        delta = X2 @ w - X @ w
        w = w + alpha * (X.T @ delta / 7 - X2 * np.mean(X @ v))
        v = v + beta * X.T @ (delta - X @ v) / 7
        sweeps.append(measured(w))

    sampled = run.measures.drop(columns="episode").set_index("step")
    panels = {"TDC": sampled, "Expected TDC": pd.DataFrame(sweeps).rename_axis("sweep")}
    figure.set_size_inches(11, 4.6)
    for ax, (title, table) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        table.iloc[:, :8].plot(ax=ax, linewidth=1, legend=False)
        table.iloc[:, 8:].plot(ax=ax, color="black", style=["-", "--"], legend=False)
        ax.set_title(title, loc="left", fontsize="medium")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return pd.concat(panels, names=["panel", "step"]).reset_index()
