"""A log's measured columns, in bins."""

import pickle

import numpy as np
import pandas as pd
import pytest

import tdlab

COLUMNS = {"state": ["wear", "shift"], "next_state": ["next_wear", "next_shift"], "gamma": 0.9}
BINS = tdlab.Bins({"wear": 2}, low=0, high=2)


@pytest.fixture
def log():
    random = np.random.default_rng(0)
    wear, shift = 2 * random.random(601), random.choice(["day", "night"], 601)
    action = random.choice(["run", "fix"], 600)
    return pd.DataFrame(
        {"wear": wear[:-1], "shift": shift[:-1], "next_wear": wear[1:], "next_shift": shift[1:]}
        | {"action": action, "reward": 1.0 * ((action == "fix") == (wear[:-1] >= 1))}
    )


def test_bins_give_the_fit_of_a_log_that_was_binned_first(log, tmp_path):
    first = log.assign(wear=(log.wear // 1).astype(int), next_wear=(log.next_wear // 1).astype(int))
    expected = tdlab.fit(first, **COLUMNS)
    log.to_csv(tmp_path / "log.csv", index=False, sep=";", decimal=",")
    for source in log, tmp_path / "log.csv":
        fitted = tdlab.fit(source, state_bins=BINS, **COLUMNS)
        assert (fitted.q == expected.q).all() and fitted.start_value == expected.start_value
    policy = pickle.loads(pickle.dumps(fitted)).policy
    assert [policy((0.99, "day")), policy((1.0, "day")), policy((70, "night"))] == [
        "run",
        "fix",
        "fix",
    ]
    judged = tdlab.fit(log, state_bins=BINS, policy=policy, **COLUMNS)
    assert judged.start_value == pytest.approx(10)


def test_integers_in_bins_are_not_taken_for_positions():
    log = pd.DataFrame(
        {"state": np.arange(100), "action": "go", "reward": np.arange(100), "done": 1}
    )
    fitted = tdlab.fit(log, state_bins=2, policy="behaviour")
    assert fitted.values.tolist() == [24.5, 74.5] and fitted.policy(99) == "go"


def test_the_refusal_names_the_option_that_mends_it(log):
    with pytest.raises(tdlab.Error, match=r"--state-bins wear=8 \(state_bins={'wear': 8}\)"):
        tdlab.fit(log, **COLUMNS)
    assert len(tdlab.fit(log, state_bins={"wear": 8}, **COLUMNS).values) == 16


@pytest.mark.parametrize(
    ("cell", "words"), [("worn", "wear is 'worn'"), (np.inf, "wear is inf"), (None, "blank")]
)
def test_a_cell_that_is_no_number_is_refused(log, cell, words):
    log = log.astype({"wear": object})
    log.loc[7, "wear"] = cell
    with pytest.raises(tdlab.Error, match=f"7.*{words}"):
        tdlab.fit(log, state_bins=BINS, **COLUMNS)
