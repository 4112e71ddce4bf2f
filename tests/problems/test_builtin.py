import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import tdlab
from tdlab.problems.builtin.catalogue import BUILTINS


@pytest.mark.parametrize(
    ("name", "options", "value"),
    [
        ("gambler", {"start": 51}, 0.4030984372),
        ("gambler", {"start": "10", "p": 0.25}, 0.007085020243),
        ("car-rental", {"start": (0, 0)}, 421.414063),
        ("car-rental", {"start": "20,0"}, 554.947706),
    ],
)
def test_a_start_of_the_users_choice(name, options, value):
    assert tdlab.solve(name, **options).start_value == pytest.approx(value, abs=2e-6)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("gridworld", [0, -14, -20, -22, -14, -18, -20, -20, -20, -20, -18, -14, -22, -20, -14, 0]),
        ("walk5", [0, *np.arange(1, 6) / 6, 0]),
        ("walk19", [0, *np.arange(-9, 10) / 10, 0]),
        ("walk3", [0, -0.5, 0, 0.5, 0]),
    ],
)
def test_values_of_the_uniform_policy(name, values):
    assert tdlab.evaluate(name, "uniform").values == pytest.approx(values, abs=1e-6)


def test_blackjack_sticking_on_20():
    result = tdlab.evaluate("blackjack", lambda state: "stick" if state[0] >= 20 else "hit")
    assert result.start_value == pytest.approx(-0.3501111461, abs=1e-6)
    soft_13 = tdlab.load("blackjack").states.index((13, 2, 1))
    assert result.values[soft_13] == pytest.approx(-0.2772041918, abs=1e-6)


@pytest.mark.parametrize("name", BUILTINS)
def test_each_is_a_valid_environment_that_loads_back(name):
    model = tdlab.load(name)
    env = tdlab.to_gymnasium(model)
    check_env(env)
    assert tdlab.load(env).pairs is model.pairs


def test_unknown_options():
    with pytest.raises(tdlab.Error, match="Did you mean 'goal'"):
        tdlab.load("gambler", gaol=10)
    with pytest.raises(tdlab.Error, match="takes no option"):
        tdlab.load("blackjack", decks=1)
