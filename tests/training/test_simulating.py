"""`simulate`, against exact scores."""

import gymnasium
import numpy as np
import pytest

import tdlab


def swing(state):
    return 2 if state[1] >= 0 else 0


def test_the_intervals_agree_with_the_exact_scores():
    policy = tdlab.solve("FrozenLake-v1").policy
    score = tdlab.simulate("FrozenLake-v1", policy, episodes=20_000)
    for interval, gamma in (score, 1), (score.discounted, 0.99):
        exact = tdlab.evaluate("FrozenLake-v1", policy, gamma=gamma, horizon=100).start_value
        assert interval.mean == pytest.approx(exact, abs=interval.high - interval.low)
    assert score.horizon == 100 and 0 < score.cut < 4000


def test_two_policies_share_their_random_numbers():
    noisy = tdlab.Simulator(
        lambda rng: 0, lambda s, a, rng: (0, a + rng.normal(0, 100), True), states=1, actions=2
    )
    score = tdlab.simulate(noisy, lambda state: 1, against=lambda state: 0, compiled=False)
    assert score.high - score.low > 10
    assert (score.difference.low, score.difference.high) == pytest.approx([1, 1])
    assert score.against.mean == tdlab.simulate(noisy, [0], compiled=False).mean


def test_a_function_scores_alike_compiled_or_not_and_even_if_it_cannot_be():
    def chatty(state):
        return swing(tuple(float(str(it)) for it in state))

    scores = [tdlab.simulate("MountainCar-v0", it, episodes=3).mean for it in (swing, chatty)]
    assert scores[0] == scores[1] > -130


def test_an_environment_gives_each_episode_the_same_seed_for_both_policies():
    env = gymnasium.make("MountainCar-v0", goal_velocity=0.001)
    score = tdlab.simulate(env, swing, against=lambda s: swing(s), episodes=4, compiled=False)
    assert score.low < score.high and score.difference.high == 0


def test_a_forbidden_action_is_refused():
    line = tdlab.Simulator(
        lambda rng: 0.0,
        lambda x, a, rng: (x + 0.1, 1.0, x > 1),
        actions=2,
        low=0,
        high=1,
        allowed=lambda x, a: a == 0 or x < 0.5,
    )
    assert tdlab.simulate(line, lambda x: int(x < 0.4), compiled=False).mean == 12
    with pytest.raises(tdlab.Error, match="does not allow"):
        tdlab.simulate(line, lambda x: 1, compiled=False)


def test_the_average_leaves_out_the_start():
    slow_start = tdlab.Simulator(
        lambda rng: 0,
        lambda t, a, rng: (min(t + 1, 5), 2.0 if t == 5 else 500.0, False),
        states=6,
        actions=1,
        costs=True,
        average=True,
    )
    score = tdlab.simulate(slow_start, episodes=2, horizon=100, compiled=False)
    assert score.mean == 2 and np.isfinite(score.high) and "cost per step" in str(score)
