"""Figure 4.3: value iteration on the gambler's problem."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure) -> pd.DataFrame:
    gambler, capitals = tdlab.load("gambler", p=0.4), range(1, 100)
    best = tdlab.solve(gambler, tolerance=1e-12)
    swept = tdlab.solve(gambler, method="value-iteration", in_place=True, history=True)
    numbers = pd.DataFrame({"capital": capitals, "value": best.values[capitals]})

    figure.set_size_inches(11, 4.2)
    values, policy = figure.subplots(1, 2)
    tdlab.plot_values(best, values).lines[0].set(color="#222222", label="final", zorder=3)
    for k, colour in (1, "#0072B2"), (2, "#E69F00"), (3, "#009E73"):
        numbers[f"sweep_{k}"] = swept.history[k - 1].values[capitals]
        values.plot(capitals, numbers[f"sweep_{k}"], color=colour, label=f"sweep {k}")
    values.set(xlabel="capital", ylabel="chance of reaching 100")
    values.legend(frameon=False)

    # Most states have several optimal stakes, so the book's policy is one of a great many.
    stakes = {capital: best.optimal_actions(capital) for capital in capitals}
    every = {capital: dict.fromkeys(tied, 1 / len(tied)) for capital, tied in stakes.items()}
    tdlab.plot_policy(best, policy, policy=every).set(xlabel="capital", ylabel="stake")
    policy.set_title("every optimal stake", loc="left", fontsize="medium")
    return numbers.assign(optimal_stakes=[" ".join(map(str, tied)) for tied in stakes.values()])
