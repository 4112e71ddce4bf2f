"""Figure 9.2: bootstrapping with state aggregation on the 1000-state random walk."""

import pandas as pd
from matplotlib.figure import Figure

import tdlab


def groups_of(size: int) -> tdlab.Sparse:
    return tdlab.Sparse(lambda state: ((state - 1) // size,), size=1000 // size)


def draw(figure: Figure, runs: int = 200) -> pd.DataFrame:
    walk = tdlab.load("jumping-walk")
    figure.set_size_inches(12.5, 4.6)
    limits, errors = figure.subplots(1, 2)

    values = pd.DataFrame({"true value": tdlab.evaluate(walk).values}).rename_axis("state")
    for name, method in [
        ("TD(0)", tdlab.TD(alpha=2e-4, features=groups_of(100))),
        ("LSTD", tdlab.LSTD(features=groups_of(100))),  # which solves for TD's fixed point
    ]:
        values[name] = tdlab.train(walk, method, episodes=100_000).values
    values = values.loc[1:1000]
    values.plot(ax=limits, ylabel="value", style=["-", "-", ":"]).legend(frameon=False)

    td, ns = tdlab.TD(features=groups_of(50)), [2**k for k in range(10)]
    alphas = [k / 100 for k in (1, 2, 3, 5, 7, *range(10, 101, 10))]
    study = tdlab.compare(walk, td, n=ns, alpha=alphas, episodes=10, seeds=runs)
    tdlab.plot_sensitivity(study, errors, parameter="alpha")
    errors.set(xlim=(0, 1), ylim=(0.25, 0.55), ylabel="RMS error over the first 10 episodes")
    return pd.concat([values.reset_index(), study.summary])
