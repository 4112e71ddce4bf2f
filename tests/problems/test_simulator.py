import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import tdlab


def start(rng):
    return 0


def noisy(state, action, rng):
    """From 0, action 1 leads to three arms, which pay 0, 1 and 2 on average."""
    if state == 0:
        return 1, 0.5 * (action == 0), action == 0
    return -1, rng.normal(action, 1) + rng.exponential() - 1, True


def drift(x, action, rng):
    x += 0.1 if action else -0.1
    return max(x, 0.0), -1, x > 1


ARMS = tdlab.Simulator(start, noisy, states=2, actions=[2, 3], gamma=1)
LINE = tdlab.Simulator(
    lambda rng: rng.uniform(0, 0.05), drift, actions=2, low=0, high=1, time_limit=50
)


def test_any_reward_distribution_runs_compiled_with_numpys_own_draws():
    run = tdlab.train(ARMS, steps=10**6)
    assert run.path == "compiled" and run.policy_value is None
    np.testing.assert_allclose(run.q, [[0.5, 2, -np.inf], [0, 1, 2]], atol=0.05)
    compiled, plain = (tdlab.train(ARMS, steps=500, seed=4, compiled=it).q for it in (True, False))
    np.testing.assert_allclose(compiled, plain, rtol=1e-12)
    assert not np.allclose(compiled, tdlab.train(ARMS, steps=500, seed=5).q)


def test_a_continuous_state_is_tiled_and_scored_by_test_episodes():
    run = tdlab.train(LINE, steps=50_000)
    assert run.q is None and run.test().mean == -10 and run.policy(0.5) == 1


@pytest.mark.parametrize("simulator", [ARMS, LINE])
def test_a_simulator_is_a_gymnasium_environment_too(simulator):
    with pytest.raises(tdlab.Error, match="reset"):
        tdlab.to_gymnasium(simulator).step(0)
    check_env(tdlab.to_gymnasium(simulator), skip_render_check=True)


@pytest.mark.parametrize("name", ["MountainCar-v0", "CartPole-v1"])
def test_classic_control_follows_gymnasium_step_for_step(name):
    simulator, env, rng = tdlab.load(name), gymnasium.make(name).unwrapped, np.random.default_rng(0)
    endings = 0
    for episode in range(30):
        env.reset(seed=episode)
        state = simulator.reset(np.random.default_rng(episode))
        np.testing.assert_allclose(state, env.state, atol=1e-15)
        for _ in range(300):
            pushing = 2 * (state[1] > 0) if name == "MountainCar-v0" else state[2] > 0
            action = int(pushing if rng.random() < 0.8 else rng.integers(env.action_space.n))
            state, *outcome = simulator.step(tuple(env.state), action, rng)
            assert tuple(outcome) == env.step(action)[1:3]
            np.testing.assert_allclose(state, env.state, rtol=0, atol=1e-13)
            if outcome[1]:
                endings += 1
                break
    assert endings > 20


@pytest.mark.parametrize("name", ["MountainCar-v0", "CartPole-v1"])
def test_the_default_policy_reaches_the_threshold_in_the_real_environment(name):
    policy, env, total = tdlab.train(name).policy, gymnasium.make(name), 0
    for episode in range(100):
        observation, over = env.reset(seed=episode)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total, over = total + reward, terminated or truncated
    assert total / 100 >= env.spec.reward_threshold


def test_acrobot_learns_through_its_own_step():
    run = tdlab.train("Acrobot-v1", steps=60_000)
    assert run.path == "step" and run.test(10).mean > -200


def test_changed_physics_are_not_replaced_by_the_built_in_ones():
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.gravity = 1.6
    for changed in env, gymnasium.make("CartPole-v1", sutton_barto_reward=True):
        assert tdlab.train(changed, steps=10, compiled=False).path == "step"


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda s, a, rng: (s + 1, 0.0, False), "from 0 to states - 1"),
        (lambda s, a, rng: (s, np.nan, False), "not a finite number"),
        (lambda s, a, rng: (s, np.random.normal(), False), "global random"),  # noqa: NPY002
        (lambda s, a, rng: (s, 0.0), "must return"),
        (lambda s, a: (s, 0.0, False), r"step\(state, action, rng\)"),
        (lambda s, a, rng: (s, float(len(open.__name__)), False), "could not be compiled"),
    ],
)
def test_a_faulty_simulator_is_refused(step, cause):
    with pytest.raises(tdlab.Error, match=cause):
        tdlab.train(tdlab.Simulator(start, step, states=3, actions=2), steps=10)


def test_an_ending_and_an_allowed_action_must_be_flags():
    how = {"states": 1, "actions": 2}
    with pytest.raises(tdlab.Error, match=r"gave 1\.5 for terminated"):
        tdlab.Simulator(lambda rng: 0, lambda s, a, rng: (0, True, 1.5), **how)
    with pytest.raises(tdlab.Error, match=r"True or False for that one action, not \[0\]"):
        tdlab.Simulator(lambda rng: 0, lambda s, a, rng: (0, 1, 1), allowed=lambda s, a: [0], **how)
