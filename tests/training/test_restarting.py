"""`restarts=True`, for any method."""

import gymnasium
import pytest
from pytest import approx
from registered import model

import tdlab

# Acting at random, one episode in 2^20 would reach the end.
CORRIDOR = model(
    [(s, "quit", 20, 1, 0.1, True) for s in range(20)]
    + [(s, "on", s + 1, 1, s == 19, s == 19) for s in range(20)],
)


@pytest.mark.parametrize("method", [tdlab.QLearning, tdlab.TreeBackup, tdlab.QLambda])
def test_restarts_reach_what_random_actions_do_not(method):
    def run(restarts):
        chosen = method(alpha=1, epsilon=1, restarts=restarts)
        return tdlab.train(CORRIDOR, chosen, steps=3000, compiled=False)

    assert run(True).policy_value == approx(0.99**19) and run(False).policy_value < 0.11


def test_only_episodes_from_the_true_start_are_counted():
    run = tdlab.train("cliff", episodes=12, compiled=False)
    assert run.episode_count == len(run.episodes) == 12 and run.episodes["length"].min() >= 13
    assert run.visits.sum() == run.steps > 1.5 * run.episodes["length"].sum()


def test_under_the_average_an_ending_leads_to_the_true_start():
    rows = [(0, 0, 2, 1, 1, True), (0, 1, 1, 1, 0, False), (1, 0, 2, 1, 3, True)]
    for method in None, tdlab.QLearning(alpha=0.3, average_step=0.3, restarts=True):
        run = tdlab.train(model(rows), method, average=True, steps=1500, compiled=False)
        assert (run.start_value, run.policy_value) == approx([1.5, 1.5], abs=1e-3)


def test_restarts_are_refused_where_a_run_cannot_go_back():
    method, spaces = tdlab.Sarsa(restarts=True), [gymnasium.spaces.Discrete(2)] * 2
    with pytest.raises(tdlab.Error, match="Leave restarts out"):
        tdlab.Agent(method, *spaces)
    with pytest.raises(tdlab.Error, match="Leave restarts out"):
        tdlab.train("MountainCar-v0", method, steps=1)
    with pytest.raises(tdlab.Error, match="not both"):
        tdlab.train("cliff", tdlab.MonteCarlo(exploring_starts=True, restarts=True), steps=1)
