import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.classic_control import CartPoleEnv, utils
from gymnasium.envs.toy_text import BlackjackEnv, FrozenLakeEnv, TaxiEnv, blackjack, frozen_lake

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


def altered(name, **attributes):
    env = gymnasium.make(name)
    vars(env.unwrapped).update(attributes)
    return env


def subclass(base, **members):
    return type("Mine", (base,), members)()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (Generous, "own step"),
        (patched, "replaced"),
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (lambda: wrappers.ClipReward(gymnasium.make("Taxi-v4"), 0, 1), "ClipReward"),
        (Tableless, "no transition table"),
        (lambda: altered("CartPole-v1", gravity=1.6), "gravity"),
        (lambda: altered("CartPole-v1", force_mag=np.float32(5)), "force_mag"),
        (lambda: altered("Blackjack-v1", _get_obs=lambda: (4, 1, 0)), "_get_obs was replaced"),
        (lambda: subclass(BlackjackEnv), "subclass"),
        (lambda: subclass(FrozenLakeEnv, action_masks=lambda env: [1, 1, 0, 0]), "action masks"),
        (lambda: subclass(TaxiEnv, action_mask=lambda env, state: [1] * 6), "action_mask was"),
        (lambda: subclass(FrozenLakeEnv, s=property(lambda env: 0)), "s was replaced"),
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


@pytest.mark.parametrize(
    ("name", "owner", "member", "value"),
    [
        ("Blackjack-v1", blackjack, "deck", [2, 3, 10]),
        ("Blackjack-v1", blackjack, "is_bust", lambda hand: False),
        ("Blackjack-v1", blackjack, "is_bust", blackjack.is_natural),
        ("Blackjack-v1", BlackjackEnv, "step", lambda env, action: None),
        ("FrozenLake-v1", frozen_lake, "categorical_sample", lambda chances, rng: 0),
        ("FrozenLake-v1", FrozenLakeEnv, "reset", lambda env: None),
        ("FrozenLake-v1", wrappers.TimeLimit, "step", lambda env, action: None),
        ("CartPole-v1", utils, "maybe_parse_reset_bounds", lambda *_: (0, 0)),
        ("CartPole-v1", CartPoleEnv, "step", lambda env, action: None),
    ],
)
def test_nothing_is_trusted_while_gymnasium_is_patched(monkeypatch, name, owner, member, value):
    with monkeypatch.context() as patch:
        patch.setattr(owner, member, value)
        assert member in tdlab.load(name).reason
    assert not isinstance(tdlab.load(name), Environment)


def test_changes_that_leave_the_dynamics_alone_keep_the_model(monkeypatch):
    monkeypatch.setitem(frozen_lake.MAPS, "short", ["SG"])
    monkeypatch.setattr(FrozenLakeEnv, "render", lambda env: None)
    monkeypatch.setattr(gymnasium.logger, "min_level", 50)
    assert len(tdlab.load("FrozenLake-v1", map_name="short").states) == 2
    assert isinstance(tdlab.load(subclass(TaxiEnv, describe=lambda env: "")), tdlab.Model)
    for name in "CartPole-v1", "MountainCar-v0", "Blackjack-v1", "CliffWalking-v1":
        env = wrappers.RecordEpisodeStatistics(gymnasium.make(name))
        env.reset(seed=0)
        env.step(0)
        assert not isinstance(tdlab.load(env), Environment)


def test_the_advice_on_an_own_table_works():
    env = Tableless()
    env.P = {0: {0: [(1.0, 1, 1.0, True)]}, 1: {0: [(1.0, 1, 0.0, True)]}}
    with pytest.raises(tdlab.Error, match=r"from_function\(env.unwrapped.P.__getitem__, start\)"):
        tdlab.solve(env)
    assert tdlab.solve(tdlab.Model.from_function(env.unwrapped.P.__getitem__, 0)).start_value == 1


@pytest.mark.slow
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
