"""Draws the manual's pictures, but for the book's figures: `tdlab figure all` makes those.

Run it from the repository's root. The pages need playwright, and chromium on PATH.
"""

import shutil
from pathlib import Path

from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import tdlab

IMAGES = Path(__file__).parent / "images"
CLIP = {"x": 0, "y": 0, "width": 1280, "height": 1020}
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def save(figure: Figure, name: str) -> None:
    figure.savefig(IMAGES / name, dpi=100, bbox_inches="tight")


def overview() -> Figure:
    """Two methods learn the cliff, and each is checked against the exact answer."""
    figure = Figure(figsize=(12.5, 5), layout="constrained")
    layout = [["curves", "sarsa"], ["curves", "q-learning"]]
    panels = figure.subplot_mosaic(layout, width_ratios=[2, 3])
    methods = [method(alpha=0.5, epsilon=0.1) for method in (tdlab.Sarsa, tdlab.QLearning)]
    curves = tdlab.plot_curves(
        tdlab.compare("cliff", methods, episodes=500, seeds=200), panels["curves"]
    )
    for method in methods:
        run = tdlab.train("cliff", method, episodes=500)
        score = (
            f"its policy is worth exactly {run.policy_value:g}, of a possible {run.optimal_value:g}"
        )
        ax = tdlab.plot_policy(run, panels[method.name])
        ax.set_title(f"{method.name}: {score}".replace(" -", " −"), loc="left", fontsize="medium")
    curves.axhline(run.optimal_value, color="black", linestyle="--", linewidth=1, label="optimum")
    curves.set(ylim=(-100, 0), xlabel="episode", ylabel="return per episode, while exploring")
    curves.set_title("cliff: 200 seeds, 95% intervals", loc="left", fontsize="medium")
    curves.legend(loc="lower right", frameon=False)
    return figure


def plots() -> None:
    save(overview(), "overview.png")
    windy = tdlab.train("windy", tdlab.QLearning(alpha=0.5, epsilon=0.1), steps=8000)
    machine = tdlab.train("examples/maintenance.csv", tdlab.QLearning(), gamma=0.95, steps=2000)
    save(windy.plot(Figure()).figure, "plot-windy.png")
    save(machine.plot(Figure()).figure, "plot-maintenance.png")
    save(tdlab.plot_surface(tdlab.solve("blackjack"), Figure()).figure, "plot-surface.png")


def pages() -> None:
    sarsas = [tdlab.Sarsa(n=n, alpha=0.5, epsilon=0.1) for n in (1, 10)]
    tree = tdlab.explain("windy", tdlab.TreeBackup(n=3), steps=200)
    with_ties = "timelines[0].updates.find((it, at) => at > 40 && it.estimates.length > 3)"
    shots = {
        "explain.png": (tdlab.explain("dyna-maze", sarsas, seed=24), "go(changing[0])"),
        "explain-tree.png": (tree, f"go({with_ties}.moment)"),
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for name, (explanation, move) in shots.items():
            tab = browser.new_page(viewport={"width": 1280, "height": 600})
            tab.set_content(explanation.html())
            tab.evaluate(move)
            tab.screenshot(path=IMAGES / name, full_page=True, clip=CLIP)


if __name__ == "__main__":
    plots()
    pages()
