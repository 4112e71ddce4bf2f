"""No option of `solve` or `evaluate` is ignored, and a wrong guess gets the right name."""

import pickle

import numpy as np
import pytest

import tdlab

CLIFF = tdlab.load("cliff")


@pytest.mark.parametrize("function", [tdlab.solve, tdlab.evaluate])
@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (CLIFF, {"time_limit": 10}, "use --horizon"),
        ("FrozenLake-v1", {"max_episode_steps": 10}, "use --horizon"),
        (CLIFF, {"discount": 0.9}, "gamma="),
        ("cliff", {"discount_factor": 0.9}, "gamma="),
        ("FrozenLake-v1", {"gama": 0.9}, "gamma="),
        (CLIFF, {"epsilon": 1e-3}, "tolerance="),
        (CLIFF, {"history": "no"}, "True or False"),
        (CLIFF, {"in_place": True, "horizon": 3}, "horizon|no effect"),
    ],
)
def test_options_of_both(function, problem, options, message):
    with pytest.raises(tdlab.Error, match=message):
        function(problem, **options)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (tdlab.evaluate, {"in_place": True}, "Give sweeps"),
        (tdlab.evaluate, {"max_iterations": 3}, "sweeps="),
        (tdlab.evaluate, {"sweeps": 3, "average": True}, "give gamma"),
        (tdlab.solve, {"max_iter": 3}, "mean max_iterations="),
        (tdlab.solve, {"method": "policy-iteration", "in_place": True}, "Give sweeps"),
        (tdlab.solve, {"method": "value-iteration", "sweeps": 3}, "no evaluation sweeps"),
        (tdlab.solve, {"sweeps": 3, "average": True}, "give gamma"),
    ],
)
def test_options_of_one(function, options, message):
    with pytest.raises(tdlab.Error, match=message):
        function(CLIFF, **options)


def test_a_history_keeps_residuals_and_times():
    model = tdlab.Model.from_arrays([[[1]]], [1], axes="sas", gamma=0.5)
    for result in tdlab.solve(model, history=True), tdlab.evaluate(model, history=True):
        assert [step.residual for step in result.history[:3]] == [0.5, 0.25, 0.125]
        assert (np.diff([0, *(step.seconds for step in result.history)]) > 0).all()
    exact = tdlab.solve("dyna-maze", method="policy-iteration", history=True).history
    assert exact[0].residual > 0.1 and exact[-1].residual < 1e-12


def test_a_policy_that_knows_the_time_survives_pickling():
    best = tdlab.solve("gambler", goal=8, horizon=3)
    copy = pickle.loads(pickle.dumps(best.policy))
    assert tdlab.evaluate(best.model, copy).values == pytest.approx(best.values)
    with pytest.raises(tdlab.Error, match="changes with the time"):
        tdlab.evaluate(best.model, copy, average=True)
