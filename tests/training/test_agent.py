import copy
import pickle

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import tdlab


@pytest.fixture
def agent():
    return tdlab.Agent(tdlab.QLearning(alpha=0.5), Discrete(3), Discrete(3), gamma=1)


def test_a_step_needs_an_episode(agent):
    with pytest.raises(tdlab.Error, match="begin"):
        agent.step(0, 0, False, False)
    agent.begin(0)
    assert agent.step(0, 1, False, True) is None
    with pytest.raises(tdlab.Error, match="begin"):
        agent.step(0, 0, False, False)


@pytest.mark.parametrize(
    ("reward", "observation", "cause"),
    [
        (1, 3, "3 is not in"),
        (1, -1, "-1 is not in"),
        (1, 0.5, "0.5"),
        (np.nan, 1, "finite"),
        (None, 1, "reward"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_lost(agent, reward, observation, cause):
    action = agent.begin(0)
    with pytest.raises(tdlab.Error, match=cause):
        agent.step(reward, observation, False, False)
    agent.step(np.float32(4), np.int64(1), np.True_, False)
    assert agent.q[0, action] == agent.q.sum() == 2


def test_a_masked_action_is_never_taken_or_bootstrapped_from():
    agent = tdlab.Agent(tdlab.QLearning(alpha=1, epsilon=1), Discrete(2), Discrete(3), gamma=1)
    for _ in range(30):
        assert agent.begin(0, mask=[1, 0, 1]) != 1
        assert agent.step(-1, 1, False, False, mask=[0, 0, 1]) == 2
        agent.step(-5, 0, True, False, mask=[0, 0, 0])
    assert agent.q.tolist() == [[-6, -np.inf, -6], [-np.inf, -np.inf, -5]]
    with pytest.raises(tdlab.Error, match="has changed"):
        agent.begin(0, mask=[1, 1, 1])


def test_a_schedule_needs_a_length():
    method = tdlab.QLearning(epsilon=tdlab.Linear(1, 0))
    with pytest.raises(tdlab.Error, match="steps= or episodes="):
        tdlab.Agent(method, Discrete(2), Discrete(2))


def test_an_infinite_bound_asks_for_a_range():
    space = Box(np.float32([0, -np.inf]), np.float32([1, np.inf]))
    with pytest.raises(tdlab.Error, match=r"Dimension 1 .* Tiles\(low="):
        tdlab.Agent(tdlab.Sarsa(), space, Discrete(2))
    tiles = tdlab.Tiles(low=[None, -1], high=[None, 1])
    agent = tdlab.Agent(tdlab.Sarsa(alpha=0.25, tiles=tiles), space, Discrete(2), compiled=False)
    action = agent.begin([0.5, 7.0])
    agent.step(8, [0.1, 0.0], True, False)
    assert agent.policy.action_values([0.5, 1.0])[action] == pytest.approx(2)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]
)
def test_a_copy_goes_on_alone_from_the_same_moment(agent, duplicate):
    assert "0 steps" in repr(duplicate(agent))
    agent.begin(0)
    agent.step(1, 1, False, False)
    twin, before = duplicate(agent), agent.q
    actions = [twin.step(-k, k % 3, False, False) for k in range(20)]
    assert np.array_equal(agent.q, before)
    assert actions == [agent.step(-k, k % 3, False, False) for k in range(20)]
    assert np.array_equal(agent.q, twin.q)
    agent.step(0, 0, True, False)
    with pytest.raises(tdlab.Error, match="begin"):
        duplicate(agent).step(0, 0, False, False)


def test_a_given_policy_may_not_take_a_masked_action():
    method = tdlab.TD(policy=[{0: 0.5, 2: 0.5}, 1], target=[2, 1], alpha=0.5)
    agent = tdlab.Agent(method, Discrete(2), Discrete(3), compiled=False)
    assert {agent.begin(0, mask=[1, 0, 1]) for _ in range(20)} == {0, 2}
    with pytest.raises(tdlab.Error, match="state 1 forbids action 1"):
        agent.begin(1, mask=[1, 0, 1])


def test_an_info_dict_is_not_taken_for_a_truncation(agent):
    agent.begin(0)
    with pytest.raises(tdlab.Error, match="info"):
        agent.step(0.0, 1, False, {"prob": 1.0})


@pytest.mark.parametrize("method", ["monte-carlo", "prioritized-sweeping"])
def test_a_pickle_leaves_out_unused_room(method):
    agent = tdlab.Agent(method, Discrete(500), Discrete(6), steps=100, compiled=False)
    agent.begin(0)
    agent.step(1.0, 1, False)
    packed = pickle.dumps(agent)
    agents = agent, pickle.loads(packed)
    for each in agents:
        each.step(2.0, 2, True)
    assert len(packed) < 10**6 and np.array_equal(agents[0].q, agents[1].q) and agent.q.any()
