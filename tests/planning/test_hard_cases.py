"""Tiny problems that break solvers. Each case says why."""

import json
from pathlib import Path

import pytest
from planning.models import from_columns

import tdlab

CASES = json.loads(Path(__file__).with_name("hard_mdps.json").read_text())
METHODS = {
    "automatic": {},
    "policy-iteration": {"method": "policy-iteration"},
    "value-iteration": {"method": "value-iteration"},
    "generalized": {"sweeps": 5},
}
REFUSALS = {
    "unbounded": r"unbounded .* state [01] .* discount .* horizon",
    "undefined_return": r"undefined .* state [01], .* discount .* horizon",
    "bad_probabilities": "probabilit",
    "non_finite_reward": "not a finite number",
    "state_without_actions": "has no actions",
}


def model_of(case):
    *columns, reward, terminated = zip(*case["rows"], strict=True)
    rewards = [float(each) for each in reward]
    return from_columns(*columns, rewards, terminated, start=case["start"], gamma=case["gamma"])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hard_case(case, method, monkeypatch):
    monkeypatch.setattr("tdlab.planning.named.MOST_ITERATIONS", 3_000)  # only to save time
    expected = case["expect"]
    if "inf" in expected.get("values", {}).values():
        expected = {"refusal": "unbounded"}
    if "refusal" in expected:
        with pytest.raises(tdlab.Error, match=REFUSALS[expected["refusal"]]):
            tdlab.solve(model_of(case), **METHODS[method])
        return
    solution = tdlab.solve(model_of(case), **METHODS[method])
    earned = tdlab.evaluate(solution.model, solution.policy)
    assert solution.converged
    assert solution.error_bound <= 1e-6
    for state, value in expected["values"].items():
        assert solution.values[int(state)] == pytest.approx(float(value), abs=1e-6, rel=0)
        assert earned.values[int(state)] == pytest.approx(float(value), abs=1e-6, rel=0)
    for state, actions in expected.get("optimal_actions", {}).items():
        assert solution.optimal_actions(int(state)) == actions
        assert solution.policy(int(state)) in actions


def test_ties_in_rounding_do_not_keep_policy_iteration_going():
    case = next(case for case in CASES if case["name"] == "rounding_ties")
    assert tdlab.solve(model_of(case), method="policy-iteration").iterations <= 3
