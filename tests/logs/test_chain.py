"""Chains too large to be eliminated at once, against a dense solution."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tdlab.logs.estimation.chain import PolicyChain
from tdlab.logs.estimation.counts import Counts
from tdlab.logs.estimation.evaluation import PolicyValues
from tdlab.logs.estimation.intervals import Start, estimate
from tdlab.logs.reading.table import read_log
from tdlab.planning.linear import iterative
from tdlab.planning.linear.incomplete_lu import IncompleteLU

STATES = 700
STEPS = {
    "anywhere": range(-700, 700),
    "line": [-1, 1],
    "lingering": [0, 1],
    "countdown": [-1],
    "grid": [-1, 1, -26, 26],
    "wide": range(-60, 60),
}


def counted(state, after, reward, gamma):
    """A move out of the range of states ends the episode."""
    size = state.max() + 1
    done = (after < 0) | (after >= size)
    rows = pd.DataFrame({"s": state, "r": reward, "sp": after % size, "done": done})
    return Counts.of(read_log(rows, done_at_limit=False), gamma)


def check_against_dense(state, after, reward, gamma, tolerance=1e-6):
    rows, inside = np.bincount(state), (after >= 0) & (after < STATES)
    moves = np.zeros((STATES, STATES))
    np.add.at(moves, (state[inside], after[inside]), 1 / rows[state[inside]])
    inverse = np.linalg.inv(np.eye(STATES) - gamma * moves)
    values = inverse @ (np.bincount(state, reward) / rows)

    counts = counted(state, after, reward, gamma)
    exact = PolicyValues.of(PolicyChain(counts, counts.frequencies), tolerance=tolerance)
    assert exact.values[:-1] == approx(values, rel=1e-6)
    found = estimate(
        PolicyValues.of(PolicyChain(counts, counts.frequencies)), Start(np.eye(STATES)[350], np.inf)
    )
    assert found.mean == approx(values[350], rel=1e-6)
    assert np.abs(found.visits - inverse[350]).sum() <= 1e-3 * inverse.sum(axis=1).max()


def walk(steps, shuffled=False):
    random = np.random.default_rng(0)
    state = np.arange(STATES).repeat(40)
    after, reward = state + random.choice(steps, len(state)), random.normal(1, size=len(state))
    name = np.append(random.permutation(STATES) if shuffled else np.arange(STATES), -1)
    return name[state], name[np.clip(after, -1, STATES)], reward


@pytest.fixture
def never_exact(monkeypatch):
    """The last resorts would give the right answer too, and hide a broken iteration."""
    monkeypatch.delattr(iterative, "optimum")
    monkeypatch.delattr(iterative, "_exact_visits")


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("shape", STEPS)
def test_values_visits_and_the_estimate(shape, shuffled, gamma, never_exact):
    check_against_dense(*walk(STEPS[shape], shuffled), gamma)


@pytest.mark.slow
@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize("shape", STEPS)
def test_a_tolerance_so_fine_that_it_may_need_the_last_resort(shape, gamma):
    check_against_dense(*walk(STEPS[shape]), gamma, tolerance=1e-8)


@pytest.mark.parametrize("gamma", [0, 0.99, 1])
def test_a_state_that_leads_everywhere(gamma, never_exact):
    state, after, reward = walk([-1, 1])
    everywhere = np.arange(STATES).repeat(2)
    hub = np.full_like(everywhere, STATES - 1)
    rows = np.append(state, hub), np.append(after, everywhere), np.append(reward, everywhere % 3)
    check_against_dense(*rows, gamma)


@pytest.mark.parametrize("shape", ["anywhere", "grid"])
def test_the_last_resorts(shape, monkeypatch):
    monkeypatch.setattr(iterative, "bicgstab", lambda *_: (None, False))
    check_against_dense(*walk(STEPS[shape], shuffled=True), 1)


@pytest.mark.parametrize(
    ("shape", "is_own", "mixes_slowly"),
    [("anywhere", True, False), ("line", False, True), ("lingering", False, False)],
)
def test_the_order_suits_the_shape(shape, is_own, mixes_slowly):
    order = counted(*walk(STEPS[shape], shuffled=True), 1).ordering
    assert ((order.state == range(STATES + 1)).all(), order.mixes_slowly) == (is_own, mixes_slowly)
    assert order.place[order.state].tolist() == list(range(STATES + 1))


def test_a_line_is_eliminated_exactly_and_a_tangle_within_its_allowance():
    line = counted(*walk([-1, 1]), 1)
    moves = PolicyChain(line, line.frequencies)
    steps = IncompleteLU.of(moves.equations.rows).values(np.append(np.ones(STATES), 0))
    exact = moves.values(np.ones(STATES), 1e-9, None)
    assert steps[line.ordering.place] == approx(exact, rel=1e-3)

    state = np.arange(5_000).repeat(3)
    after = np.random.default_rng(0).integers(5_000, size=len(state))
    tangle = counted(state, after, np.ones(len(state)), 0.999)
    lower, upper, _ = IncompleteLU.of(PolicyChain(tangle, tangle.frequencies).equations.rows)
    assert 3 * 5_000 < lower.first[-1] + upper.first[-1] < 10 * 5_000  # in full, over a million


@pytest.mark.parametrize("size", [30, STATES])
@pytest.mark.parametrize("seed", range(4))
def test_which_states_can_end(size, seed):
    """With one move each, the way to the end is long and follows no order."""
    random = np.random.default_rng(seed)
    path = random.permutation(size)
    cut, after = random.integers(5, size - 5), np.empty(size, int)
    after[path] = np.append(path[1:], -1)
    after[path[cut]] = path[cut - 2]
    counts = counted(np.arange(size), after, np.ones(size), 1)
    ending = ~PolicyChain(counts, counts.frequencies).trapped
    assert set(np.flatnonzero(ending)) == set(path[cut + 1 :])


@pytest.mark.parametrize("seed", range(6))
def test_the_chance_of_winning_a_walk_that_lasts_for_aeons(seed):
    """Chance makes wells in which no step errs, whatever value the whole well is given."""
    ups = np.random.default_rng(seed).integers(7, 18, 3_000)
    state = np.arange(3_000).repeat(24)
    after = state + np.where(np.arange(len(state)) % 24 < ups[state], 1, -1)
    resistance = np.append(1, np.cumprod((24 - ups) / ups)).cumsum()  # as in the gambler's ruin
    winning = resistance[:-1] / resistance[-1]

    counts = counted(state, after, 1.0 * (after == 3_000), 1)
    policy = PolicyValues.of(PolicyChain(counts, counts.frequencies))
    assert policy.values[:-1] == approx(winning, abs=1e-3)
    found = estimate(policy, Start(np.full(3_000, 1 / 3_000), np.inf))
    assert found.mean == approx(winning.mean(), abs=1e-3)


def test_the_moves_of_a_hub_are_not_handed_to_all_that_lead_there():
    state, after, _ = walk([-1, 1])
    everywhere, hub = np.arange(STATES), np.zeros(STATES, int)
    state, after = np.r_[state, hub, everywhere], np.r_[after, everywhere, hub]
    counts = counted(state, after, np.ones(len(state)), 0.999)
    _, upper, _ = IncompleteLU.of(PolicyChain(counts, counts.frequencies).equations.rows)
    assert np.diff(upper.first).max() <= 128
