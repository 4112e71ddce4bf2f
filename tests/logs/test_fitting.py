from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sample_logs import by_label, completed, drawn, example_6_4, ladder, log

import tdlab


def test_example_6_4_by_batch_td():
    fitted = tdlab.fit(example_6_4(), gamma=1)
    assert by_label(fitted) == approx({"A": 0.75, "B": 0.75, "END": 0})
    assert fitted.start_value == fitted.behaviour_value == approx(0.75)
    assert fitted.low < 0.5 and fitted.high > 0.9


@pytest.mark.parametrize("how", [{}, {"greedy": True}, {"method": "q-learning"}])
def test_an_action_that_was_never_logged_is_unknown(how, interpreted):
    fitted = tdlab.fit(log("a,x,-1,END,1", "b,y,-2,END,1"), gamma=0.9, **how)
    advice = fitted.policy("a"), fitted.policy.probabilities("b")
    assert advice == (("x", {"y": 1}) if how else (None, {}))
    np.testing.assert_allclose(fitted.q[:2], [[-1, np.nan], [np.nan, -2]])
    assert fitted.counts.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert (fitted.low, fitted.high) == (-np.inf, np.inf)
    with pytest.raises(tdlab.Error, match="'c' was never seen"):
        fitted.policy("c")


def test_a_state_over_several_columns():
    rows = log("1,12,sell,3,true", "11,2,sell,5,true", header="stock,day,action,reward,done")
    table = tdlab.fit(rows, state="stock,day").table()
    shown = table[["stock", "day", "value", "state_rows"]].to_numpy().tolist()
    assert shown == [[1, 12, 3, 1], [11, 2, 5, 1]]


def test_integer_labels_index_the_arrays_though_some_are_missing():
    fitted = tdlab.fit(log("5,3,1,2,0", "2,1,4,7,1"), gamma=0.5)
    assert (fitted.values[5], fitted.q[2, 1], fitted.counts[5, 3], fitted.values[7]) == (3, 4, 1, 0)
    assert np.isnan(fitted.values[3]) and np.isnan(fitted.q[3]).all()
    assert fitted.table()["state"].tolist() == [2, 5, 7]
    with pytest.raises(tdlab.Error, match="never seen"):
        fitted.policy(3)


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("how", [{}, {"greedy": True}, {"method": "q-learning"}])
def test_an_unknown_state_is_not_free(how, gamma, interpreted):
    rows = ["a,pay,10,END,1", "a,wander,1,mist,0"] * 20
    fitted = tdlab.fit(log(*rows, header="state,action,cost,next_state,done"), gamma=gamma, **how)
    assert fitted.policy.probabilities("a") == {"pay": 1, "wander": 0}
    assert by_label(fitted)["a"] == approx(10) and np.isnan(by_label(fitted)["mist"])
    assert fitted.behaviour_value > 5.5 and "'mist'" in fitted.notes[0]


def test_a_cut_bootstraps_and_an_ending_does_not():
    rows = "a,go,1,b,0,1", "c,go,1,b,1,0", "d,go,1,b,1,1", "b,go,10,END,1,0"
    fitted = tdlab.fit(log(*rows, header="s,a,r,sp,terminated,truncated"), gamma=0.9)
    assert by_label(fitted) == approx({"a": 10, "b": 10, "c": 1, "d": 1, "END": 0})


def test_a_lucky_action_tempts_only_the_greedy_answer():
    rows = log(*["a,usual,1,END,1", "a,usual,3,END,1"] * 49, *["a,lucky,9,END,1"] * 2)
    safe = tdlab.fit(rows)
    assert (safe.policy("a"), safe.policy.probabilities("a")) == (None, {})
    assert not safe.changed.any() and safe.start_value == approx(rows["reward"].mean())
    assert not safe.improves and "cannot show an improvement" in repr(safe)
    assert tdlab.fit(rows, greedy=True).policy("a") == "lucky"
    assert tdlab.fit(rows, min_count=2).policy("a") == "lucky"


def test_a_short_log_changes_nothing_though_its_commonest_actions_would_lose():
    rows = pd.read_csv(Path(__file__).parents[2] / "examples" / "maintenance_log.csv")[:60]
    fitted = tdlab.fit(rows, gamma=0.95)
    assert "go on as before" in fitted.verdict and fitted.estimate == fitted.behaviour
    assert fitted.start_value == approx(2_068, abs=0.5)
    assert fitted.table()["action"].isna().all() and not fitted.q_table()["probability"].any()


def test_a_state_takes_one_action_or_keeps_the_behaviour():
    rows = log(*["a,good,5,b,0", "a,bad,0,b,0", "b,x,1,END,1", "b,y,1,END,1"] * 30, "a,rare,6,b,0")
    fitted = tdlab.fit(rows)
    assert fitted.policy.probabilities("a") == {"good": 1, "bad": 0, "rare": 0}
    assert fitted.policy.probabilities("b") == {}
    assert fitted.changed.tolist() == [True, False, False]


def test_a_short_lucky_streak_does_not_beat_a_long_record():
    record = [*["a,proven,1,END,1"] * 900, *["a,proven,0,END,1"] * 100, *["a,poor,0,END,1"] * 200]
    assert tdlab.fit(log(*record, *["a,streak,1,END,1"] * 20)).policy("a") == "proven"


def test_rows_out_of_order_are_pointed_out():
    rows = drawn(ladder(), 400, policy=lambda _: "climb")[
        ["episode", "state", "reward", "next_state", "terminated"]
    ]
    assert not tdlab.fit(rows).notes
    assert "out of order" in tdlab.fit(rows[::-1]).notes[0]


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("costs", [False, True])
def test_a_plentiful_log_gives_the_optimum(costs, gamma):
    model = ladder(costs=costs)
    fitted, best = tdlab.fit(drawn(model, 50_000), gamma=gamma), tdlab.solve(model, gamma=gamma)
    assert tdlab.evaluate(model, completed(fitted, model), gamma=gamma).start_value == approx(
        best.start_value
    )
    assert fitted.low < best.start_value < fitted.high < fitted.low + 0.6
    assert fitted.behaviour_value == approx(tdlab.evaluate(model, gamma=gamma).start_value, abs=0.1)
    assert fitted.improves and fitted.gain.mean == approx(
        abs(fitted.start_value - fitted.behaviour_value)
    )


@pytest.mark.parametrize("states", [40, 900])
def test_values_are_those_of_the_counted_model(states):
    """On both sides of the size at which the solver changes."""
    random = np.random.default_rng(0)
    state, after = random.integers(states, size=(2, 30 * states))
    action, reward = random.integers(2, size=len(state)), random.normal(size=len(state))
    rows = pd.DataFrame({"s": state, "a": action, "r": reward + action, "sp": after})
    share = 1 / rows.groupby(["s", "a"])["r"].transform("size")
    model, fitted = tdlab.load(rows.assign(probability=share)), tdlab.fit(rows, gamma=0.9)
    assert fitted.changed.any()
    logged = fitted.counts / fitted.counts.sum(axis=1, keepdims=True)
    policy = np.where(fitted.changed[:, None], fitted.policy.weights.reshape(-1, 2), logged)
    assert fitted.values == approx(tdlab.evaluate(model, policy, gamma=0.9).values, abs=1e-5)
    greedy = tdlab.fit(rows, gamma=0.9, greedy=True)
    assert greedy.values == approx(tdlab.solve(model, gamma=0.9).values, abs=1e-5)


def test_the_seed_fixes_the_result():
    rows = drawn(ladder(), 400)
    first, again, other = (tdlab.fit(rows, seed=seed).estimate for seed in (1, 1, 2))
    assert first == again != other


def test_the_start_can_be_given():
    rows = log("a,x,1,b,0", "b,x,4,END,1")
    assert tdlab.fit(rows, gamma=0.5, start={"a": 0.5, "b": 0.5}).start_value == approx(3.5)
    with pytest.raises(tdlab.Error, match="'END' cannot be the start"):
        tdlab.fit(rows, start="END")


def test_without_a_discount():
    endless = drawn(replace(ladder(), time_limit=1), 20, policy=lambda _: "climb")
    with pytest.raises(tdlab.Error, match="gamma below 1"):
        tdlab.fit(endless, gamma=1)
    absorbed = log("a,x,-1,z", "z,x,0,z", header="s,a,r,sp")
    assert by_label(tdlab.fit(absorbed, gamma=1)) == {"a": -1, "z": 0}
    assert tdlab.fit(absorbed[1:], gamma=1).coverage.supported_steps == 0
    cut_in_a_loop = tdlab.fit(log("a,x,-1,END,1", "a,x,-1,b,0", "b,x,-1,b,0"), gamma=1)
    assert -np.inf < cut_in_a_loop.start_value < -1 and np.isnan(by_label(cut_in_a_loop)["b"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"passes": 1}, "needs a method"),
        ({"greedy": True, "method": "td"}, "Leave out the method"),
        ({"alpha": 0.1}, "setting of the method"),
        ({"episodes": "id"}, "Did you mean 'episode'"),
        ({"min_count": 1}, "at least 2"),
        ({"min_count": 5, "greedy": True}, "only the default policy"),
        ({"min_count": 5, "method": "td"}, "only the default policy"),
        ({"min_count": 5, "policy": "behaviour"}, "only the default policy"),
        ({"seed": 1, "policy": "behaviour"}, "seed has no effect"),
        ({"seed": 1, "method": "td"}, "Leave out the seed"),
        ({"sheet": "log"}, "no sheets"),
        ({"method": tdlab.TD(policy="uniform")}, "cannot follow a policy"),
        ({"method": tdlab.QLearning(epsilon=0.1)}, "epsilon has no effect"),
        ({"method": tdlab.Sarsa(temperature=1)}, "temperature has no effect"),
        ({"method": tdlab.MonteCarlo(exploring_starts=True)}, "exploring_starts has no effect"),
        ({"method": "q-learning", "policy": "greedy"}, "cannot judge"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.fit(example_6_4(), **options)
