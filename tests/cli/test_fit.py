import json
import sys

import pandas as pd
import pytest
from pytest import approx
from sample_logs import drawn, example_6_4, ladder

from tdlab.cli import main


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    """Runs the command on a log, and gives its exit status and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(log, *options):
        (tmp_path / "log.csv").write_text(log if isinstance(log, str) else log.to_csv(index=False))
        monkeypatch.setattr(sys, "argv", ["tdlab", "fit", "log.csv", *options])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(("options", "of_a"), [([], 0.75), (["--method", "monte-carlo"], 0)])
def test_example_6_4_as_json(fit, options, of_a):
    result = json.loads(fit(example_6_4(), "--gamma", "1", "--json", *options)[1])
    assert result["values"] == approx({"A": of_a, "B": 0.75, "END": 0})
    assert (result["policy"], result["counts"]["B"]) == ({"A": "go", "B": "go"}, {"go": 8})
    assert result["low"] < result["start_value"] == result["behaviour_value"] < result["high"]


def test_states_of_several_columns_and_infinite_bounds(fit):
    log = "stock,day,action,reward,done\n1,12,sell,3,true\n11,2,sell,5,true"
    result = json.loads(fit(log, "--state", "stock,day", "--json")[1])
    assert (result["values"], result["low"]) == ({"1,12": 3, "11,2": 5}, "-inf")


def test_the_option_that_an_ambiguous_log_asks_for(fit):
    log = "s,a,r,sp\n1,0,-1,9\n"
    status, out, error = fit(log)
    assert (status, out) == (2, "") and "--endings" in error
    assert json.loads(fit(log, "--endings", "--json")[1])["values"] == {"1": -1, "9": 0}
    unknown = json.loads(fit(log, "--no-endings", "--gamma", "0.5", "--json")[1])
    assert unknown["values"] == {"1": -2, "9": None}


def test_a_written_policy_can_be_judged_on_another_log(fit):
    out = fit(drawn(ladder(costs=True), 5_000), "--out", "states.csv", "--out-q", "pairs.csv")[1]
    assert "held-out" in out and "a saving" in out
    assert pd.read_csv("states.csv")["state_rows"].sum() == 5_000
    other = drawn(ladder(costs=True), 5_000, seed=1)
    result = json.loads(fit(other, "--policy", "pairs.csv", "--json")[1])
    assert result["method"] == "given" and result["high"] < result["behaviour_value"]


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
