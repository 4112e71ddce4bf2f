"""The statistics, by simulation where the answers are known."""

import numpy as np
import pytest
from registered import model

import tdlab
from tdlab.base.intervals import mean_and_bounds
from tdlab.studies import verdicts
from tdlab.studies.settings import expand

THIRTY = expand([tdlab.Sarsa()], {"n": range(1, 31)})


@pytest.mark.slow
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


@pytest.mark.parametrize(
    "truth", [np.zeros(30), -np.arange(30) / 10, np.eye(30)[0] * 0.7], ids=["equal", "slope", "one"]
)
def test_the_winners_score_is_free_of_selection_bias(truth):
    trials = np.random.default_rng(0).normal(size=(600, 30, 20)) + truth[:, None]
    winners = [verdicts.winner(THIRTY, trial, 1, "") for trial in trials]
    rows = [THIRTY.index(winner.setting) for winner in winners]
    assert rows == trials.mean(axis=2).argmax(axis=1).tolist()
    mean, low, high = np.transpose([[*vars(winner.score).values()] for winner in winners])
    assert np.mean(trials.mean(axis=2).max(axis=1) - truth[rows]) > 0.1  # the bias of the best mean
    assert -0.2 < np.mean(mean - truth[rows]) < 0.03
    assert np.mean((low <= truth[rows]) & (truth[rows] <= high)) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("seeds", [4, 10, 30])
@pytest.mark.parametrize("noise", ["normal", "lognormal", "standard_cauchy"])
def test_equal_settings_are_seldom_told_apart(seeds, noise):
    pairs = getattr(np.random.default_rng(1), noise)(size=(500, 2, seeds))
    assert np.mean([not verdicts.winner(THIRTY[:2], it, -1, "").rivals for it in pairs]) < 0.08


@pytest.mark.parametrize(
    "errors",
    [[1, 10, 1e3, 1e6], [0.17] * 9 + [9e6], [0.2, 0.21, 0.22, 0.2, 0.23, 0.21, 0.2, 0.22, 0.2, 20]],
    ids=str,
)
def test_runs_that_blow_up_do_not_hide_a_clear_lead(errors):
    scores = np.array([np.linspace(0.16, 0.18, len(errors)), errors])
    assert mean_and_bounds(scores[1] - scores[0])[1] < 0  # Student's interval alone cannot tell
    winner = verdicts.winner(THIRTY[:2], scores, -1, "")
    assert not winner.rivals and 0 < winner.margin.low < winner.margin.mean


def test_errors_that_blew_up_are_told_apart():
    grid = {"lam": [0.9, 1], "alpha": [0.1, 0.5, 1]}
    study = tdlab.compare("walk19", "td-lambda", episodes=200, seeds=10, **grid)
    means = study.summary.set_index("setting")["mean"]
    assert means.max() > 1e5 and all(means[rival.label] < 1 for rival in study.winner.rivals)
    worst = study.difference(int(means.argmax()), study.ranking[0])
    assert worst.low > 0 and worst.low == study.differences["low"][means.argmax()]


def test_the_best_is_the_first_row():
    alphas = np.linspace(0.4, 0.6, 5)
    study = tdlab.compare("cliff", "sarsa", alpha=alphas, epsilon=0.1, episodes=200, seeds=10)
    first, second = study.summary.sort_values("mean", ascending=False).index[:2]
    winner = study.winner
    assert (winner.setting, winner.runner_up) == (study.settings[first], study.settings[second])
    assert winner.margin == study.difference(first, second)
    assert winner.score.mean <= study.summary["mean"][first]
    edges = [note for note in study.notes if "edge" in note]
    assert len(edges) == (first in (0, 4)) and all(f"{alphas[first]:g}," in it for it in edges)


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
