"""Figure 6.5: maximization bias, and how Double Q-learning avoids it."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tdlab

A, B = 0, 1
LEFT, RIGHT = 0, 1


def reset(rng: np.random.Generator) -> int:
    return A


def step(state: int, action: int, rng: np.random.Generator) -> tuple[int, float, bool]:
    if state == B:
        return B, rng.normal(-0.1, 1.0), True
    return B, 0.0, action == RIGHT


def draw(figure: Figure, runs: int = 10_000) -> pd.DataFrame:
    # The book does not say how many actions B has.
    problem = tdlab.Simulator(reset, step, states=2, actions=[2, 10], gamma=1, name="two states")
    methods = [rule(alpha=0.1, epsilon=0.1) for rule in (tdlab.QLearning, tdlab.DoubleQLearning)]
    # An episode takes two steps if it goes left, and one if it goes right.
    study = tdlab.compare(problem, methods, episodes=300, measure="length", seeds=runs)

    ax = tdlab.plot_curves(study, figure)
    ax.axhline(1.05, color="grey", linestyle="--", linewidth=1)
    ax.set_yticks([1, 1.05, 1.25, 1.5, 1.75, 2], ["0", "optimal: 5", "25", "50", "75", "100"])
    ax.set(ylim=(1, 2), ylabel="% of episodes that go left from A")

    percent_left = 100 * (study.curves[["mean", "low", "high"]] - 1)
    return study.curves[["method", "episode"]].join(percent_left)
