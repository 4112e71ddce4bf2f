"""Figure 4.2: policy iteration on Jack's car rental."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def draw(figure: Figure) -> pd.DataFrame:
    rental = tdlab.load("car-rental")
    best = tdlab.solve(rental, method="policy-iteration", policy=lambda cars: 0, history=True)
    numbers = best.table()

    figure.set_size_inches(13, 8.4)
    figure.suptitle("Cars moved overnight from the first site to the second, by the cars at each")
    *panels, last = figure.subplots(2, 3).flat
    for k, (ax, iterate) in enumerate(zip(panels, best.history, strict=True)):
        tdlab.plot_policy(best, ax, policy=iterate.policy).set_title(f"policy {k}", loc="left")
        numbers[f"policy_{k}"] = [iterate.policy(cars) for cars in best.model.states]
    tdlab.plot_values(best, last).set_title("optimal values", loc="left")
    return numbers
