"""The options of `solve`, and what it says."""

import math

import numpy as np
import pytest
from planning.models import END, from_rows, scrambled, slippery_grid, walk

import tdlab

WAIT_OR_LEAVE = (0, 0, 0, 1, -1), (0, 1, END, 1, -5)


def test_a_limit_on_iterations_is_honoured_and_reported():
    three = tdlab.solve(from_rows((0, 0, 0, 1, 1)), gamma=0.5, max_iterations=3, history=True)
    assert [each.values[0] for each in three.history] == [1, 1.5, 1.75]
    assert (three.values[0], three.iterations, three.converged) == (1.75, 3, False)
    assert three.error_bound >= 0.25
    assert "Not converged: after 3 iterations" in repr(three)


def test_a_named_method_that_would_take_too_long_hands_over_and_says_so(monkeypatch):
    monkeypatch.setattr("tdlab.planning.named.MOST_ITERATIONS", 100)
    best = tdlab.solve(from_rows((0, 0, 0, 1, 1)), gamma=0.9999, method="value-iteration")
    assert best.values[0] == pytest.approx(10_000)
    assert "automatic method finished" in best.notes[0]


@pytest.mark.parametrize("first", [{0: 0}, {0: 1}, "uniform"])
@pytest.mark.parametrize("sweeps", [None, 2])
def test_policy_iteration_from_any_first_policy(first, sweeps):
    best = tdlab.solve(from_rows(*WAIT_OR_LEAVE), gamma=1, policy=first, sweeps=sweeps)
    assert (best.values[0], best.policy(0), best.converged) == (-5, 1, True)


def test_one_sweep_for_each_improvement_is_value_iteration():
    model = scrambled(20, seed=0, gamma=0.9)
    one, other = (tdlab.solve(model, sweeps=k, max_iterations=9, history=True) for k in (1, None))
    assert np.array_equal([i.values for i in one.history], [i.values for i in other.history])


def test_an_end_written_as_a_free_loop():
    best = tdlab.solve(
        from_rows((0, 0, 1, 1, -1), (1, 0, 1, 1, 0)), gamma=1, method="policy-iteration"
    )
    assert (best.values.tolist(), best.notes) == ([-1, 0], ())


def test_a_task_that_never_ends():
    model = from_rows((0, 0, 0, 1, 1), (0, 1, 1, 1, 0), (1, 0, 1, 1, 2))
    with pytest.raises(tdlab.UnboundedError, match=r"discount .* horizon"):
        tdlab.solve(model, gamma=1)
    for gamma, value, action in (0.9, 18, 1), (0.1, 10 / 9, 0), (0, 1, 0):
        best = tdlab.solve(model, gamma=gamma)
        assert (best.values[0], best.policy(0)) == (pytest.approx(value), action)


def test_costs_are_reported_as_costs_and_missing_actions_as_infinitely_bad():
    best = tdlab.solve(from_rows((0, 0, 1, 1, -1), (1, 1, 0, 1, -4), costs=True), gamma=0.5)
    assert best.q == pytest.approx(np.array([[4, math.inf], [math.inf, 6]]))
    assert best.table()["value"].tolist() == pytest.approx([4, 6])
    assert best.optimal_actions(1) == [1]


def test_notes_say_when_the_policy_never_ends():
    resting = tdlab.solve(from_rows((0, 0, 0, 1, 0), (0, 1, END, 1, -1)), gamma=1)
    assert resting.notes == ("The policy may never end the episode from state 0.",)
    assert "minus infinity at state 0" in tdlab.solve(from_rows((0, 0, 0, 1, -1)), gamma=1).notes[0]


def test_a_fair_bet_is_no_gain_whatever_the_rounding():
    model = from_rows((0, 0, 0, 0.1, 3), (0, 0, 0, 0.3, -1), (0, 0, 0, 0.6, 0), (0, 1, END, 1, 2))
    assert tdlab.solve(model, gamma=1).values[0] == 2


def test_a_tiny_loss_for_ever_is_not_taken_for_a_tie():
    model = from_rows(
        (0, 0, 0, 1, 0), (0, 1, 0, 1 - 1e-9, -1e-9), (0, 1, END, 1e-9, 0), (1, 0, END, 1, 1e9)
    )
    assert tdlab.solve(model, gamma=1).policy(0) == 0


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e12, 1e200])
@pytest.mark.parametrize("gamma", [0.99, 1])
def test_the_size_of_rewards_does_not_matter(scale, gamma):
    plain, scaled = (tdlab.solve(slippery_grid(12, step=-s)[0], gamma=gamma) for s in (1, scale))
    assert scaled.converged
    assert scaled.error_bound < 1e-6 * scale
    assert scaled.values / scale == pytest.approx(plain.values, abs=1e-6)
    assert np.array_equal(scaled.optimal, plain.optimal)


def test_values_beyond_floating_point_are_refused():
    with pytest.raises(tdlab.Error, match="beyond floating point"):
        tdlab.solve(from_rows((0, 0, 0, 1, 1e308)), gamma=0.9)


def test_a_tolerance_that_cannot_be_proven_is_never_silent():
    with pytest.warns(tdlab.ConvergenceWarning, match="Not converged") as warned:
        assert not tdlab.solve(walk(200, [0.3, 0.4], step=-1, ends=(None, 0))).converged
    assert warned[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 1.5}, "gamma must be"),
        ({"tolerance": 0}, "tolerance must be"),
        ({"horizon": 0}, "horizon must be"),
        ({"method": "value_iteration"}, "Did you mean 'value-iteration'"),
        ({"method": "value-iteration", "policy": "uniform"}, "no first policy"),
        ({"horizon": 3, "sweeps": 2}, "backward induction"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tdlab.Error, match=message):
        tdlab.solve(from_rows(*WAIT_OR_LEAVE), **options)


def test_a_history_too_large_is_refused(monkeypatch):
    monkeypatch.setattr("tdlab.planning.history.MOST_HISTORY_BYTES", 10_000)
    with pytest.raises(tdlab.Error, match="history would take"):
        tdlab.solve(from_rows((0, 0, 0, 1, 1)), history=True)
