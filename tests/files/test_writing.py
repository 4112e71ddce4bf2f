import csv

import pandas as pd
import pytest

import tdlab
from tdlab.files.writing import write_csv
from tdlab.problems.policies import as_policy

LABELS = ["=1+1", "+a", "-b", "@c", "'=d", "'e", "007", "NA", 'x,"y"', "two\nlines", "état", "-5"]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_csv(pd.DataFrame({"=name": ["=1+1", -3, None], "value": -1.5}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["'=name", "value"], ["'=1+1", "-1.5"], ["-3", "-1.5"], ["", "-1.5"]]


def test_labels_read_back_unchanged(tmp_path):
    table = {"state": LABELS, "action": LABELS, "next_state": LABELS, "p": 1, "reward": -1}
    write_csv(pd.DataFrame(table), tmp_path / "model.csv")
    assert list(tdlab.load(tmp_path / "model.csv").states) == LABELS


@pytest.mark.parametrize("name", ["cliff", "blackjack", "gambler"])
def test_a_written_policy_reads_back(tmp_path, name):
    policy = tdlab.solve(name).policy
    states = policy.pairs.states
    actions = pd.Series([policy(state) for state in states])
    write_csv(
        pd.DataFrame(states.to_columns() | {"action": actions, "value": 0}), tmp_path / "p.csv"
    )
    assert (
        as_policy(tmp_path / "p.csv", policy.pairs).likeliest.tolist() == policy.likeliest.tolist()
    )
