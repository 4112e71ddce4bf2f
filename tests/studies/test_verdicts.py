"""The statistics, by simulation on a problem whose answers are known."""

import numpy as np
import pytest
from registered import model

import tdlab
from tdlab.base.intervals import mean_and_bounds
from tdlab.studies import verdicts
from tdlab.studies.settings import expand


def test_intervals_cover_the_exact_return_95_times_in_100():
    lake = tdlab.load("FrozenLake-v1", reward_schedule=(1, -1, -0.1))
    best = tdlab.solve(lake).policy
    study = tdlab.compare(
        lake, tdlab.TD(), policy=["uniform", best], measure="return", episodes=5, seeds=40_000
    )
    exact = [tdlab.evaluate(lake, it, gamma=1, horizon=100).start_value for it in (None, best)]
    studies = study.scores.reshape(2, 2000, 20)
    for scores, truth in (studies[0], exact[0]), (studies[1] - studies[0], exact[1] - exact[0]):
        _, low, high = mean_and_bounds(scores)
        assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.95, abs=0.02)
    assert study.difference(1, 0).mean == pytest.approx(exact[1] - exact[0], abs=0.05)
    assert study.differences["difference"].max() == 0


def test_the_winners_score_is_free_of_selection_bias():
    rng, settings = np.random.default_rng(0), expand([tdlab.Sarsa()], {"n": range(1, 31)})
    trials = rng.normal(size=(600, 30, 20))
    scores = [verdicts.winner(settings, trial, True, "").score for trial in trials]
    assert trials.mean(axis=2).max(axis=1).mean() > 0.4  # what the best mean would have claimed
    assert np.mean([score.mean for score in scores]) == pytest.approx(0, abs=0.05)
    assert np.mean([score.low <= 0 <= score.high for score in scores]) == pytest.approx(
        0.95, abs=0.03
    )


ARMS = model([(0, 0, 1, 0.5, 0, True), (0, 0, 1, 0.5, 2, True), (0, 1, 1, 1, 0, True)])


@pytest.mark.parametrize(
    ("epsilons", "edge", "close"),
    [
        ([0.3, 0.6, 0.9], True, False),
        ([0.2, 0.2000001, 1], None, True),
        ([0.0001, 0.1, 1], False, False),
    ],
)
def test_edges_and_close_leaders_are_said(epsilons, edge, close):
    method = tdlab.QLearning(alpha=0.1, initial=[[0, 0.5], [0, 0]])
    notes = " ".join(tdlab.compare(ARMS, method, epsilon=epsilons, episodes=1000, seeds=40).notes)
    assert edge is None or ("edge of the grid" in notes) == edge
    assert ("cannot be told apart" in notes) == close
