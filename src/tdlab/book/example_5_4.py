"""Example 5.4: ordinary against weighted importance sampling in blackjack."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def stick_on_20(hand: tuple[int, int, int]) -> str:
    return "stick" if hand[0] >= 20 else "hit"


def draw(figure: Figure, runs: int = 1000) -> pd.DataFrame:
    game = tdlab.load("blackjack", start=(13, 2, 1))  # a soft 13 against the dealer's 2
    exact = tdlab.evaluate(game, stick_on_20).start_value
    method = tdlab.MonteCarlo(policy="uniform", target=stick_on_20)
    study = tdlab.compare(
        game,
        method,
        sampling=["ordinary", "weighted"],
        episodes=10_000,
        points=10_000,
        measure="start-error",
        seeds=runs,
    )
    curves = study.curves
    spread = curves["sd"].fillna(0) ** 2 * (runs - 1) / runs
    squared = curves["mean"] ** 2 + spread
    numbers = curves[["sampling", "episode"]].assign(mean_squared_error=squared)

    figure.set_size_inches(7.6, 4.4)
    ax = figure.add_subplot(xscale="log", yscale="log", xlabel="episode")
    for name, colour in ("ordinary", "#0072B2"), ("weighted", "#E69F00"):
        rows = numbers[numbers["sampling"] == name]
        ax.plot(rows["episode"], rows["mean_squared_error"], color=colour, label=name)
    ax.set_title(f"Estimates of {exact:.5f} ({runs:,} seeds)", loc="left", fontsize="medium")
    ax.set_ylabel("mean squared error")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return numbers.assign(exact_value=exact)
