"""Baird's counterexample, the book's Figure 11.1."""

from typing import Any

import numpy as np

from tdlab.base.arrays import frozen
from tdlab.mdp.model import Model


def baird() -> Model:
    """States 1 to 6 are the upper ones, and 7 the lower. No step pays, so every value is 0."""

    def outcomes(state: int) -> dict[str, list[Any]]:
        dashed = [(1 / 6, upper, 0, False) for upper in range(1, 7)]
        return {"dashed": dashed, "solid": [(1, 7, 0, False)]}

    features = np.column_stack([np.diag([2.0] * 6 + [1]), [1] * 6 + [2]])
    settings = {
        "method": "gradient-td",
        "features": frozen(features),
        "initial": frozen(np.array([1.0, 1, 1, 1, 1, 1, 10, 1])),
        "policy": frozen(np.tile([6 / 7, 1 / 7], (7, 1))),
        "target": frozen(np.tile([0.0, 1.0], (7, 1))),
    }
    return Model.from_function(outcomes, list(range(1, 8)), gamma=0.99, method_settings=settings)
