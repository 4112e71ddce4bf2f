import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.classic_control import AcrobotEnv
from gymnasium.envs.toy_text import blackjack

import tdlab
from tdlab.jit.identity import identity, why_unknown


class Till:
    def __init__(self, fee):
        self.fee, self.cash = fee, None

    def open(self):
        self.cash = 0

    def take(self, amount):
        self.cash += amount - self.fee
        return self.cash


class Shop(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, pay=1, fee=0, stock=(1, 2), shelves=2):
        self.pay, self.till, self.stock = pay, Till(fee), np.array(stock)
        self.rng, self.sold = np.random.default_rng(), np.zeros(2)
        self.total_steps, self.history, self.shelves = 0, [], np.zeros(shelves)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if options:
            self.pay = options["pay"]
        if self.rng.random() < 0.5:
            self.side = 0
        else:
            self.side = 1
        self.till.open()
        self.sold.fill(0)
        self.shelves[:] = 1
        self.begin_day()
        return self.side, {}

    def begin_day(self):
        self.hour = 0

    def step(self, action):
        self.hour += 1
        self.total_steps += 1
        self.history.append(action)
        self.sold[action] += 1
        self.shelves[action] -= 1
        self.last = self.till.take(self.pay * self.stock[action])
        return self.side, self.last, self.hour == 3, False, {}

    def close(self):
        self.closed = True


class Fading(Shop):
    """Its pay is a setting, but also changes for good with every step."""

    def step(self, action):
        self.pay *= 0.9
        return super().step(action)


class Carrying(Shop):
    def reset(self, *, seed=None, options=None):
        self.set_pay(self.pay)
        self.stock = getattr(self, "stock", None)
        return super().reset(seed=seed)

    def set_pay(self, pay):
        self.pay = pay


def of(env, **options):
    found = identity(tdlab.load(env, **options))
    assert found is not None
    return found


def altered(env, **attributes):
    vars(env.unwrapped).update(attributes)
    return env


def test_every_setting_counts():
    envs = [
        *(Shop(), Shop(pay=100), Shop(fee=1), Shop(stock=(1, 3)), altered(Shop(), pay=2)),
        Shop(shelves=3),
        *(Fading(), Fading(pay=100), Carrying(), Carrying(pay=100), Carrying(stock=(1, 3))),
        *(wrappers.StickyAction(Shop(), chance) for chance in (0.1, 0.9)),
        *(wrappers.TimeLimit(Shop(), limit) for limit in (1, 2)),
        wrappers.TransformReward(Shop(), lambda reward: reward * 2),
        wrappers.TransformReward(Shop(), lambda reward: reward * 3),
        *(altered(gymnasium.make("CartPole-v1"), gravity=gravity) for gravity in (1.6, 3.7)),
        *(gymnasium.Wrapper(tdlab.to_gymnasium("gambler", goal=4, p=p)) for p in (0.4, 0.5)),
    ]
    assert len(set(map(of, envs))) == len(envs)


def test_patches_to_gymnasium_count(monkeypatch):
    found = set()
    for value in 2, 3:
        monkeypatch.setattr(blackjack, "deck", [value, 10])
        monkeypatch.setattr(AcrobotEnv, "LINK_MASS_1", value)
        found |= {of("Blackjack-v1"), of("Acrobot-v1")}
    assert len(found) == 4


@pytest.mark.parametrize(
    "make",
    [
        Shop,
        lambda: wrappers.RecordEpisodeStatistics(wrappers.StickyAction(Shop(), 0.5)),
        lambda: gymnasium.Wrapper(tdlab.to_gymnasium("walk5")),
        lambda: gymnasium.make("Acrobot-v1"),
        lambda: gymnasium.make("Taxi-v4", fickle_passenger=True),
        *(
            lambda name=name: gymnasium.Wrapper(gymnasium.make(name))
            for name in ("Blackjack-v1", "CartPole-v1", "FrozenLake-v1", "MountainCar-v0")
        ),
    ],
)
def test_where_an_episode_stands_does_not_count(make):
    env = make()
    env.reset(seed=1)
    env.action_space.sample()
    env.step(0)
    env.close()
    assert of(env) == of(make())


def test_an_id_is_the_environment_that_it_makes():
    assert of("Acrobot-v1") == of(gymnasium.make("Acrobot-v1", render_mode="rgb_array"))


def test_what_training_changes_does_not_count_but_a_later_setting_does():
    env = Fading()
    run = tdlab.train(env, steps=5, compiled=False)
    run.test(2)
    assert env.pay < 1
    assert of(env) == of(Fading()) != of(Fading(pay=env.pay))
    env.pay = 100
    assert of(env) != of(Fading())


def test_what_cannot_be_read_has_no_identity():
    problem = tdlab.load(altered(Shop(), prices=(price for price in range(3))))
    assert identity(problem) is None
    assert "prices is a generator" in why_unknown(problem)


def test_a_saved_run_resumes_only_on_the_same_environment(tmp_path):
    env, path = Fading(), tmp_path / "run"
    tdlab.train(env, steps=5, compiled=False, save=path)
    for same in env, Fading():
        assert tdlab.train(same, steps=9, compiled=False, resume=path).steps == 9
    with pytest.raises(tdlab.Error, match="different problem"):
        tdlab.train(Fading(pay=100), steps=9, compiled=False, resume=path)
