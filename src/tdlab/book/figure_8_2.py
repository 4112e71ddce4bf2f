"""Figure 8.2: Dyna-Q on the maze, by the number of planning steps."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 500) -> pd.DataFrame:
    dyna = tdlab.DynaQ(alpha=0.1, epsilon=0.1)
    study = tdlab.compare(
        "dyna-maze", dyna, planning=[0, 5, 50], episodes=50, measure="length", seeds=runs
    )

    figure.set_size_inches(12.5, 4.6)
    curves, maze = figure.subplots(1, 2)
    tdlab.plot_curves(study, curves).set(ylim=(0, 1000), ylabel="steps per episode")
    curves.legend(frameon=False)
    tdlab.plot_policy(tdlab.solve("dyna-maze"), maze)
    return study.curves
