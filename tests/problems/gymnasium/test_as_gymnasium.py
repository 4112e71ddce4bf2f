import copy

import gymnasium
import numpy as np
import pytest

import tdlab


def test_steps_follow_the_probabilities():
    chances = [0.1, 0.6, 0.3]
    outcomes = {"go": [(chance, "a", reward, False) for reward, chance in enumerate(chances)]}
    env = tdlab.to_gymnasium(tdlab.Model.from_function(lambda state: outcomes, "a"))
    env.reset(seed=0)
    rewards = [int(env.step(0)[1]) for _ in range(5000)]
    assert np.bincount(rewards) / 5000 == pytest.approx(chances, abs=0.025)


def test_masks_labels_and_the_time_limit():
    env = tdlab.to_gymnasium("gambler", goal=10, p=1, start=2, time_limit=2)
    observation, info = env.reset(seed=0)
    assert (observation, info["action_mask"].tolist()) == (2, [1, 1, 0, 0, 0])
    assert env.step(2)[:4] == (4, 0, False, False)
    assert env.step(5)[:4] == (5, 0, False, True)  # not offered, so the first stake stands in
    with pytest.raises(tdlab.Error, match="not in its space"):
        env.step(0)


def test_the_render_mode_is_kept():
    made = gymnasium.make("FrozenLake-v1", render_mode="ansi")
    by_id = tdlab.to_gymnasium("FrozenLake-v1", render_mode="ansi", time_limit=1)
    for env in tdlab.to_gymnasium(made, time_limit=1), by_id:
        env.reset(seed=0)
        assert "FHFH" in env.render()
        assert env.step(0)[3]
    for pole in "CartPole-v1", tdlab.load("CartPole-v1"):
        assert tdlab.to_gymnasium(pole, render_mode="rgb_array").render_mode == "rgb_array"
    with pytest.raises(tdlab.Error, match="cliff cannot render"):
        tdlab.to_gymnasium("cliff", render_mode="ansi")
    with pytest.raises(tdlab.Error, match="Unknown render_mode"), pytest.warns(UserWarning):
        tdlab.to_gymnasium("FrozenLake-v1", render_mode="film")
    with pytest.raises(tdlab.Error, match="need a model"):
        tdlab.to_gymnasium("FrozenLake-v1", render_mode="ansi", start=1)


def test_a_pickled_environment_goes_on_where_it_stood():
    env = tdlab.to_gymnasium("walk19")
    env.reset(seed=0)
    env.step(0)
    env.note = "mine"
    twin = copy.deepcopy(env)
    assert [twin.step(0)[0] for _ in range(5)] == [env.step(0)[0] for _ in range(5)]
    assert twin.note == "mine"


def test_loading_gives_the_model_back_also_after_use():
    env = tdlab.to_gymnasium("cliff")
    assert isinstance(tdlab.load(env), tdlab.Model)
    env.reset(seed=0)
    env.step(0)
    assert tdlab.solve(env).start_value == pytest.approx(-13)


@pytest.mark.parametrize("states", [{"states": (3, 2)}, {"low": [0, 0], "high": [2, 1]}])
def test_a_simulator_keeps_its_states_masks_and_costs(states):
    simulator = tdlab.Simulator(
        lambda rng: (0, 1),
        lambda state, action, rng: ((state[0] + 1, 1), 10.0 + action, state[0] == 1),
        actions=3,
        allowed=lambda state, action: action != state[0],
        costs=True,
        **states,
    )
    env = tdlab.to_gymnasium(simulator)
    observation, info = env.reset(seed=0)
    assert observation in env.observation_space
    assert (observation.tolist(), info["action_mask"].tolist()) == ([0, 1], [0, 1, 1])
    observation, reward, _, _, info = env.step(0)  # not offered, so it acts as 1
    assert (observation.tolist(), reward, info["action_mask"].tolist()) == ([1, 1], -11, [1, 0, 1])
    assert env.step(2)[1:3] == (-12, True)
