"""Figure 5.2: blackjack's optimal policy, exactly and by Monte Carlo ES."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure) -> pd.DataFrame:
    best = tdlab.solve("blackjack")
    method = tdlab.MonteCarlo(exploring_starts=True, alpha=tdlab.Visits(1), epsilon=0)
    run = tdlab.train("blackjack", method, episodes=5_000_000)

    figure.set_size_inches(15, 8.4)
    figure.set_layout_engine("none")  # Matplotlib 3.10 cannot lay out axes of three dimensions
    cells = figure.add_gridspec(
        2,
        3,
        left=0.04,
        right=0.96,
        top=0.95,
        bottom=0.1,
        hspace=0.25,
        wspace=0.1,
        width_ratios=[3, 2, 2],
    )
    for row, result in enumerate([best, run]):
        tdlab.plot_policy(result, figure.add_subplot(cells[row, 0]))
        for ace in 0, 1:
            ax = figure.add_subplot(cells[row, 1 + ace], projection="3d")
            tdlab.plot_surface(result, ax, at={"usable_ace": ace})
            ax.tick_params(labelsize="x-small")
            ax.set_title(("No usable ace", "Usable ace")[ace], fontsize="medium")

    learned = run.table()
    return best.table().assign(learned_action=learned["action"], learned_value=learned["value"])
