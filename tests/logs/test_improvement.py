"""Improvement that takes many rounds."""

import numpy as np
import pandas as pd
import pytest
from sample_logs import log

import tdlab


@pytest.mark.parametrize(
    ("length", "gamma"), [(300, 0.995), pytest.param(1_000, 0.999, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("names", ["rising", "falling", "shuffled"])
def test_a_far_prize_is_found_though_every_step_to_it_forgoes_a_near_one(length, gamma, names):
    """The first round turns almost every state back, and the news must then travel to the start."""
    random = np.random.default_rng(0)
    place, onward = np.arange(length).repeat(1_000), np.arange(1_000 * length) % 2
    after = np.maximum(place + 2 * (onward ^ (random.random(len(place)) < 0.1)) - 1, 0)
    name = np.arange(length + 1)[:: -1 if names == "falling" else 1]
    name = random.permutation(name) if names == "shuffled" else name
    done = after == length
    reward = 100 * done + 0.01 * (1 - onward)
    rows = {"s": name[place], "a": onward, "r": reward, "sp": name[after], "done": done}
    fitted = tdlab.fit(pd.DataFrame(rows), gamma=gamma, start=name[0])
    best = tdlab.fit(pd.DataFrame(rows), gamma=gamma, start=name[0], greedy=True)
    assert {best.policy(state) for state in name[:-1]} == {1}
    assert {fitted.policy(state) for state in name[:-1]} == {1}


def test_a_cycle_that_pays_for_ever_is_pointed_out():
    rows = log(*["a,stay,1,a,0", "a,go,0,END,1"] * 30)
    fitted = tdlab.fit(rows, gamma=1)
    assert "Use a gamma below 1" in fitted.notes[0] and fitted.policy("a") is None
    assert "Use a gamma below 1" not in str(tdlab.fit(rows, gamma=0.9))
    assert "Use a gamma below 1" not in str(tdlab.fit(rows.assign(reward=-rows.reward), gamma=1))


def test_values_that_run_away_are_pointed_out():
    """Holding back from the edge makes the episode last about 9 ** 12 steps."""
    moves = [(state, "back", step) for state in range(12) for step in [-1] * 9 + [1]]
    moves += [(state, "on", 1) for state in range(12) for _ in range(10)]
    rows = [f"{s},{a},1,{max(s + step, 0)},{int(s + step == 12)}" for s, a, step in moves]
    assert "Use a gamma below 1" in str(tdlab.fit(log(*rows * 20), gamma=1))


@pytest.mark.parametrize("stray", ["lost", "loop"])
def test_single_transitions_do_not_make_the_unknown_cheaper_than_a_long_way_home(stray):
    rows = [f"{state},home,-1,{state - 1},{int(state == 1)}" for state in range(1, 31)]
    rows += [f"{state},stray,-1,{stray},0" for state in range(1, 31)] + ["loop,stray,-1,loop,0"]
    fitted = tdlab.fit(log(*sorted(rows * 20)), gamma=1)
    assert {fitted.policy(state) for state in range(1, 31)} == {"home"}
    assert "no best policy" not in str(fitted)


def slippery_line(states, rows, slip, seed):
    """Action 1 steps towards the end and action 0 away from it, unless they slip. Each costs 1."""
    random, state = np.random.default_rng(seed), np.arange(states).repeat(rows)
    action = random.integers(2, size=len(state))
    after = np.maximum(state + 2 * (action ^ (random.random(len(state)) < slip)) - 1, 0)
    return pd.DataFrame({"s": state, "a": action, "r": -1, "sp": after, "done": after == states})


def test_held_out_rows_that_miss_an_exit_make_no_trap():
    fitted = tdlab.fit(slippery_line(300, 60, 0.3, seed=0), gamma=1, start=0)
    onward = np.where(fitted.changed, 0.3 + 0.4 * fitted.policy.likeliest, 0.5)[:300]
    steps = [1 / onward[0]]  # to get from each state to the next
    for chance in onward[1:]:
        steps.append((1 + (1 - chance) * steps[-1]) / chance)
    assert fitted.low < -sum(steps) < fitted.high and sum(steps) < 1_000
    assert fitted.start_value == pytest.approx(-sum(steps), rel=0.2)


@pytest.mark.parametrize(("slip", "changes"), [(0.2, 3_000), (0.5, 0)])
def test_a_behaviour_whose_counted_episodes_last_for_aeons(slip, changes):
    """Its values are then mostly rounding. With a slip of 0.5, the actions are the same."""
    fitted = tdlab.fit(slippery_line(3_000, 100, slip, seed=1), gamma=1, start=0)
    assert fitted.behaviour_value < -1e10
    assert (fitted.policy.likeliest == 1).sum() == fitted.changed.sum() == changes
