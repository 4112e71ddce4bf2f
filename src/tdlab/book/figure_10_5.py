"""Figure 10.5: differential Sarsa on the access-control queue."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure) -> pd.DataFrame:
    queue = tdlab.load("access-control")
    # average_step is the book's β / α.
    sarsa = tdlab.Sarsa(alpha=0.01, average_step=1, epsilon=0.1)
    run, best = tdlab.train(queue, sarsa, steps=2_000_000), tdlab.solve(queue)
    states = list(run.pairs.states)
    table = pd.DataFrame(states, columns=["free", "priority"]).assign(
        value=run.values,
        action=[run.policy(state) for state in states],
        optimal_action=[best.policy(state) for state in states],
        estimated_gain=run.start_value,
        gain=run.policy_value,
        optimal_gain=best.start_value,
    )

    figure.set_size_inches(7.5, 6.5)
    above, below = figure.subplots(2, 1, sharex=True, height_ratios=[1, 2])
    for row, (priority, rows) in enumerate(table.sort_values("free").groupby("priority")):
        (line,) = below.plot(rows["free"], rows["value"], label=f"priority {priority}")
        learned = rows.loc[rows["action"] == "accept", "free"]
        optimal = rows.loc[rows["optimal_action"] == "accept", "free"]
        above.scatter(learned, [row] * len(learned), s=200, marker="s", color=line.get_color())
        above.scatter(optimal, [row] * len(optimal), s=15, color="black")
    above.set_yticks(range(4), sorted(set(table["priority"])))
    above.set(ylim=(-0.6, 3.6), ylabel="priority")
    above.set_title("Squares: the learned policy accepts. Dots: the optimal one does.")
    below.set(xlabel="free servers", ylabel="differential value of the best action")
    below.set_title(f"Its exact gain is {run.policy_value:.3f}, of {best.start_value:.3f}")
    below.legend()
    return table.sort_values(["priority", "free"], ignore_index=True)
