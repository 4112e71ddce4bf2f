import subprocess
import sys

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

import tdlab
from tdlab.problems.environment import Environment


def test_a_natural_that_pays_more_adds_half_of_each_win_with_one():
    def stick(**options):
        model = tdlab.load("Blackjack-v1", sab=False, **options)
        return tdlab.evaluate(model, lambda state: 0, gamma=1).start_value

    natural, dealer_21 = 8 / 169, 0.1201  # the dealer's chance of any 21, to four places
    assert stick(natural=True) - stick() == pytest.approx(natural * (1 - dealer_21) / 2, abs=1e-5)


def test_blackjack_steps_only_where_its_model_does():
    env, model = gymnasium.make("Blackjack-v1"), tdlab.load("Blackjack-v1")
    seen = np.array([model.looks_like.get(s, s) for s in model.pairs.state])[model.outcome_pair]
    onward = np.where(model.terminated, -1, model.next_state)
    possible = set(
        zip(seen, model.pairs.action[model.outcome_pair], onward, model.reward, strict=True)
    )
    state = model.states.index(env.reset(seed=0)[0])
    for action in np.random.default_rng(1).integers(2, size=3000).tolist():
        observation, reward, over, _, _ = env.step(action)
        there = -1 if over else model.states.index(observation)
        assert (state, action, there, reward) in possible
        state = model.states.index(env.reset()[0]) if over else there


class Generous(FrozenLakeEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + 1, *rest


class Tableless(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)


def patched():
    env = gymnasium.make("FrozenLake-v1")
    env.unwrapped.step = lambda action: (0, 1, False, False, {})
    return env


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (Generous, "own step"),
        (patched, "replaced"),
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (lambda: wrappers.ClipReward(gymnasium.make("Taxi-v4"), 0, 1), "ClipReward"),
        (Tableless, "no transition table"),
    ],
)
def test_a_table_that_step_may_not_follow_is_not_used(make, reason):
    assert isinstance(tdlab.load(make()), Environment)
    with pytest.raises(tdlab.Error, match=f"{reason}.*`train`.*`fit`"):
        tdlab.solve(make())


def test_time_limits():
    assert tdlab.load(wrappers.TimeLimit(gymnasium.make("Taxi-v4"), 1000)).time_limit == 200
    assert tdlab.load("Taxi-v4", max_episode_steps=-1).time_limit is None
    assert tdlab.load("MountainCar-v0", time_limit=999).time_limit == 999
    env = tdlab.load(Generous(is_slippery=False), time_limit=2).env
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(2)] == [False, True]


def test_fresh_copies_are_independent():
    problem = cloudpickle.loads(cloudpickle.dumps(tdlab.load(Generous(is_slippery=False))))
    problem.env.reset(seed=0)
    assert problem.fresh().env.step(2)[0] == 1
    assert problem.env.s == 0


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("taxi", {}, "Did you mean 'Taxi-v4'"),
        ("wendy", {}, "Did you mean 'windy'"),
        ("Taxi-v4", {"rain": True}, "unexpected keyword argument 'rain'"),
        ("FrozenLake-v1", {"success_rate": 1.2}, "probability .* is -0.1"),
        ("Pendulum-v1", {}, "not discrete"),
        ("CartPole-v1", {"start": 0}, "need a model"),
        (42, {}, "A problem is"),
    ],
)
def test_bad_problems(name, options, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.load(name, **options)


def test_a_module_in_the_current_folder_loads_without_pandas(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gymnasium\ngymnasium.register('Mine-v0', 'gymnasium.envs.toy_text:TaxiEnv')"
    )
    script = (
        f"import os, sys, tdlab; os.chdir({str(tmp_path)!r}); "
        "print(len(tdlab.load('mine:Mine-v0').states), 'pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", script]).split() == [
        b"500",
        b"False",
    ]
