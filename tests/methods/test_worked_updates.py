"""Updates small enough to work by hand, each a fault that other libraries have had."""

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from pseudocode import Episode
from recordings import replay

import tdlab


def agent(method, states=3, actions=1, gamma=1.0):
    return tdlab.Agent(method, Discrete(states), Discrete(actions), gamma=gamma, compiled=False)


def test_the_last_step_does_not_bootstrap_even_from_a_live_observation():
    learner = agent(tdlab.QLearning(alpha=0.5, initial=4))
    learner.begin(0)
    assert learner.step(1, 0, True, False) is None
    assert learner.q[0, 0] == 2.5


@pytest.mark.parametrize("method", [tdlab.TD, tdlab.Sarsa, tdlab.QLearning, tdlab.TDLambda])
@pytest.mark.parametrize(("terminated", "truncated", "value"), [(0, 1, 10), (1, 0, 1), (1, 1, 1)])
def test_a_cut_bootstraps_and_an_ending_does_not(method, terminated, truncated, value):
    learner = agent(method(alpha=1, initial=[0, 10, 0]), gamma=0.9)
    learner.begin(0)
    learner.step(1, 1, terminated, truncated)
    assert learner.values[0] == pytest.approx(value)


@pytest.mark.parametrize("trace", ["accumulating", "replacing", "true-online"])
@pytest.mark.parametrize("cut", [False, True])
def test_traces_do_not_outlive_an_episode(trace, cut):
    learner = agent(tdlab.TDLambda(alpha=0.5, lam=1, trace=trace))
    learner.begin(0)
    learner.step(0, 2, not cut, cut)
    learner.begin(1)
    learner.step(1, 2, True, False)
    assert learner.values.tolist() == [0, 0.5, 0]


@pytest.mark.parametrize(("visits", "v", "q"), [("first", 3, [3, 1]), ("every", 2, [2.5, 1])])
def test_first_visits_are_of_pairs(visits, v, q):
    episode = Episode([0, 0, 0, 1], [0, 0, 1, 0], [None, 1, 1, 1], [0.5] * 4, True)
    for learns, expected in ("v", v), ("q", q):
        method = tdlab.MonteCarlo(policy="uniform", visits=visits, learns=learns)
        assert replay(method, [episode], 1, (2, 2))[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sampling", "v", "q"), [("ordinary", [4, 2], [2, 1]), ("weighted", [1, 1], [1, 1])]
)
def test_an_action_values_weight_leaves_out_its_own_action(sampling, v, q):
    episode = Episode([0, 1, 2], [0, 0, 0], [None, 0, 1], [0.5] * 3, True)
    settings = {"target": [0, 0, 0], "sampling": sampling}
    assert replay(tdlab.MonteCarlo(**settings), [episode], 1, (3, 2))[:2] == pytest.approx(v)
    assert replay(tdlab.MonteCarlo(learns="q", **settings), [episode], 1, (3, 2))[
        :2, 0
    ] == pytest.approx(q)


def test_weighted_sampling_survives_a_ratio_of_two_to_the_1100():
    episode = Episode([0] * 1100 + [1], [0] * 1101, [None] + [0] * 1099 + [1], [0.5] * 1101, True)
    assert replay(tdlab.MonteCarlo(target=[0, 0]), [episode], 1, (2, 2))[0] == 1


def test_ordinary_sampling_refuses_a_ratio_that_overflows():
    learner = agent(
        tdlab.MonteCarlo(policy=[[1e-3, 1 - 1e-3]] * 3, target=[0] * 3, sampling="ordinary"),
        actions=2,
    )
    learner._learner.rule.policy.choose = lambda Q, S: 0  # the one episode in 10^3300
    learner.begin(0)
    for _ in range(1099):
        learner.step(0, 0, False, False)
    with np.errstate(all="ignore"), pytest.raises(tdlab.DivergenceError, match="overflow"):
        learner.step(1, 0, True, False)


@pytest.mark.parametrize("actions", [3, 12])
@pytest.mark.parametrize("method", [tdlab.ExpectedSarsa, tdlab.SarsaLambda])
def test_ties_share_the_greedy_probability_in_acting(method, actions):
    start = np.zeros((1, actions))
    start[0, :2] = 1
    learner = agent(method(epsilon=0.3, initial=start), states=1, actions=actions)
    shares = np.bincount([learner.begin(0) for _ in range(6000)]) / 6000
    assert shares == pytest.approx(0.3 / actions + 0.35 * start[0], abs=0.025)


def test_ties_share_the_greedy_probability_in_targets():
    method = tdlab.ExpectedSarsa(alpha=1, epsilon=0.3, initial=[[0, 0, 0], [1, 1, 0]])
    episode = Episode([0, 1], [0, 0], [None, 0], [1, 1], False)
    assert replay(method, [episode], 1, (2, 3))[0, 0] == pytest.approx(0.9)


def test_n_step_sarsa_changes_the_last_n_pairs():
    episode = Episode(list(range(16)), [0] * 16, [None] + [0] * 14 + [1], [1] * 16, True)
    for n in 1, 10:
        assert np.count_nonzero(replay(tdlab.Sarsa(n=n, alpha=0.5), [episode], 0.9, (16, 2))) == n


def test_prioritized_sweeping_takes_the_largest_change_first():
    def to_state_2(start, reaches):
        return Episode([start, 2], [0, 0], [None, 0], [1, 1], not reaches)

    # State 2 follows state 0 half of the time, and state 1 always. Then it turns out to pay 8.
    earlier = [to_state_2(0, True), to_state_2(0, False), to_state_2(1, True)]
    pays = Episode([2, 3], [0, 0], [None, 8], [1, 1], True)
    for planning, values in (1, [0, 0, 8]), (2, [0, 4, 8]), (3, [2, 4, 8]):
        q = replay(tdlab.PrioritizedSweeping(planning=planning), [*earlier, pays], 0.5, (4, 1))
        assert q[:3, 0].tolist() == values
