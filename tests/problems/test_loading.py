import gymnasium
import pytest

import tdlab
from tdlab.problems.loading import option_defaults


class Lenient(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, alpha=0.5, **others):
        self.alpha, self.pay = alpha, others.get("pay", 1)


class Keeping(Lenient):
    def __init__(self, **others):
        self.others = others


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
        (int, {}, "A problem is"),
        ("FrozenLake-v1", {"is_slippery": "no"}, "is_slippery must be true or false"),
        ("FrozenLake", {"is_slippery": "no"}, "is_slippery must be true or false"),
        ("FrozenLake-v1", {"is_slippery": False, "success_rate": 0.5}, "ignores success_rate"),
        ("FrozenLake-v1", {"desc": ["SG"], "map_name": "8x8"}, "ignores map_name"),
        ("Taxi-v4", {"rainy_probability": 0.5}, "Add is_rainy=True"),
        ("Blackjack-v1", {"natural": True}, "Add sab=False"),
        ("FrozenLake-v1", {"render_mode": "human"}, "to_gymnasium"),
        (Lenient, {"render_mode": "film"}, "ignores it"),
        ("Taxi-v4", {"time_limit": 5, "max_episode_steps": 9}, "only one"),
        (Lenient, {"alpah": 1}, "'alpah', but ignores it. Did you mean 'alpha'"),
        (Lenient, {"alpha": "high"}, "must be a number"),
    ],
)
def test_bad_problems_and_options(name, options, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.load(name, **options)


def test_options_that_take_effect_are_let_through():
    env = tdlab.load(Lenient, alpha=0.1, pay=1).env
    assert (env.alpha, env.pay) == (0.1, 1)
    assert tdlab.load(Keeping, anything=3).env.others == {"anything": 3}
    assert len(tdlab.load("FrozenLake-v1", desc=["SG"], map_name="4x4").states) == 2
    assert tdlab.load("cliff", name="mine").name == "mine"


@pytest.mark.parametrize(
    "problem",
    ["gambler", "blackjack", "FrozenLake-v1", Lenient, Lenient(), tdlab.gridworld("SG")],
)
@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("discount", "The discount is gamma="),
        ("learning_rate", r"Sarsa\(alpha=\.\.\.\)"),
        ("planning", r"\(planning=\.\.\.\)"),
        ("n_episodes", "episodes="),
    ],
)
def test_a_misplaced_option_is_told_where_it_belongs(problem, option, advice):
    with pytest.raises(tdlab.Error, match=advice):
        tdlab.solve(problem, **{option: 1})


def test_other_options_on_a_problem_that_exists():
    with pytest.raises(tdlab.Error, match="Did you mean 'gamma'"):
        tdlab.train(tdlab.load("cliff"), gama=1)
    with pytest.raises(tdlab.Error, match="give it where cliff is made"):
        tdlab.solve(tdlab.load("cliff"), slip=0.1)


def test_the_defaults_of_options():
    assert option_defaults("gambler") == {"p": 0.4, "goal": 100}
    assert option_defaults("walk7") == {"left": -1, "right": 1}
    assert option_defaults("FrozenLake8x8-v1")["map_name"] == "8x8"
    assert option_defaults(Keeping) == {"alpha": 0.5}
    assert option_defaults(Lenient()) == option_defaults("Nothing-v0") == {}
