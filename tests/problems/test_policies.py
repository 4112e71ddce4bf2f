import numpy as np
import pandas as pd
import pytest

import tdlab
from tdlab.problems.policies import as_policy

OFFERED = {"a": ["x", "y"], "b": ["y"]}


def pairs_from(states):
    def outcomes(state):
        return {action: [(1, "end", 1, True)] for action in OFFERED[state]}

    return tdlab.Model.from_function(outcomes, states).pairs


PAIRS = pairs_from(["a", "b"])
MIXED = {"a": {"x": 0.25, "y": 0.75}, "b": "y"}


@pytest.mark.parametrize(
    ("given", "weights"),
    [
        ("uniform", [0.5, 0.5, 1]),
        (MIXED, [0.25, 0.75, 1]),
        (MIXED.__getitem__, [0.25, 0.75, 1]),
        (as_policy(MIXED, pairs_from(["b", "a"])), [0.25, 0.75, 1]),
        (np.array([[0.25, 0.75], [0, 1], [0.5, 0.5]]), [0.25, 0.75, 1]),
        ([[0.25, 0.75], [0, 1], [0, 0]], [0.25, 0.75, 1]),
        (np.array([0, 1, 0]), [1, 0, 1]),
        (["x", "y", None], [1, 0, 1]),
        ({"a": "y"}, [0, 1, 0]),
        (pd.DataFrame({"State": ["b", "a", "end"], "Action": ["y", "x", None]}), [1, 0, 1]),
        (pd.DataFrame({"s": ["a", "a"], "a": ["x", "y"], "p": ["1/4", "75%"]}), [0.25, 0.75, 0]),
    ],
)
def test_forms(given, weights):
    assert as_policy(given, PAIRS).weights.tolist() == weights


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"b": "x"}, "state 'b' takes action 'x', not offered"),
        ({"a": {"x": 0.5}}, "sum to 0.5"),
        ({"a": {"x": 1.5, "y": -0.5}}, "probability -0.5"),
        ({"a": [[1], [0, 1]]}, "is not a number"),
        ({"a": "z"}, "state 'a': Unknown action 'z'"),
        ({"c": "x"}, "Unknown state 'c'"),
        (np.zeros(7), "shape"),
        (3, "A policy is"),
        (pd.DataFrame({"where": ["a"], "action": ["x"]}), "needs the columns state, action"),
        (pd.DataFrame({"state": ["a", "b"], "action": ["x", "x"]}), "row 1: .*not offered"),
    ],
)
def test_bad_policies(given, message):
    with pytest.raises(tdlab.Error, match=message):
        as_policy(given, PAIRS)


def test_a_hidden_state_follows_the_one_it_looks_like():
    model = tdlab.load("Blackjack-v1")
    policy = as_policy(
        {(21, 5, 1): 1, (21, 6, 1): 1, "21,6,natural": 0}, model.pairs, model.looks_like
    )
    assert (policy((21, 5, "natural")), policy((21, 6, "natural"))) == (1, 0)


@pytest.mark.parametrize(
    ("rows", "weights"), [("a,,\nb,y,1\n", [0, 0, 1]), ("a,,\nb,,\n", [0, 0, 0])]
)
def test_a_blank_action_says_nothing(tmp_path, rows, weights):
    (tmp_path / "policy.csv").write_text(f"state,action,probability\n{rows}")
    assert as_policy(tmp_path / "policy.csv", PAIRS).weights.tolist() == weights


def test_a_number_matches_its_label_however_it_was_saved(tmp_path):
    prices = pd.DataFrame({"s": "a", "a": ["0.50", "1.0", "2.5"], "sp": "a", "p": 1, "r": 1})
    for action, weights in ("0.5", [1, 0, 0]), ("1.0", [0, 1, 0]), ("1", [0, 1, 0]):
        (tmp_path / "policy.csv").write_text(f"state,action\na,{action}\n")
        assert (
            as_policy(tmp_path / "policy.csv", tdlab.load(prices).pairs).weights.tolist() == weights
        )


def test_a_function_that_draws_its_action_is_not_frozen_into_a_table():
    rng = np.random.default_rng(0)

    def explores(state):
        return "x" if state == "a" and rng.random() < 0.1 else "y"

    with pytest.raises(tdlab.Error, match=r"different answers.*\{action: probability\}"):
        as_policy(explores, PAIRS)
