"""Example 6.5: Sarsa on the windy gridworld."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 1000) -> pd.DataFrame:
    sarsa, best = tdlab.Sarsa(alpha=0.5, epsilon=0.1), tdlab.solve("windy")
    study = tdlab.compare("windy", sarsa, steps=8000, measure="episodes", seeds=runs)

    # The book's one run has found the best path by then. How many runs have?
    greedy = tdlab.compare("windy", sarsa, steps=8000, measure="value", points=1, seeds=runs)
    optimal = np.isclose(greedy.scores, best.start_value).mean()
    looping = np.isinf(greedy.scores).mean()

    figure.set_size_inches(12.5, 4.8)
    progress, grid = figure.subplots(1, 2)
    tdlab.plot_curves(study, progress)
    verdict = f"is optimal in {optimal:.0%} of runs\nand loops in {looping:.0%}."
    progress.text(400, 125, f"At the end, the greedy path\n{verdict}", backgroundcolor="white")
    tdlab.plot_policy(best, grid)

    completed = study.curves[["step", "mean", "low", "high"]].assign(quantity="episodes completed")
    shares = {"quantity": ["greedy path optimal", "greedy path loops"], "mean": [optimal, looping]}
    return pd.concat([completed, pd.DataFrame(shares).assign(step=8000)])
