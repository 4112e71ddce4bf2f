"""A run that gets worse, or whose network runs away, says so."""

import numpy as np

import tdlab
from tdlab.training.collapse import best_before_a_fall


def test_only_a_large_and_certain_fall_is_a_collapse():
    noise, rising = np.random.default_rng(0).normal(size=1000), np.linspace(0, 100, 1000)
    assert best_before_a_fall(noise) is None
    assert best_before_a_fall(rising + noise) is None
    assert best_before_a_fall(100 - rising / 10 + noise) is None
    assert best_before_a_fall(np.repeat([1.0, 8, 8, 4, 2], 200)) == (8, 2, 0.3)


def test_a_collapse_is_told_in_the_users_units():
    problem = tdlab.Simulator(
        lambda rng: 0.0, lambda x, action, rng: (x, 1.0 + 9 * action, True),
        actions=2, low=0, high=1, costs=True,
    )  # fmt: skip
    method = tdlab.Sarsa(tiles=tdlab.Tiles(1, 1), epsilon=tdlab.Linear(0, 1))
    (note,) = tdlab.train(problem, method, episodes=1000, compiled=False).notes
    assert note.startswith("Learning collapsed: the mean cost per episode was 1.")


def test_a_network_that_runs_away_is_noticed():
    def notes(alpha):
        method = tdlab.QLearning(network=tdlab.Network(16), alpha=alpha, centring=True)
        return str(tdlab.train("cliff", method, gamma=0.5, steps=300, compiled=False).notes)

    assert "has diverged" in notes(2) and "has diverged" not in notes(0.001)
