"""Figure 11.6: emphatic TD, in expectation, on Baird's counterexample.

As the book says, a sampled run is too noisy to show this: the emphasis has no finite variance.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure) -> pd.DataFrame:
    baird, alpha = tdlab.load("baird"), 0.03
    assert isinstance(baird, tdlab.Model)
    X, w = baird.method_settings["features"], baird.method_settings["initial"]

    emphasis, sweeps = np.zeros(7), [w]  # each state's probability, times its expected M
    for _ in range(1000):  # the target passes all earlier emphasis on to the last state
        emphasis = 1 / 7 + baird.gamma * emphasis.sum() * np.eye(7)[-1]
        w = w + alpha * X.T @ (emphasis * (baird.gamma * X[-1] @ w - X @ w))
        sweeps.append(w)

    table = pd.DataFrame(sweeps, columns=[f"w{k}" for k in range(1, 9)]).rename_axis("sweep")
    ax = table.plot(ax=figure.subplots(), linewidth=1)
    table["root VE"] = np.sqrt(np.mean((np.array(sweeps) @ X.T) ** 2, axis=1))  # true values are 0
    table["root VE"].plot(ax=ax, color="black")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_title("Expected emphatic TD", loc="left", fontsize="medium")
    return table.reset_index()
