"""Figure 5.2: blackjack's optimal policy, exactly and by Monte Carlo ES."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure) -> pd.DataFrame:
    best = tdlab.solve("blackjack")
    method = tdlab.MonteCarlo(exploring_starts=True, alpha=tdlab.Visits(1), epsilon=0)
    run = tdlab.train("blackjack", method, episodes=5_000_000)

    figure.set_size_inches(13.5, 7.6)
    (exact_policy, policy), (exact_values, values) = figure.subplots(2, 2)
    tdlab.plot_policy(best, exact_policy)
    tdlab.plot_values(best, exact_values)
    tdlab.plot_policy(run, policy)
    tdlab.plot_values(run, values)

    learned = run.table()
    return best.table().assign(learned_action=learned["action"], learned_value=learned["value"])
