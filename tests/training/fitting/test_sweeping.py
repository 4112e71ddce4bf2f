"""Chains too large to be eliminated at once, against a dense solution."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tdlab.problems.log_files import read_log
from tdlab.training.fitting.counts import Counts
from tdlab.training.fitting.estimation import Start, estimate
from tdlab.training.fitting.following import Following
from tdlab.training.fitting.returns import Returns

STATES = 700


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("steps", [range(-700, 700), [-1, 1], [0, 1], [-1]], ids=str)
def test_values_visits_and_the_estimate(steps, gamma):
    random = np.random.default_rng(0)
    state = np.arange(STATES).repeat(40)
    after, reward = state + random.choice(steps, len(state)), random.normal(1, size=len(state))
    done = (after < 0) | (after >= STATES)
    rows = pd.DataFrame({"s": state, "r": reward, "sp": after % STATES, "done": done})
    moves = np.zeros((STATES, STATES))
    np.add.at(moves, (state[~done], after[~done]), 1 / 40)
    inverse = np.linalg.inv(np.eye(STATES) - gamma * moves)
    values = inverse @ reward.reshape(STATES, 40).mean(axis=1)

    counts = Counts.of(read := read_log(rows), gamma, Returns.of(read, gamma))
    exact = Following.of(counts, counts.frequencies, tolerance=1e-8)
    assert exact.values[:-1] == approx(values, rel=1e-6)
    found = estimate(Following.of(counts, counts.frequencies), Start(np.eye(STATES)[350], np.inf))
    assert found.mean == approx(values[350], rel=1e-6)
    assert np.abs(found.use - inverse[350]).sum() <= 1e-3 * inverse.sum(axis=1).max()
