"""With no model to score it, a run still says when it should not be trusted."""

import pytest
from pytest import approx

import tdlab


def climb(state, action, rng):
    return (min(state + 1, 29), float(state == 29), False) if action else (0, 0.01, False)


def notes(step, states, method, **options):
    problem = tdlab.Simulator(lambda rng: 0, step, states=states, actions=2)
    return " ".join(tdlab.train(problem, method, compiled=False, **options).notes)


def test_a_run_that_has_barely_explored_is_told_to_restart():
    said = notes(climb, 30, "q-learning", steps=3000, gamma=0.9)
    assert "barely explored" in said and "restarts=True" in said
    assert notes(climb, 30, None, steps=3000, gamma=0.9) == ""


@pytest.mark.parametrize(
    ("method", "gamma", "remedy"),
    [
        (tdlab.QLearning(alpha="visits:0.8"), 0.999, "centring=True"),
        (tdlab.QLearning(alpha=0.001), 0.9, "leave alpha out"),
        (tdlab.QLearning(), 1, "average=True"),
        (None, 1, "average=True"),
    ],
)
def test_a_run_that_has_not_settled_names_the_remedy(method, gamma, remedy):
    said = notes(lambda s, a, rng: (0, 1.0 + a, False), 1, method, steps=500, gamma=gamma)
    assert "not settled" in said and remedy in said


def test_q_learning_learns_the_shared_offset_where_gamma_is_near_1():
    problem = tdlab.Simulator(
        lambda rng: 0, lambda s, a, rng: (a, 1.0 + a, False), states=2, actions=2, gamma=0.999
    )
    centred, plain = (
        tdlab.train(problem, method, steps=3000, compiled=False)
        for method in ("q-learning", tdlab.QLearning(centring=False))
    )
    assert (centred.method.centring, centred.method.average_step) == (True, 0.0005)
    assert plain.values[0] < centred.values[0] < 2000
    explicit = tdlab.train(problem, tdlab.QLearning(alpha=0.1), steps=1, compiled=False)
    assert explicit.method.centring is None


def test_off_policy_monte_carlo_is_not_stopped_by_hopeful_first_estimates():
    room = tdlab.gridworld("S..\n..G", step=-1, goal=-1, gamma=1)
    run = tdlab.train(room, tdlab.MonteCarlo(target="greedy"), steps=3000, compiled=False)
    assert run.method.pessimistic and run.policy_value == approx(-3)
