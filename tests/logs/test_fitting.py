from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sample_logs import by_label, drawn, example_6_4, ladder, log

import tdlab


def test_example_6_4_by_batch_td():
    fitted = tdlab.fit(example_6_4(), gamma=1)
    assert by_label(fitted) == approx({"A": 0.75, "B": 0.75, "END": 0})
    assert fitted.start_value == fitted.behaviour_value == approx(0.75)
    assert fitted.low < 0.5 and fitted.high > 0.9


@pytest.mark.parametrize("how", [{}, {"greedy": True}, {"method": "q-learning"}])
def test_an_action_that_was_never_logged_is_unknown(how, interpreted):
    fitted = tdlab.fit(log("a,x,-1,END,1", "b,y,-2,END,1"), gamma=0.9, **how)
    assert (fitted.policy("a"), fitted.policy.probabilities("b")) == ("x", {"y": 1})
    np.testing.assert_allclose(fitted.q[:2], [[-1, np.nan], [np.nan, -2]])
    assert fitted.counts.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert (fitted.low, fitted.high) == (-np.inf, np.inf)
    with pytest.raises(tdlab.Error, match="'c' was never seen"):
        fitted.policy("c")


def test_a_state_over_several_columns():
    rows = log("1,12,sell,3,true", "11,2,sell,5,true", header="stock,day,action,reward,done")
    table = tdlab.fit(rows, state="stock,day").table()
    shown = table[["stock", "day", "action", "value", "action_rows"]].to_numpy().tolist()
    assert shown == [[1, 12, "sell", 3, 1], [11, 2, "sell", 5, 1]]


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
    assert safe.policy.probabilities("a") == approx({"usual": 0.98, "lucky": 0.02})
    assert not safe.changed.any() and safe.start_value == approx(rows["reward"].mean())
    assert not safe.improves and "cannot show an improvement" in repr(safe)
    assert tdlab.fit(rows, greedy=True).policy("a") == "lucky"
    assert tdlab.fit(rows, min_count=2).policy("a") == "lucky"


@pytest.mark.parametrize("usual", [3, 8])
def test_no_luck_makes_a_rarer_action_the_likeliest(usual):
    rows = log(*["a,lucky,1000,END,1"] * 2, *["a,usual,0,END,1"] * usual, *["b,x,0,END,1"] * 900)
    fitted = tdlab.fit(rows)
    assert 2 / (2 + usual) < fitted.policy.probabilities("a")["lucky"] < 0.5
    assert fitted.policy("a") == "usual" and not fitted.changed.any()


def test_the_lean_by_hand():
    """The rewards have a variance of 1/2, and there are nine rows."""
    rows = log(*["a,same,0,END,1"] * 5, *["a,better,1,END,1", "a,worse,-1,END,1"] * 2)
    fitted, ahead = tdlab.fit(rows), 1 / (0.5**0.5 * 3)
    scaled = np.array([5, 2 * np.exp(ahead), 2 * np.exp(-10 * ahead)])
    assert fitted.policy.weights == approx(scaled / scaled.sum())
    assert fitted.start_value == approx(0) and fitted.low == fitted.behaviour.low
    assert fitted.high == approx(fitted.behaviour.high + fitted.values[0])


def test_the_policy_from_a_short_log_is_seldom_worse_than_the_behaviour():
    random = np.random.default_rng(0)
    P, R = random.dirichlet(np.ones(10), (10, 3)), random.normal(size=(10, 3))
    model = tdlab.Model.from_arrays(P, R, axes="sas", start=0, time_limit=10**6)
    usual, worse = tdlab.evaluate(model, gamma=0.9).start_value, {"leaning": 0, "copied": 0}
    for seed in range(20):
        rows = drawn(model, 120, seed).drop(columns="behaviour_probability")
        for name, policy in ("leaning", None), ("copied", "behaviour"):
            fitted = tdlab.fit(rows, gamma=0.9, policy=policy)
            worse[name] += tdlab.evaluate(model, fitted.policy, gamma=0.9).start_value < usual
    assert worse["leaning"] <= 1 and worse["copied"] >= 5


def test_a_state_takes_one_action_or_keeps_the_behaviour():
    rows = log(*["a,good,5,b,0", "a,bad,0,b,0", "b,x,1,END,1", "b,y,1,END,1"] * 30, "a,rare,6,b,0")
    fitted = tdlab.fit(rows)
    assert fitted.policy.probabilities("a") == {"good": 1, "bad": 0, "rare": 0}
    assert fitted.policy.probabilities("b") == {"x": 0.5, "y": 0.5}
    assert fitted.changed.tolist() == [True, False, False]


def test_always_taking_the_named_action_is_valued_apart_from_a_mix():
    fitted = tdlab.fit(log(*["a,common,0,END,1"] * 6, *["a,rare,10,END,1"] * 4))
    assert (fitted.policy("a"), fitted.start_value, fitted.one_action.mean) == ("common", 4, 0)
    assert "another policy" in repr(fitted)
    decided = tdlab.fit(log(*["a,common,0,END,1"] * 60, *["a,rare,10,END,1"] * 40))
    assert (decided.policy("a"), decided.start_value, decided.one_action) == ("rare", 10, None)


def test_a_short_lucky_streak_does_not_beat_a_long_record():
    record = [*["a,proven,1,END,1"] * 900, *["a,proven,0,END,1"] * 100, *["a,poor,0,END,1"] * 200]
    assert tdlab.fit(log(*record, *["a,streak,1,END,1"] * 20)).policy("a") == "proven"


def test_stated_probabilities_are_the_behaviour_to_keep():
    rows = log("a,x,1,END,1,0.8", "a,y,2,END,1,0.2", header="s,a,r,sp,done,behaviour_probability")
    assert tdlab.fit(rows).policy.probabilities("a") == approx({"x": 0.8, "y": 0.2})
    impossible = rows.assign(behaviour_probability=[0.9, 0.6])
    copied = tdlab.fit(impossible.assign(r=1))  # with nothing to lean towards
    assert copied.policy.probabilities("a") == {"x": 0.5, "y": 0.5}


@pytest.mark.parametrize("how", [{}, {"policy": "behaviour"}])
@pytest.mark.parametrize("outcome", ["reward", "cost"])
def test_of_equally_likely_actions_the_better_is_shown(how, outcome):
    header = f"s,a,{outcome},sp,done,behaviour_probability"
    rows = log(*["s,x,1,END,1,0.5", "s,y,2,END,1,0.5"] * 2, header=header)
    assert tdlab.fit(rows, **how).policy("s") == {"reward": "y", "cost": "x"}[outcome]


def test_rows_out_of_order_are_pointed_out():
    rows = drawn(ladder(), 400, policy=lambda _: "climb")[
        ["episode", "state", "reward", "next_state", "terminated"]
    ]
    assert not tdlab.fit(rows).notes
    assert "out of order" in tdlab.fit(rows[::-1]).notes[0]


def test_a_time_limit_flagged_as_an_ending_is_pointed_out():
    lake = tdlab.load("FrozenLake-v1", time_limit=8)
    rows = tdlab.train(lake, tdlab.TD(), steps=2_000, log=True).log
    cut = (rows["truncated"] & ~rows["terminated"]).sum()
    merged = rows.assign(terminated=rows["terminated"] | rows["truncated"], truncated=False)
    (note,) = [note for note in tdlab.fit(merged).notes if "time limit" in note]
    assert int(note.split()[0]) >= cut > 10 and "step 8," in note
    assert "time limit" not in str(tdlab.fit(rows))

    clock = 16 * merged.groupby("episode").cumcount()
    with_a_clock = merged.assign(
        state=rows["state"] + clock, next_state=rows["next_state"] + clock + 16
    )
    assert "time limit" not in str(tdlab.fit(with_a_clock))


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("costs", [False, True])
def test_a_plentiful_log_gives_the_optimum(costs, gamma):
    model = ladder(costs=costs)
    fitted, best = tdlab.fit(drawn(model, 50_000), gamma=gamma), tdlab.solve(model, gamma=gamma)
    assert tdlab.evaluate(model, fitted.policy, gamma=gamma).start_value == approx(best.start_value)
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
    assert fitted.values == approx(tdlab.evaluate(model, fitted.policy, gamma=0.9).values, abs=1e-5)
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
    tempting = tdlab.fit(log(*["a,stay,1,a,0", "a,go,0,END,1"] * 30), gamma=1)
    assert tempting.policy.probabilities("a")["go"] > 0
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
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.fit(example_6_4(), **options)
