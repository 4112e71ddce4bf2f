"""The intervals, against the truth."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sample_logs import completed, drawn, ladder, log

import tdlab
from tdlab.logs.estimation.chain import PolicyChain
from tdlab.logs.estimation.counts import Counts
from tdlab.logs.estimation.evaluation import PolicyValues
from tdlab.logs.estimation.holdout import part_of_each_pair
from tdlab.logs.estimation.intervals import Start, estimate
from tdlab.logs.reading.table import read_log


def noise(rows, actions, seed):
    """No action is better than another: every policy is worth 0."""
    random = np.random.default_rng(seed)
    choices, rewards = random.integers(actions, size=rows), random.normal(size=rows)
    return pd.DataFrame({"state": 0, "action": choices, "reward": rewards, "done": True})


def two_rooms():
    P = np.array([[[0.9, 0.1], [0.4, 0.6]], [[0.2, 0.8], [0.7, 0.3]]])
    R = np.array([[1.0, 0.0], [3.0, 4.0]])
    return tdlab.Model.from_arrays(P, R, axes="sas", start=0, time_limit=10**6)


@pytest.mark.parametrize("greedy", [False, True])
def test_choosing_among_noise_does_not_bias_the_estimate(greedy):
    fits = [tdlab.fit(noise(600, 30, seed), greedy=greedy) for seed in range(40)]
    assert np.mean([fitted.low < 0 < fitted.high for fitted in fits]) >= 0.9
    assert sum(fitted.improves for fitted in fits) <= 2
    held_out, in_sample = np.mean([(it.start_value, it.values[0]) for it in fits], axis=0)
    assert abs(held_out) < 0.12
    assert in_sample > held_out or not greedy


@pytest.mark.slow
@pytest.mark.parametrize("rows", [200, 5_000])
@pytest.mark.parametrize("make", [ladder, two_rooms])
def test_intervals_cover_the_truth_and_are_not_much_wider(make, rows):
    """Widths are judged on a given policy, since the default one differs from log to log."""
    model, covered, errors, halves = make(), [], [], []
    best = tdlab.solve(model, gamma=0.9)
    for seed in range(40):
        fitted = tdlab.fit(steps := drawn(model, rows, seed), gamma=0.9)
        truth = tdlab.evaluate(model, completed(fitted, model), gamma=0.9).start_value
        covered.append(fitted.low <= truth <= fitted.high)
        given = tdlab.fit(steps, gamma=0.9, policy=best.policy)
        errors.append(best.start_value - given.start_value)
        halves.append(abs((given.high if errors[-1] > 0 else given.low) - given.start_value))
    assert np.mean(covered) >= 0.9 and np.mean(np.abs(errors) <= halves) >= 0.9
    assert np.median(halves) < 2.5 * 1.96 * np.std(errors)


def test_apparent_gains_are_seldom_handed_out():
    """With ten states, the choosing rows nearly always favour some change."""
    logs = (noise(1_200, 3, seed).assign(state=np.arange(1_200) % 10) for seed in range(60))
    assert sum(tdlab.fit(rows).changed.any() for rows in logs) <= 6


def test_starts_seen_once_lower_the_bound():
    """Each start has 40 rows, and is worth 0 or 10: a standard deviation of 5."""
    state, action = np.arange(4_000) // 40, np.arange(4_000) % 2
    columns = {"episode": state, "state": state, "action": action, "next_state": state}
    rows = pd.DataFrame(columns | {"reward": 10 * (state % 2) + 20 * (action - 1)})
    fitted = tdlab.fit(rows, gamma=0)
    known = tdlab.fit(rows, gamma=0, start=range(100))
    assert (fitted.start_value, known.start_value) == approx((5, 5))
    above, below = fitted.high - 5, 5 - fitted.low
    assert below - above == approx(5 / 40**0.5, abs=0.1) and known.low > fitted.low + 1


def test_the_interval_for_a_mean_is_about_the_usual_one():
    rows = noise(100_000, 1, 0)
    fitted = tdlab.fit(rows)
    assert fitted.start_value == approx(rows["reward"].mean())
    assert fitted.high - fitted.low == approx(2 * 1.96 * rows["reward"].sem(), rel=0.02)


def test_a_log_with_no_reward_bounds_nothing():
    fitted = tdlab.fit(log(*["a,x,0,END,1"] * 50))
    assert (fitted.start_value, fitted.high) == (0, np.inf)


def test_a_reward_that_never_varies_is_bounded_closely():
    fitted = tdlab.fit(log(*["a,x,1,END,1"] * 300))
    assert 0.98 < fitted.low < fitted.high == 1


def test_a_chain_too_slow_to_iterate_on():
    rows = pd.DataFrame({"s": range(2_000), "a": "on", "r": 1.0, "sp": range(1, 2_001)})
    fitted = tdlab.fit(pd.concat([rows, rows]), gamma=1, endings=True)
    assert fitted.low < fitted.start_value == approx(2_000) and fitted.coverage.supported_steps == 0


def test_a_loop_that_only_the_held_out_rows_cannot_leave_is_no_ending():
    rows = log("a,x,0,a,0", "a,x,1,END,1", "b,x,1,END,1")
    counts = Counts.of(read_log(rows), 1.0)
    policy = PolicyValues.of(PolicyChain(counts.only(np.array([True, False, True])), np.ones(2)))
    found = estimate(policy, Start(np.eye(3)[0], np.inf))
    assert (found.mean, found.unsupported) == approx((1, 1))


@pytest.mark.parametrize(
    ("most", "wanted"), [(1_000, [1, 1, 4, 500]), (400_000, [1, 1, 2, 100_000])]
)
def test_half_of_each_pair_is_held_out_or_a_quarter_in_a_long_log(most, wanted):
    rows = np.array([1, 2, 7, most])
    action = np.repeat(range(4), rows)
    held = part_of_each_pair(read_log(noise(len(action), 1, 0).assign(action=action)), 0)
    assert np.bincount(action[held]).tolist() == wanted
    assert held[: most // 2].mean() == approx(held[most // 2 :].mean(), abs=0.1)


@pytest.mark.parametrize(
    "form",
    [
        lambda: {0: "climb", 1: "climb", 2: "jump", 99: "fly"},
        lambda: lambda rung: "jump" if rung == 2 else "climb",
        lambda: pd.DataFrame({"state": [0, 1, 2, 99], "action": ["climb", "climb", "jump", "fly"]}),
        lambda: ["climb", "climb", "jump"],
    ],
)
def test_the_value_of_a_given_policy(form):
    truth = tdlab.evaluate(ladder(), {0: "climb", 1: "climb", 2: "jump"}, gamma=0.9).start_value
    fitted = tdlab.fit(drawn(ladder(), 20_000), gamma=0.9, policy=form())
    assert fitted.low < truth < fitted.high < fitted.low + 0.3
    assert "worse than the behaviour" in fitted.verdict


def test_a_policy_of_the_whole_model_is_judged_on_the_part_that_was_logged():
    best = tdlab.solve("FrozenLake-v1", gamma=0.9)
    rows = drawn("FrozenLake-v1", 2_000, policy=best.policy)
    array = best.pairs.dense(best.policy.weights, 0)
    first, second = (tdlab.fit(rows, gamma=0.9, policy=it) for it in (best.policy, array))
    assert first.estimate == second.estimate
    assert first.low < best.start_value < first.high


def test_an_action_that_was_never_logged_may_be_anything():
    rows = log(*["a,x,0,END,1", "a,x,10,END,1"] * 500)
    fitted = tdlab.fit(rows, policy={"a": {"x": 0.5, "new": 0.5}})
    assert (fitted.low, fitted.high) == approx((2.5, 7.5), abs=0.2)
    assert "never logged" in fitted.notes[0] and "50%" in fitted.notes[1]


def test_an_unknown_state_may_be_as_far_from_home_as_any_other():
    """No piece of this log is longer than one step."""
    rows = [f"{state},go,-1,{state - 1},{int(state == 1)}" for state in range(1, 31)]
    rows = sorted([*rows, "fork,go,-1,lost,0", "fork,go,-1,1,0"] * 2_000)
    fitted = tdlab.fit(log(*rows), gamma=1, start="fork")
    assert -20 < fitted.low < -1 - (30 + 1) / 2


def test_a_given_policy_goes_on_as_before_where_it_gives_no_action():
    rows = log(*["a,x,1,b,0", "b,x,0,END,1", "a,y,0,b,0", "b,y,4,END,1"] * 50)
    fitted = tdlab.fit(rows, gamma=1, policy={"a": "x", "b": None})
    assert fitted.start_value == approx(3) and fitted.policy("b") is None
    assert fitted.changed.tolist() == [True, False, False] and "as before" in fitted.notes[0]
