"""Models large enough for each fast path, against closed forms and the plain methods.

`max_work` shows, without a clock, that none falls onto a slow path.
"""

import numpy as np
import pytest
from planning.models import from_columns, scrambled, slippery_grid, walk
from scipy.sparse import csc_array, eye_array
from scipy.sparse.linalg import spsolve

import tdlab


def assert_matches(result, exact, tolerance=1e-6):
    assert result.converged
    assert result.error_bound <= tolerance
    assert np.abs(result.values - exact).max() <= result.error_bound + 1e-3 * tolerance


def library_values(model, policy):
    """The policy's values by a library's linear solve."""
    state, size = model.pairs.state[model.outcome_pair], len(model.states)
    chance = policy.weights[model.outcome_pair] * model.probability
    P = csc_array((chance * ~model.terminated, (state, model.next_state)), shape=(size, size))
    return spsolve(
        eye_array(size) - model.gamma * P, np.bincount(state, chance * model.reward, size)
    )


def assert_optimal(model, max_work, tolerance=1e-6):
    best = tdlab.solve(model, max_work=max_work, tolerance=tolerance)
    assert_matches(best, library_values(model, best.policy), tolerance)
    assert model.pairs.highest(best.pair_q) == pytest.approx(best.values, abs=2 * tolerance, rel=0)
    return best


@pytest.mark.parametrize("gamma", [0.9, 0.999, 0.999999, 1])
def test_a_grid_at_any_numbering(gamma):
    (plain, _), (shuffled, name) = (slippery_grid(60, seed, gamma=gamma) for seed in (None, 1))
    one, other = (assert_optimal(model, 10**7) for model in (plain, shuffled))
    assert other.values[name] == pytest.approx(one.values, abs=2e-6)


@pytest.mark.parametrize("gamma", [0.999, 1])
def test_a_random_policy_on_a_grid(gamma):
    model, _ = slippery_grid(60, seed=1, gamma=gamma)
    result = tdlab.evaluate(model, max_work=3 * 10**7, tolerance=1e-4)
    assert_matches(result, library_values(model, result.policy), 1e-4)


@pytest.mark.parametrize(("gamma", "leak"), [(0, 0), (0.99, 0), (0.999, 1e-3), (1, 1e-3)])
def test_models_that_mix_quickly(gamma, leak):
    assert_optimal(scrambled(1_000, seed=0, leak=leak, gamma=gamma), 2 * 10**7)


def test_a_long_chain_that_resets_to_one_state():
    state, action, slot = np.indices((3_000, 2, 2))
    to = np.where(action, 0, np.minimum(state + slot, 2_999))
    reward = np.where(action, -500.0, -state / 1_000)
    assert_optimal(from_columns(state, action, to, 0.5, reward, False, gamma=0.9999), 10**8, 1e-5)


def test_a_long_walk():
    place = np.arange(1, 2_001)
    assert_matches(tdlab.solve(walk(2_000), max_work=10**6), place / 2_001)
    steps = tdlab.solve(walk(2_000, step=-1, ends=(0, 0)), max_work=10**6)
    assert_matches(steps, -place * (2_001 - place), 1e-5)


def test_a_plateau_on_which_tied_actions_could_dawdle_for_aeons():
    best = tdlab.solve(walk(2_000, [0.4, 0.6]), max_work=10**7)
    assert_matches(best, 1 - (2 / 3) ** np.arange(1, 2_001))
    assert (best.policy.likeliest == 1).all()


@pytest.mark.parametrize("size", [100, 600])
def test_a_walk_against_the_drift(size):
    result = tdlab.evaluate(walk(size, 0.25, step=-1, ends=(None, 0)))
    steps = sum(6 * 3**state - 2 for state in range(size))  # to cross each state in turn
    assert abs(result.values[0] + steps) <= result.error_bound < 1e-10 * steps
    assert "relative tolerance" in result.notes[0]


@pytest.mark.parametrize(
    ("prize", "refusal"), [(1_998, None), (1_999, "undefined"), (2_000, "unbounded")]
)
def test_a_long_cycle_of_mixed_signs(prize, refusal):
    state, leaves = np.indices((2_000, 2))
    reward = np.where(leaves, 0.0, np.where(state == 0, prize, -1.0))
    model = from_columns(state, leaves, (state + 1) % 2_000, 1.0, reward, leaves == 1, gamma=1)
    if refusal:
        with pytest.raises(tdlab.Error, match=refusal):
            tdlab.solve(model, max_work=10**8)
    else:
        assert_matches(
            tdlab.solve(model, max_work=10**8),
            np.append(prize, np.maximum(np.arange(1, 2_000) - 2, 0)),
        )


def test_a_daily_cycle_in_which_sweeps_seem_to_converge_early():
    hours, width, random = 24, 30, np.random.default_rng(0)
    state, action, _ = np.indices((hours * width, 2, 2))
    to = (state // width + 1) % hours * width + (
        state + random.integers(3, size=state.shape)
    ) % width
    reward = np.sin(2 * np.pi * (state // width) / hours) * action + random.random(state.shape)
    values = np.zeros(hours * width)
    for _ in range(2_500):
        values = (reward + 0.99 * values[to]).mean(axis=2).max(axis=1)
    solution = tdlab.solve(from_columns(state, action, to, 0.5, reward, False, gamma=0.99))
    assert solution.converged
    assert solution.values == pytest.approx(values, abs=1e-6, rel=0)
