"""Notices estimates that are diverging, long before they overflow."""

from collections.abc import Iterator

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.training.driver import Driver
from tdlab.training.learned import Learned

_MARGIN = 2  # an approximation may overshoot the true values


def notes_on_growth(driver: Driver, values: Floats | None) -> Iterator[str]:
    """For off-policy learning with features or a network, where no step size need be safe."""
    setup, learner, method = driver.setup, driver.learner, driver.task.method
    if values is None or setup.target is None or setup.storage == "table" or setup.average:
        return
    horizon = min(1 / (1 - setup.gamma) if setup.gamma < 1 else np.inf, learner.steps())
    possible = learner.largest_reward * horizon
    if (largest := np.abs(values).max()) <= _MARGIN * possible:
        return
    first = Learned(method.rule(setup.for_one_rule()), setup, setup.space).values
    assert first is not None
    if largest > _MARGIN * (possible + (began := np.abs(first).max())):
        hint = learner.rule.divergence_hint or "For a fixed target policy, use gradient-td or lstd."
        yield (
            f"The estimates are diverging: the largest has grown from {began:.4g} to "
            f"{largest:.4g}, which the rewards cannot account for. {hint}"
        )
