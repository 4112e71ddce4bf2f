"""One rule serves every driver: the same experience gives the same bits."""

from dataclasses import replace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from registered import METHODS, VARIANTS, table

import tdlab
from tdlab.methods.method import REGISTRY
from tdlab.training import pacing

STEPS = 400
LAKE = tdlab.load("FrozenLake-v1", reward_schedule=(1, -1, -0.1), time_limit=7)


class Playback(gymnasium.Env):
    """Repeats a log, and insists on the same actions."""

    observation_space, action_space = gymnasium.spaces.Discrete(16), gymnasium.spaces.Discrete(4)

    def __init__(self, log):
        self.rows = list(log.itertuples())[::-1]

    def reset(self, *, seed=None, options=None):
        return self.rows[-1].state, {}

    def step(self, action):
        row = self.rows.pop()
        assert action == row.action
        return row.next_state, row.reward, row.terminated, row.truncated, {}


def own_loop(env, agent, steps):
    action = None
    for _ in range(steps):
        if action is None:
            action = agent.begin(env.reset()[0])
        observation, reward, terminated, truncated, _ = env.step(action)
        action = agent.step(reward, observation, terminated, truncated)
    return agent


def through_python(method, log, **how):
    spaces = Playback.observation_space, Playback.action_space
    agent = tdlab.Agent(method, *spaces, seed=5, steps=STEPS, **how)
    stepped = tdlab.train(Playback(log), method, steps=STEPS, seed=5, **how)
    assert stepped.path == "step"
    return table(stepped), table(own_loop(Playback(log), agent, STEPS))


@pytest.mark.parametrize("method", METHODS + VARIANTS, ids=repr)
def test_every_driver_learns_the_compiled_loops_table(method):
    method = replace(method, restarts=False)  # which an environment would not allow
    compiled = tdlab.train(LAKE, method, steps=STEPS, seed=5)
    plain = tdlab.train(LAKE, method, steps=STEPS, seed=5, compiled=False, log=True)
    assert compiled.path == "compiled" and compiled.cut_episodes and np.any(table(compiled))
    for other in table(plain), *through_python(method, plain.log, compiled=False):
        # exp and log are the only operations that may differ in their last digit
        np.testing.assert_allclose(other, table(compiled), rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize(
    "method", [tdlab.QLearning(), tdlab.Sarsa(n=3), tdlab.SarsaLambda()], ids=repr
)
def test_compiled_steps_give_the_same_bits(method):
    run = tdlab.train(LAKE, method, steps=STEPS, seed=5, log=True)
    for other in through_python(method, run.log):
        assert np.array_equal(other, run.q)


def test_the_chunk_size_changes_nothing(monkeypatch):
    whole = tdlab.train(LAKE, tdlab.Sarsa(n=3), episodes=300)
    monkeypatch.setattr(pacing, "_CHUNK_SECONDS", 0)
    calls = []
    pieces = tdlab.train(LAKE, tdlab.Sarsa(n=3), episodes=300, progress=calls.append)
    assert len(calls) > 1000 and calls[-1] == 1
    assert np.array_equal(pieces.q, whole.q) and pieces.episodes.equals(whole.episodes)


@pytest.mark.parametrize("hide", [lambda env: env, gymnasium.Wrapper], ids=["compiled", "step"])
def test_one_seed_fixes_everything_and_no_global_generator_is_touched(hide):
    def run(seed):
        return tdlab.train(hide(gymnasium.make("FrozenLake-v1")), episodes=50, seed=seed)

    first = run(7)
    np.random.random()  # noqa: NPY002
    before = repr(np.random.get_state())  # noqa: NPY002
    assert run(7).episodes.equals(first.episodes) and np.array_equal(run(7).q, first.q)
    assert not run(8).episodes.equals(first.episodes)
    assert repr(np.random.get_state()) == before  # noqa: NPY002


def test_the_environment_has_a_stream_of_its_own():
    def starts(method):
        log = tdlab.train("Taxi-v4", method, episodes=20, log=True, compiled=False).log
        return log.groupby("episode")["state"].first().tolist()

    assert starts(tdlab.QLearning()) == starts(tdlab.DynaQ(planning=1))


def test_a_log_gives_no_probability_for_actions_that_a_rule_picks_itself(monkeypatch, tmp_path):
    monkeypatch.setattr("tdlab.methods.method.REGISTRY", dict(REGISTRY))

    @tdlab.method
    class GetsStuck(tdlab.Rule):
        def __init__(self, setup):
            super().__init__(setup)
            self.steps = 0

        def step(self, S, A, R, S2, terminated, truncated):
            self.steps += 1
            return self.policy.choose(self.Q, S2) if self.steps < 100 else A

    path = tmp_path / "log.csv"
    tdlab.train(tdlab.load("cliff"), GetsStuck(), steps=200, log=path, compiled=False)
    assert pd.read_csv(path)["behaviour_probability"].isna().tolist() == [0] * 100 + [1] * 100
    assert "blank in some rows" in tdlab.fit(path, gamma=0.9).notes[0]


def test_a_wrapper_that_changes_rewards_is_learned_from_and_not_its_table():
    env = gymnasium.wrappers.TransformReward(gymnasium.make("CliffWalking-v1"), lambda r: 2 * r)
    run = tdlab.train(env, tdlab.QLearning(alpha=1, epsilon=0.5), gamma=1, steps=30_000)
    assert (run.path, run.policy_value, run.values[36]) == ("step", None, -26)
    assert (run.test(3).mean, run.policy(36)) == (-26, 0)


class Corridor(gymnasium.Env):
    """Walk right, with actions 5 and 6, from position -2 to 1."""

    action_space = gymnasium.spaces.Discrete(2, start=5)

    def __init__(self, space, show):
        self.observation_space, self.show = space, show

    def reset(self, *, seed=None, options=None):
        self.x = -2
        return self.show(self.x), {}

    def step(self, action):
        self.x = max(self.x + {5: -1, 6: 1}[action], -2)
        return self.show(self.x), -1, self.x == 1, False, {}


LINE = gymnasium.spaces.Discrete(4, start=-2)


@pytest.mark.parametrize(
    ("space", "show"),
    [
        (LINE, int),
        (gymnasium.spaces.MultiDiscrete([2, 2]), lambda x: np.array(divmod(x + 2, 2))),
        (gymnasium.spaces.Tuple([LINE, LINE]), lambda x: (0, x)),
        (gymnasium.spaces.Dict({"x": LINE, "y": LINE}), lambda x: {"y": 0, "x": x}),
    ],
)
def test_any_discrete_observations_are_learned_in_their_own_terms(space, show):
    run = tdlab.train(Corridor(space, show), tdlab.QLearning(alpha=1), gamma=1, episodes=200)
    assert [run.policy(show(x)) for x in (-2, -1, 0)] == [6, 6, 6]
    assert run.policy.probabilities(show(0)) == {5: 0, 6: 1}
    assert run.values.min() == -3


def test_an_observation_outside_its_space_is_refused():
    with pytest.raises(tdlab.Error, match="-3 is not in its space"):
        tdlab.train(Corridor(LINE, lambda x: x - 1), steps=10)


@pytest.mark.parametrize("method", [tdlab.QLearning, tdlab.DoubleQLearning, tdlab.QLambda])
@pytest.mark.parametrize("most", [3, 12])
def test_masks_keep_an_environment_to_its_legal_actions(method, most):
    def take(left):
        counts = range(1 + left % 2, min(left, most) + 1) if left > 1 else [1]
        return {k: [(1, left - k, -1 - 0.1 * k * k, k == left)] for k in counts}

    model = tdlab.Model.from_function(take, range(1, 15), gamma=1)
    env = gymnasium.Wrapper(tdlab.to_gymnasium(model))
    run = tdlab.train(env, method(alpha=1, epsilon=1), gamma=1, steps=20_000, compiled=False)
    np.testing.assert_allclose(run.q[1:], tdlab.solve(model).q[1:])


class Coin(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, outcome=None):
        self.outcome = outcome

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return self.outcome or (1, self.np_random.random(), True, False, {})


class Unseeded(Coin):
    def reset(self):
        return 0, {}


def test_test_episodes_depend_on_the_seed_alone(tmp_path):
    run = tdlab.train(Coin, steps=5, compiled=False, save=tmp_path / "run")
    assert run.test(5) == run.test(5) != tdlab.train(Coin, steps=5, seed=1, compiled=False).test(5)
    assert run.test(5).mean != run.episodes["return"].mean()


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (Coin((1, 0.0, True, {})), "step must return"),
        (Coin((1, None, True, False, {})), "reward must be a finite number, not None"),
        (Unseeded(), "seed=None"),
    ],
)
def test_an_environment_that_breaks_the_protocol(env, cause):
    with pytest.raises(tdlab.Error, match=cause):
        tdlab.train(env, steps=5, compiled=False)
