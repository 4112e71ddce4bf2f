"""Figure 4.1: iterative policy evaluation on the 4x4 gridworld."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure) -> pd.DataFrame:
    figure.set_size_inches(9, 6.4)
    figure.suptitle("The random policy's values, with the actions that are greedy on them")
    panels, tables = figure.subplots(2, 3).flat, []

    results = {f"k = {k}": tdlab.evaluate("gridworld", "uniform", sweeps=k) for k in (1, 2, 3, 10)}
    results["k = ∞"] = tdlab.evaluate("gridworld", "uniform")
    results["optimal"] = tdlab.solve("gridworld")  # for comparison

    for ax, (stage, result) in zip(panels, results.items(), strict=True):
        q = np.asarray(result.q)
        greedy = np.isclose(q, q.max(axis=1, keepdims=True))
        tdlab.plot_policy(result, ax, policy=greedy / greedy.sum(axis=1, keepdims=True))
        ax.set_title(stage, loc="left")
        ax.set(xticks=[], yticks=[])
        tables.append(result.table().drop(columns="action").assign(stage=stage))
    return pd.concat(tables)
