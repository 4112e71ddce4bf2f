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
    problem = tdlab.load(name)
    env = tdlab.to_gymnasium(problem)
    check_env(env)
    back = tdlab.load(env)
    assert back.pairs is problem.pairs if isinstance(problem, tdlab.Model) else back.env is env


def test_unknown_options():
    with pytest.raises(tdlab.Error, match="Did you mean 'goal'"):
        tdlab.load("gambler", gaol=10)
    with pytest.raises(tdlab.Error, match="takes no option"):
        tdlab.load("blackjack", decks=1)


@pytest.mark.parametrize("p", [0.3, 2 - 2**0.5])
def test_the_short_corridor(p):
    result = tdlab.evaluate("short-corridor", np.tile([1 - p, p], (4, 1)))
    assert result.start_value == pytest.approx(-2 * (2 - p) / (p * (1 - p)))


def successors(model, state, action):
    pair = model.pairs.find(model.states.index(state), model.actions.index(action))
    own = range(*model.first_outcome[pair : pair + 2])
    return {None if model.terminated[at] else model.states[model.next_state[at]] for at in own}


def test_a_straight_racetrack():
    assert tdlab.solve("racetrack", track=["S.........F"], noise=0).start_value == -4  # 1+2+3+4
    assert tdlab.solve("racetrack", track=["S.........F"], noise=0, max_speed=2).start_value == -6
    assert tdlab.solve("racetrack", track=["SF"]).start_value == pytest.approx(-1 / 0.9)


def test_a_racing_car_cannot_jump_a_wall_or_stop():
    model = tdlab.load("racetrack", track=["....F", "S.#.#", "S####"], noise=0)
    assert successors(model, (1, 1, 0, 1), (0, 1)) == {(1, 0, 0, 0), (2, 0, 0, 0)}
    assert successors(model, (1, 1, 0, 1), (1, 1)) == {(0, 3, 1, 2)}  # through (0, 2), not (1, 2)
    assert successors(model, (0, 3, 1, 2), (-1, 1)) == {None}  # it crosses the line, then the edge
    assert model.pairs.find(model.states.index((1, 1, 0, 1)), model.actions.index((0, -1))) == -1


def test_a_racetrack_from_a_file(tmp_path):
    (tmp_path / "track.txt").write_text("2,3\nF..\n##S\n")
    with pytest.raises(tdlab.Error, match="backwards=True"):
        tdlab.load("racetrack", track=tmp_path / "track.txt")
    best = tdlab.solve("racetrack", track=str(tmp_path / "track.txt"), backwards=True, noise=0)
    assert best.start_value == -2


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("racetrack", {"track": ["S.", ".x"]}, "Line 2 of the track has 'x' in column 2"),
        ("racetrack", {"track": ["S.."]}, "no finish line"),
        ("racetrack", {"track": [[0, 1]]}, "list of lines"),
        ("racetrack", {"track": "nowhere.txt"}, "nowhere.txt"),
        ("racetrack", {"track": ["S" + "." * 30_000 + "F"]}, "smaller track"),
        ("lost-sales", {"penalty": 0}, "penalty must be"),
        ("access-control", {"servers": 0}, "servers must be"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.load(name, **options)
