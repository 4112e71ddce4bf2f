"""Figure 6.3: Sarsa, Expected Sarsa and Q-learning on the cliff, by step size."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure, runs: int = 500) -> pd.DataFrame:
    methods = [rule(epsilon=0.1) for rule in (tdlab.Sarsa, tdlab.ExpectedSarsa, tdlab.QLearning)]
    alphas = [k / 10 for k in range(1, 11)]
    interim = tdlab.compare("cliff", methods, alpha=alphas, episodes=100, seeds=runs)
    # Each long run is an average in itself, so a few are enough.
    few = max(runs // 100, 1)
    asymptotic = tdlab.compare("cliff", methods, alpha=alphas, episodes=100_000, seeds=few)

    figure.set_size_inches(12.5, 4.4)
    for ax, study in zip(figure.subplots(1, 2), (interim, asymptotic), strict=True):
        tdlab.plot_sensitivity(study, ax).set_ylim(-160, 0)
        ax.set_ylabel(f"mean return of {study.budget.length:,} episodes")
    return pd.concat([it.summary.assign(episodes=it.budget.length) for it in (interim, asymptotic)])
