"""The words for Gymnasium's problems agree with the environments themselves."""

import gymnasium
import numpy as np
import pytest

import tdlab
from tdlab.views import taxi
from tdlab.views.words import Step, in_words, words_for


def test_taxi_s_states_stops_fences_and_moves_are_gymnasium_s():
    env = gymnasium.make("Taxi-v4").unwrapped
    assert list(taxi.STOPS.values()) == env.locs
    for state in range(taxi.STATES):
        here = taxi.TaxiState.of(state)
        assert tuple(here) == tuple(env.decode(state))
        for action, (down, right) in enumerate(taxi.MOVES):
            is_fenced = right and (here.row, here.column + min(right, 0)) in taxi.FENCES
            aim = np.clip([here.row + down, here.column + right * (not is_fenced)], 0, 4)
            assert taxi.TaxiState.of(env.P[state][action][0][1])[:2] == tuple(aim)


def test_taxi_in_words():
    words = words_for(tdlab.load("Taxi-v4"))
    assert words.state(447) == "(taxi at 4,2; passenger at G, bound for B)"
    assert words.action(4) == "pick up"
    assert words.event(Step(1, 4, -1, 17, False)) == "The passenger gets in."


@pytest.mark.parametrize(
    "problem",
    ["cliff", "CliffWalkingSlippery-v1", tdlab.gridworld("...\nSCG", slip=0.5, cliff=-7)],
)
def test_exactly_the_falls_from_the_cliff_are_called_falls(problem):
    model = tdlab.load(problem)
    words, pairs = words_for(model), model.pairs
    for outcome, pair in enumerate(model.outcome_pair):
        state, action = model.states[pairs.state[pair]], model.actions[pairs.action[pair]]
        reward = model.reward[outcome]
        step = Step(state, action, reward, model.states[model.next_state[outcome]], False)
        assert ("falls" in words.event(step)) == (reward < -1)


def test_ice_and_wind_are_named_only_where_they_change_the_move():
    lake, windy = (words_for(tdlab.load(name)) for name in ("FrozenLake-v1", "windy"))
    assert [lake.event(Step(0, 0, 0, to, False)) for to in (0, 4)] == ["", "It slips."]
    assert windy.event(Step((3, 3), "right", -1, (2, 4), False)) == "The wind blows it."
    assert windy.event(Step((0, 3), "right", -1, (0, 4), False)) == ""


def test_2048_shows_its_tiles():
    words = words_for(tdlab.load("2048"))
    assert words.state((0, 1, 2, 11) + (0,) * 12).startswith("(· 2 4 2048 / · · · · /")


def test_a_wrapper_that_changes_the_actions_gets_no_words():
    lake = gymnasium.make("FrozenLake-v1")
    paid = gymnasium.wrappers.TransformReward(lake, lambda reward: 2 * reward)
    turned = gymnasium.wrappers.TransformAction(lake, lambda action: 3 - action, None)
    assert [words_for(tdlab.load(env)).action(0) for env in (paid, turned)] == ["left", "0"]


def test_a_table_for_people_leaves_the_api_s_labels_alone():
    best = tdlab.solve("FrozenLake-v1")
    table = best.table()
    assert in_words(table, best).iloc[4, :3].tolist() == [4, "(1, 0)", "left"]
    assert table.iloc[4, :2].tolist() == [4, 0]
