"""The window's running sums and the traces' cut-off, where they could lose accuracy."""

import numpy as np
import pseudocode as book
import pytest
from recordings import replay

import tdlab
from tdlab.parts.window import Window


@pytest.mark.parametrize("gamma", [0, 1e-3, 0.2, 0.5, 1])
def test_a_long_window_loses_no_accuracy_beside_a_huge_reward(gamma):
    rewards, window = np.random.default_rng(0).uniform(1, 2, 1500), Window(256, gamma)
    rewards[300] = 1e15
    for t, reward in enumerate(rewards, 1):
        window.store(0, 0, reward)
        for tau in window.due(t == len(rewards)):
            G, discount = window.rewards(tau)
            assert pytest.approx(rewards[tau:t] @ gamma ** np.arange(t - tau), rel=1e-13) == G
            assert discount == pytest.approx(gamma ** (t - tau), rel=1e-13, abs=1e-140)


@pytest.mark.parametrize("trace", ["accumulating", "replacing", "true-online"])
@pytest.mark.parametrize("lam", [0.3, 0.95])
def test_dropping_dead_traces_costs_less_than_a_millionth(trace, lam):
    rng, steps = np.random.default_rng(0), 2000
    S = (rng.integers(0, 3, steps + 1).cumsum() % 900).tolist()
    episode = book.Episode(
        S, [0] * (steps + 1), [None, *rng.normal(1, 1, steps)], [1] * (steps + 1), True
    )
    exact = np.zeros(900)
    book.traces(exact, episode, 0.2, 0.99, lam, trace)
    learned = replay(tdlab.TDLambda(lam=lam, alpha=0.2, trace=trace), [episode], 0.99, (900, 1))
    assert 0 < np.abs(learned - exact).max() < 1e-7 * np.abs(exact).max()


def test_live_traces_do_not_grow_with_the_states_visited():
    run = tdlab.train("walk2001", tdlab.TDLambda(lam=0.5, alpha=0.1), steps=20_000, compiled=False)
    assert 0 < run._driver.learner.rule.z.live < 35
