"""The default for tables: it solves the model that its own samples make."""

import gymnasium
import numpy as np
import pytest
from pytest import approx
from registered import model

import tdlab
from tdlab.parts import outcome_counts
from tdlab.parts.outcome_counts import OutcomeCounts, Unshared
from tdlab.parts.rows import Rows

PLAIN = {"compiled": False}


def chain(n, **options):
    """Only a run of n steps onwards pays, and any other action leads back for a little."""
    rows = [(s, "back", 0, 1, 0.001, False) for s in range(n)]
    rows += [(s, "on", (s + 1) % n, 1, s == n - 1, False) for s in range(n)]
    return model(rows, **options)


def test_it_is_the_default_unless_a_setting_asks_for_q_learning():
    run = tdlab.train("cliff", steps=500, **PLAIN)
    assert repr(run.method) == "CertaintyEquivalence(restarts=True)"
    again = tdlab.train("cliff", run.method.name, steps=500, **PLAIN)
    assert np.array_equal(again.pair_q, run.pair_q)
    study = tdlab.compare("cliff", alpha=[0.5], episodes=1, seeds=1, workers=1, **PLAIN)
    assert study.settings[0].method.name == "q-learning"


@pytest.mark.parametrize("restarts", [True, False])
def test_its_values_solve_the_model_of_its_counts(restarts):
    lake = tdlab.gridworld("S.\n.G", slip=0.4, step=-0.1, gamma=0.5)
    method = tdlab.CertaintyEquivalence(restarts=restarts)
    due = tdlab.train(lake, method, steps=600, **PLAIN).rule.planner.due
    run = tdlab.train(lake, method, steps=due, log=True, **PLAIN)
    log, index = run.log, lake.states.index
    later = [run.values[index(it)] for it in zip(log.next_row, log.next_column, strict=True)]
    targets = log.reward + 0.5 * np.where(log.terminated, 0, later)
    means = targets.groupby([log.row, log.column, log.action]).mean()
    assert len(means) == 12
    for (row, column, action), mean in means.items():
        assert run.q[index((row, column)), lake.actions.index(action)] == approx(mean, abs=1e-4)


@pytest.mark.parametrize("options", [{"gamma": 0.9999}, {"average": True}], ids=str)
def test_a_long_periodic_chain_is_solved_with_no_slow_offset(options):
    run = tdlab.train(chain(12), steps=3000, **options, **PLAIN)
    assert run.policy_value == approx(run.optimal_value)
    assert run.start_value == approx(run.optimal_value, rel=1e-3)


def test_it_finds_a_distant_reward_through_an_environments_own_step():
    env = gymnasium.Wrapper(tdlab.to_gymnasium(chain(15, time_limit=40)))
    run = tdlab.train(env, gamma=0.95, steps=1500, **PLAIN)
    assert run.path == "step" and run.method.restarts is False
    assert run.values[0] == approx(0.95**14 / (1 - 0.95**15), rel=1e-2)


@pytest.mark.parametrize("seed", range(3))
def test_with_no_discount_a_free_loop_neither_keeps_a_lucky_value_nor_is_chosen(seed):
    rows = [(0, "wait", 0, 1, 0, False), (0, "bet", 1, 0.3, 1, True), (0, "bet", 1, 0.7, 0, True)]
    run = tdlab.train(model(rows), gamma=1, steps=1500, seed=seed, **PLAIN)
    assert run.policy_value == approx(0.3) and run.start_value == approx(0.3, abs=0.06)


def test_an_action_that_was_never_tried_is_not_recommended():
    dear = model([(0, a, 1, 1, -5, True) for a in range(30)])
    run = tdlab.train(dear, steps=4, **PLAIN)
    assert run.visits[0, dear.actions.index(run.policy(0))] > 0 and run.start_value == -5


def test_pairs_with_the_same_afterstate_share_their_counts():
    def step(stock, order, rng):
        return 0, 3.0 * (stock + order == 2) - 0.5 * order + rng.normal(), False

    shop = tdlab.Simulator(
        lambda rng: int(rng.integers(2)),
        step,
        states=2,
        actions=3,
        afterstate=lambda stock, order: (stock + order, -0.5 * order),
        gamma=0.5,
    )
    run = tdlab.train(shop, steps=800, **PLAIN)
    assert run.q[1, 1] - run.q[0, 2] == approx(0.5) and [run.policy(0), run.policy(1)] == [2, 1]


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    lake = tdlab.gridworld("S.\n.G", slip=0.4, gamma=0.5)
    tdlab.train(lake, steps=333, save=tmp_path / "run", **PLAIN)
    resumed = tdlab.train(lake, steps=700, resume=tmp_path / "run", **PLAIN)
    whole = tdlab.train(lake, steps=700, **PLAIN)
    assert np.array_equal(resumed.pair_q, whole.pair_q) and resumed.episodes.equals(whole.episodes)


def test_counts_agree_with_numpy_however_many_states_follow():
    rng, counts = np.random.default_rng(0), OutcomeCounts(Unshared(Rows(500, 2, 2)), 500, None)
    V, following, R = rng.normal(size=500), rng.integers(500, size=3000), rng.normal(size=3000)
    ends = rng.random(3000) < 0.1
    for t in range(3000):
        counts.count(7, t % 2, float(R[t]), int(following[t]), bool(ends[t]))
    later = np.where(ends, 0, V[following])[1::2]
    assert counts.expectation(7, 1, V) == approx(later.mean())
    assert counts.mean_reward(7, 1) == approx(R[1::2].mean())
    assert counts.variance(7, 1, V) == approx(later.var() + R[1::2].var())


def test_a_run_whose_counts_are_full_says_so(monkeypatch):
    monkeypatch.setattr(outcome_counts, "_MOST_SLOTS", 60)
    dice = tdlab.Simulator(
        lambda rng: 0, lambda s, a, rng: (int(rng.integers(30)), a, False), states=30, actions=2
    )
    run = tdlab.train(dice, steps=500, **PLAIN)
    assert any("filled their memory" in note for note in run.notes)


@pytest.mark.slow
def test_the_default_run_masters_the_gambler():
    run = tdlab.train("gambler")
    assert run.policy_value == approx(run.optimal_value, rel=0.01) and run.notes == ()
