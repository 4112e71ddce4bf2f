"""Known gains, what an ending means, large and slowly mixing models, and the options."""

import numpy as np
import pytest
from planning.models import END, from_columns, from_rows, scrambled, slippery_grid
from scipy import sparse
from scipy.optimize import linprog

import tdlab

LOST_SALES = {  # by penalty, for lead times 1 to 4; they round to Table 3 of Zipkin (2008)
    4: (4.04071, 4.39530, 4.59872, 4.72853),
    9: (5.43822, 6.09364, 6.53137, 6.83594),
    19: (6.67574, 7.66442, 8.36251, 8.88718),
    39: (7.83595, 9.10638, 10.03848, 10.79441),
}


@pytest.mark.parametrize("penalty", LOST_SALES)
@pytest.mark.parametrize("lead_time", [1, 2, 3, 4])
def test_lost_sales(lead_time, penalty):
    best = tdlab.solve("lost-sales", lead_time=lead_time, penalty=penalty)
    assert best.start_value == pytest.approx(LOST_SALES[penalty][lead_time - 1], abs=5e-6)
    assert max(best.error_bound, best.bias_error_bound) <= 1e-6 and not best.notes
    assert best.model.states[0] == (0,) * lead_time


def test_access_control():
    best = tdlab.solve("access-control")
    assert best.start_value == pytest.approx(2.747642, abs=5e-7)
    assert {best.policy((free, 1)) for free in range(11)} == {"reject"}
    assert [best.policy((free, 2)) for free in (3, 4)] == ["reject", "accept"]
    later = tdlab.solve("access-control", frees_at_once=False)
    assert later.start_value == pytest.approx(2.673192, abs=5e-7)


def test_a_periodic_chain_of_costs():
    P = [[[0, 1]], [[1, 0]]]
    found = tdlab.evaluate(tdlab.Model.from_arrays(P, [1, 5], axes="sas", costs=True, average=True))
    assert found.gain == pytest.approx([3, 3]) and found.values == pytest.approx([-1, 1])
    assert found.table().columns.tolist() == ["state", "action", "gain", "value"]
    assert "cost per step 3 " in repr(found)


def test_an_ending_restarts_with_no_extra_step():
    model = from_rows((0, 0, 1, 1, 0), (1, 0, 2, 1, 6), (2, 0, 2, 1, 9), terminal=2, time_limit=1)
    found = tdlab.solve(model, average=True)
    assert found.gain == pytest.approx([3, 3, 3])
    assert found.values == pytest.approx([-1.5, 1.5, -1.5])
    assert found.pair_q == pytest.approx([-1.5, 1.5])
    assert "leads straight to a start" in found.notes[0] and "time limit" in found.notes[1]


def test_an_absorbing_state_is_a_trap_unless_it_is_declared_terminal():
    fishery = from_rows((0, 0, 0, 1, 1), (0, 1, 1, 1, 10), (1, 0, 1, 1, 0))
    for model in fishery, tdlab.load(fishery, start=0):
        found = tdlab.solve(model, average=True)
        assert found.gain.tolist() == [1, 0] and found.optimal_actions(0) == [0]
        assert found.q[0].tolist() == [0, -np.inf] and "ranges from 0 to 1" in found.notes[0]
    assert tdlab.evaluate(fishery, {0: 1}, average=True).start_value == 0
    assert tdlab.solve(fishery, average=True, terminal=1).start_value == pytest.approx(10)


def test_a_policy_may_leave_out_states_that_it_never_reaches():
    model = from_rows((0, 0, END, 1, 2), (0, 1, 1, 1, 0), (1, 0, 0, 1, 1), average=True)
    found = tdlab.evaluate(model, {0: 0})
    assert (
        found.start_value == pytest.approx(2) and np.isnan([found.gain[1], found.values[1]]).all()
    )
    assert found.q[0, 0] == pytest.approx(0)
    with pytest.raises(tdlab.Error, match="no action for state 1"):
        tdlab.evaluate(model, {0: 1})


def linear_program(model):
    """The least g with g ≥ P g and g + h ≥ r + P h for every pair, which is the optimal gain."""
    model, size, pair = model.continuing, len(model.states), model.outcome_pair
    moves = model.probability * ~model.terminated, (pair, model.next_state)
    ending = np.bincount(pair, model.probability * model.terminated)
    P = sparse.csr_array(moves, (len(model.pairs), size)) + np.outer(ending, model.start)
    own = np.eye(size)[model.pairs.state]
    A = np.block([[P - own, 0 * own], [-own, P - own]])
    b = np.append(0 * ending, -np.bincount(pair, model.probability * model.reward))
    return linprog(np.repeat([1, 0], size), A, b, bounds=(None, None)).x[:size]


def layered(seed, size=240):
    """Moves go round three phases, so chains are periodic, and never back to an earlier block."""
    random, (state, action, _) = np.random.default_rng(seed), np.indices((size, 2, 2))
    block = np.minimum(state // 30 + (random.random(state.shape) < 0.02), size // 30 - 1)
    to = 30 * block + 3 * random.integers(10, size=state.shape) + (state + 1) % 3
    return from_columns(state, action, to, 0.5, random.random((size, 2, 1)) - state / size, False)


@pytest.mark.parametrize(
    "model", [scrambled(220, 0), scrambled(220, 1, 0.2), *map(layered, [0, 1])]
)
def test_larger_models_against_a_linear_program(model):
    best = tdlab.solve(model, average=True)
    assert best.gain == pytest.approx(linear_program(model), abs=1e-7)
    assert best.q.max(axis=1) == pytest.approx(best.values, abs=1e-7)
    earned = tdlab.evaluate(model, best.policy, average=True)
    assert earned.gain == pytest.approx(best.gain) and earned.values == pytest.approx(best.values)


def test_reward_per_step_on_a_grid_follows_from_the_shortest_episode():
    model, _ = slippery_grid(30, step=0.0, goal=1.0, start=0)
    steps = -tdlab.solve(slippery_grid(30, start=0)[0], gamma=1).start_value
    assert tdlab.solve(model, average=True).start_value == pytest.approx(1 / steps, abs=1e-9)


def test_two_halves_that_almost_never_meet():
    state, side = np.indices((200, 2))
    outward = (state >= 100) == side
    to, chance = (state + 2 * side - 1).clip(0, 199), np.where(outward, 0.75, 0.25)
    found = tdlab.evaluate(from_columns(state, 0, to, chance, state, False), average=True)
    assert found.converged and abs(found.start_value - 99.5) <= found.error_bound  # by symmetry
    assert "The bias" in found.notes[0]


def test_a_better_gain_at_the_end_of_a_long_corridor():
    state, moves = np.indices((3000, 2))
    reward = np.where(moves, -1, 1 + 0.001 * (state == 2999))
    model = from_columns(state, moves, (state + moves).clip(0, 2999), 1.0, reward, False)
    best = tdlab.solve(model, average=True, max_work=20_000_000)
    assert best.gain == pytest.approx(1.001, abs=1e-9)


@pytest.mark.parametrize("method", ["value-iteration", "policy-iteration"])
def test_named_methods(method):
    found = tdlab.solve("access-control", method=method, history=True)
    assert found.start_value == pytest.approx(2.747642, abs=5e-7) and not found.notes
    assert found.history[0].residual > 0.1 and found.history[-1].residual < 1e-9
    early = tdlab.solve("access-control", method=method, max_iterations=1)
    loss = found.start_value - early.start_value
    assert not early.converged and 0.1 < loss <= early.error_bound + found.error_bound


def test_which_objective_is_used():
    model = from_rows((0, 0, 0, 1, 2), average=True)
    assert tdlab.solve(model).start_value == tdlab.evaluate(model).start_value == 2
    assert tdlab.solve(model, gamma=0.5).start_value == pytest.approx(4)
    assert tdlab.evaluate(model, average=False).start_value == pytest.approx(200)
    assert tdlab.solve(model, horizon=3).start_value == 6
    assert tdlab.solve(model, gamma=0.5).gain is None


@pytest.mark.parametrize("function", [tdlab.solve, tdlab.evaluate])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 1}, "average and gamma"),
        ({"horizon": 5}, "average and horizon"),
        ({"average": "yes"}, "True or False"),
        ({"max_work": 100}, "Raise max_work"),
    ],
)
def test_refusals(function, options, message):
    with pytest.raises(tdlab.Error, match=message):
        function("access-control", **{"average": True} | options)


def test_an_unbounded_total_suggests_the_average():
    with pytest.raises(tdlab.UnboundedError, match="--average"):
        tdlab.solve("access-control", gamma=1)
    assert "--average" in tdlab.evaluate("access-control", gamma=1).notes[0]
    assert "--average" in tdlab.solve("lost-sales", gamma=1).notes[0]
