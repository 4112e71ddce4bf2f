import json
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx
from sample_logs import drawn, example_6_4, ladder, log, retries


@pytest.fixture
def fit(command):
    """Runs the command on a log, and gives its exit status and what it printed."""

    def run(log, *options):
        Path("log.csv").write_text(log if isinstance(log, str) else log.to_csv(index=False))
        return command("fit", "log.csv", *options)

    return run


@pytest.mark.parametrize(("options", "of_a"), [([], 0.75), (["--method", "monte-carlo"], 0)])
def test_example_6_4_as_json(fit, options, of_a):
    result = json.loads(fit(example_6_4(), "--gamma", "1", "--json", *options)[1])
    assert result["values"] == approx({"A": of_a, "B": 0.75, "END": 0})
    assert result["counts"]["B"] == {"go": 8}
    assert result["low"] < result["start_value"] == result["behaviour_value"] < result["high"]


def test_states_of_several_columns_and_infinite_bounds(fit):
    text = "stock,day,action,reward,done\n1,12,sell,3,true\n11,2,sell,5,true"
    result = json.loads(fit(text, "--state", "stock,day", "--json")[1])
    assert (result["values"], result["low"]) == ({"1,12": 3, "11,2": 5}, "-inf")


def test_the_option_that_an_ambiguous_log_asks_for(fit):
    text = "s,a,r,sp\n1,0,-1,9\n"
    status, out, error = fit(text)
    assert (status, out) == (2, "") and "--endings" in error
    assert json.loads(fit(text, "--endings", "--json")[1])["values"] == {"1": -1, "9": 0}
    unknown = json.loads(fit(text, "--no-endings", "--gamma", "0.5", "--json")[1])
    assert unknown["values"] == {"1": -2, "9": None}


def test_a_written_policy_can_be_judged_on_another_log(fit):
    out = fit(drawn(ladder(costs=True), 5_000), "--out", "states.csv", "--out-q", "pairs.csv")[1]
    assert "held-out" in out and "a saving" in out
    assert pd.read_csv("states.csv")["state_rows"].sum() == 5_000
    other = drawn(ladder(costs=True), 5_000, seed=1)
    result = json.loads(fit(other, "--policy", "pairs.csv", "--json")[1])
    assert result["method"] == "given" and result["high"] < result["behaviour_value"]


def test_every_form_of_the_policy_is_blank_where_nothing_is_changed(fit):
    rows = log(*["a,x,0,b,0", "b,x,0,END,1", "a,y,0,b,0", "b,y,4,END,1"] * 50)
    options = "--gamma", "1", "--json"
    result = json.loads(fit(rows, *options, "--out", "out.csv", "--out-q", "out-q.csv")[1])
    assert (result["policy"], result["changed"]) == ({"b": "y"}, ["b"])
    assert result["probabilities"] == {"a": {}, "b": {"x": 0, "y": 1}}
    assert pd.read_csv("out.csv")["action"].fillna("").tolist() == ["", "y", ""]
    for name in "out.csv", "out-q.csv":
        again = json.loads(fit(rows, *options, "--policy", name)[1])
        assert (again["policy"], again["start_value"]) == ({"b": "y"}, approx(4))


def test_a_file_with_no_actions_is_the_behaviour(fit):
    assert "go on as before" in fit(example_6_4(), "--out", "out.csv")[1]
    result = json.loads(fit(example_6_4(), "--policy", "out.csv", "--json")[1])
    assert (result["policy"], result["start_value"]) == ({}, result["behaviour_value"])


def test_a_mix_of_actions_is_written_whole(fit):
    fit(log("a,x,0,END,1", *["a,y,4,END,1"] * 3), "--policy", "behaviour", "--out", "out.csv")
    written = pd.read_csv("out.csv").dropna(subset="action")
    assert dict(zip(written["action"], written["probability"], strict=True)) == {
        "x": 0.25,
        "y": 0.75,
    }


def test_a_policy_with_an_unlogged_action_is_not_written_as_blank(fit):
    Path("rule.csv").write_text("state,action\nA,fly\nB,go\n")
    status, _, error = fit(example_6_4(), "--policy", "rule.csv", "--out", "out.csv")
    assert status == 2 and "never logged" in error and not Path("out.csv").exists()


def test_the_option_that_a_time_limit_asks_for(fit):
    rows = retries(3_000)
    rows = rows.assign(terminated=rows["terminated"] | rows["truncated"]).drop(columns="truncated")
    assert "--done-at-limit" in fit(rows, "--gamma", "1")[2]
    for answer, action in ("--done-at-limit", "pay"), ("--no-done-at-limit", "retry"):
        assert json.loads(fit(rows, "--gamma", "1", answer, "--json")[1])["policy"] == {
            "open": action
        }


def test_a_picture(fit, tmp_path):
    assert fit(example_6_4(), "--plot", "values.svg")[0] == 0
    assert "in-sample" in (tmp_path / "values.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "log.csv"], "overwritten"),
        (["--n", "3"], "Add --method"),
        (["--plot", "values.txt"], "Cannot draw"),
    ],
)
def test_refusals(fit, options, message):
    status, _, error = fit(example_6_4(), *options)
    assert status == 2 and message in error
