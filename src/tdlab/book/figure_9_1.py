"""Figure 9.1: gradient Monte Carlo with state aggregation on the 1000-state random walk."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure) -> pd.DataFrame:
    walk = tdlab.load("jumping-walk")
    groups = tdlab.Sparse(lambda state: ((state - 1) // 100,), size=10)
    run = tdlab.train(walk, tdlab.MonteCarlo(alpha=2e-5, features=groups), episodes=100_000)
    assert run.visits is not None

    exact, share = tdlab.evaluate(walk).values, run.visits[:, 0] / run.steps
    columns = {"true value": exact, "gradient Monte Carlo": run.values, "share of visits": share}
    table = pd.DataFrame(columns).rename_axis("state").loc[1:1000]

    values, visits = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    table[["true value", "gradient Monte Carlo"]].plot(ax=values, ylabel="value")
    values.legend(frameon=False)
    table["share of visits"].plot.area(ax=visits, color="grey", ylabel="distribution μ")
    return table.reset_index()
