"""Policies that loop, that have gaps, and that know the time."""

import math

import numpy as np
import pytest
from planning.models import END, from_rows, scrambled

import tdlab

FORK = (0, 0, END, 1, 1), (0, 1, 1, 1, 0), (1, 0, 2, 1, 1), (2, 0, 1, 1, -1)


@pytest.mark.parametrize(("reward", "value"), [(-1, -math.inf), (0, 0), (1, math.inf)])
def test_a_policy_that_loops(reward, value):
    result = tdlab.evaluate(from_rows((0, 0, 0, 1, reward), (0, 1, END, 1, -5)), {0: 0}, gamma=1)
    assert (result.start_value, result.q[0, 1]) == (value, -5)
    assert "state 0" in result.notes[0]


def test_an_undefined_return_matters_only_where_it_is_reached():
    avoiding = tdlab.evaluate(from_rows(*FORK), [0, 0, 0], gamma=1)
    assert avoiding.start_value == 1
    assert np.isnan(avoiding.values[1:]).all()
    with pytest.raises(tdlab.UndefinedError, match=r"state [12]"):
        tdlab.evaluate(from_rows(*FORK), [1, 0, 0], gamma=1)


@pytest.mark.parametrize("horizon", [None, 3])
def test_a_gap_in_the_policy_matters_only_where_it_is_reached(horizon):
    model = from_rows(*FORK)
    avoiding = tdlab.evaluate(model, {0: 0, 1: 0}, horizon=horizon)
    assert avoiding.start_value == 1
    assert np.isnan(avoiding.values[1:]).all()
    with pytest.raises(tdlab.Error, match="no action for state 2"):
        tdlab.evaluate(model, {0: 1, 1: 0}, horizon=horizon)


def test_a_gap_beyond_the_horizon_is_not_reached():
    assert tdlab.evaluate(from_rows(*FORK), {0: 1, 1: 0}, gamma=1, horizon=2).start_value == 1


def test_the_best_policy_changes_as_time_runs_out():
    model = from_rows((0, 0, 0, 1, 1), (0, 1, END, 1, 2.5))
    best = tdlab.solve(model, gamma=1, horizon=4)
    assert (best.start_value, best.q.tolist()) == (5.5, [[5.5, 2.5]])
    assert [best.policy.at(step)(0) for step in range(4)] == [0, 0, 0, 1]
    assert tdlab.evaluate(model, best.policy, gamma=1).start_value == 5.5
    assert tdlab.evaluate(model, best.policy, gamma=1, horizon=3).start_value == 3
    assert tdlab.evaluate(model, best.policy.at(0), gamma=1, horizon=4).start_value == 4
    with pytest.raises(tdlab.Error, match="covers 4 steps"):
        tdlab.evaluate(model, best.policy, horizon=5)


@pytest.mark.parametrize(("gamma", "horizon"), [(1, 1), (1, 30), (0.5, 200), (1, 900)])
def test_a_horizon_agrees_with_plain_backward_induction(gamma, horizon):
    model = scrambled(12, seed=1, leak=0.3, gamma=gamma)
    V = np.zeros(12)
    for _ in range(horizon):
        G = model.reward + gamma * V[model.next_state] * ~model.terminated
        V = np.bincount(model.outcome_pair, model.probability * G).reshape(12, 3).max(axis=1)
    best = tdlab.solve(model, horizon=horizon)
    assert np.abs(best.values - V).max() <= best.error_bound < 1e-9
    assert tdlab.evaluate(model, best.policy).values == pytest.approx(V, abs=1e-9)


def test_a_long_horizon_stops_once_values_settle():
    best = tdlab.solve("Taxi-v4", gamma=1, horizon=10**6)
    assert (best.start_value, best.converged) == (pytest.approx(7.93), True)
    assert best.iterations < 40
    assert tdlab.evaluate(best.model, best.policy, gamma=1).start_value == pytest.approx(7.93)


def test_a_schedule_too_large_is_refused_only_when_asked_for(monkeypatch):
    monkeypatch.setattr("tdlab.planning.horizon.MOST_SCHEDULE_BYTES", 300)
    best = tdlab.solve("FrozenLake-v1", horizon=100)
    with pytest.raises(tdlab.Error, match="solve with horizon=k"):
        best.policy.at(1)


@pytest.mark.parametrize(
    "job",
    [
        tdlab.solve,
        tdlab.evaluate,
        lambda model, **limit: tdlab.solve(model, gamma=1, horizon=50, **limit),
    ],
)
def test_a_limit_on_work(job):
    model = scrambled(1_000, seed=0)
    job(model, max_work=10**7)
    with pytest.raises(tdlab.WorkLimitError):
        job(model, max_work=50_000)
