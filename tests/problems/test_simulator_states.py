"""Simulators as people write them: tuples and arrays, allowed actions, costs and afterstates."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import tdlab

ROOM = 3
DEMAND = 0.3, 0.5, 0.2


def empty(rng):
    return 0, 0


def fits(state, order):
    return state[0] + state[1] + order <= ROOM


def ordered(state, order):
    """The stock with today's delivery, and the new order. An order costs 0.5 a unit."""
    return (state[0] + state[1], order), 0.5 * order


def sold(state, order, demand):
    stock = state[0] + state[1]
    cost = 0.5 * order + max(stock - demand, 0) + 4 * max(demand - stock, 0)
    return (max(stock - demand, 0), order), cost, False


def day(state, order, rng):
    chance = rng.random()
    return sold(state, order, int(chance > 0.3) + int(chance > 0.8))


def day_in_place(state, order, rng):
    after, cost, _ = day((state[0], state[1]), order, rng)
    state[:] = np.array(after)
    return state, cost, False


def outcomes(state):
    return {
        order: [(chance, *sold(state, order, demand)) for demand, chance in enumerate(DEMAND)]
        for order in range(3)
        if fits(state, order)
    }


EXACT = tdlab.Model.from_function(outcomes, (0, 0), costs=True, average=True)
SHOP = tdlab.Simulator(empty, day, states=(4, 3), actions=3, allowed=fits, costs=True, average=True)
VECTORS = replace(SHOP, states=None, low=(0, 0), high=(3, 2))
ONE_HOT = tdlab.Sparse(lambda state: (3 * state[0] + state[1],), 12)
METHOD = tdlab.QLearning(alpha=0.1, epsilon=0.3)


def train(problem, method=METHOD, steps=400, **options):
    return tdlab.train(problem, method, steps=steps, **{"compiled": False} | options)


def as_array(problem):
    return replace(problem, reset=lambda rng: np.zeros(2, np.int64), step=day_in_place)


def test_a_table_of_tuples_learns_the_optimum_in_its_own_labels():
    method = tdlab.QLearning(alpha=tdlab.Linear(0.02, 0))
    run = tdlab.train(replace(SHOP, afterstate=ordered), method, steps=2_000_000)
    best = tdlab.solve(EXACT).start_value
    assert tdlab.evaluate(EXACT, lambda state: run.policy(state)).start_value == pytest.approx(best)
    assert run.start_value == pytest.approx(best, rel=0.01)
    assert run.policy.probabilities((2, 1)) == {0: 1} and run.q[7].tolist()[1:] == [np.inf] * 2
    assert run.visits.sum() == run.steps and not run.visits[np.isinf(run.q)].any()
    score = run.test()
    assert score.low - 0.01 < best < score.high + 0.01 and score.high - score.low < 0.01


@pytest.mark.parametrize("afterstate", [None, ordered])
def test_every_form_of_the_same_problem_gives_the_same_numbers(afterstate):
    table, vectors = (replace(it, afterstate=afterstate) for it in (SHOP, VECTORS))
    expected, linear = train(table), replace(METHOD, features=ONE_HOT)
    np.testing.assert_array_equal(train(as_array(table)).q, expected.q)
    np.testing.assert_allclose(train(table, linear).q, expected.q)
    for run in train(vectors, linear), train(replace(as_array(vectors), features=ONE_HOT)):
        for state in EXACT.states:
            row = expected.q[3 * state[0] + state[1]]
            np.testing.assert_allclose(run.policy.action_values(state), row)
            assert run.policy(state) == expected.policy(state)


def test_arrays_with_afterstates_and_traces_give_the_same_bits_compiled():
    problem = replace(as_array(VECTORS), afterstate=ordered, features=tdlab.Fourier(2))
    compiled, plain = (train(problem, "sarsa-lambda", compiled=it).weights for it in (True, False))
    np.testing.assert_allclose(compiled, plain, rtol=1e-10)


def test_pairs_with_one_afterstate_differ_only_by_their_rewards():
    q = (
        train(replace(SHOP, afterstate=ordered))
        .q_table()
        .set_index(["state_0", "state_1", "action"])
    )
    assert q["q"][1, 0, 1] == q["q"][0, 1, 1] != 0.5


@pytest.mark.parametrize("problem", [SHOP, VECTORS], ids=["table", "vectors"])
def test_an_agent_can_be_given_the_simulator(problem):
    problem = replace(problem, afterstate=ordered)
    method = replace(METHOD, features=ONE_HOT)
    run, agent = train(problem, method, log=True), tdlab.Agent(method, problem, compiled=False)
    action = agent.begin((0, 0))
    for row in run.log.itertuples():
        assert action == row.action and fits((row.state_0, row.state_1), action)
        action = agent.step(row.cost, (row.next_state_0, row.next_state_1), False)
    np.testing.assert_array_equal(agent.weights, run.weights)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"afterstate": lambda s, a: (s[0] + s[1], 0.5 * a)}, "not the same next state"),
        ({"afterstate": lambda s, a: ((s[0], a), 0.5 * a)}, "afterstate disagrees with step"),
        ({"afterstate": lambda s, a: (ordered(s, a)[0], 0.5 * a + s[0])}, "not the same reward"),
        ({"afterstate": lambda s, a: s[0]}, "must return .afterstate, reward."),
        ({"allowed": lambda s, a: s[0] < 1 and fits(s, a)}, "no allowed action"),
        ({"allowed": None}, "gave the state"),
        ({"allowed": lambda s: True}, r"allowed\(state, action\)"),
        ({"gamma": 0.9}, "two different objectives"),
        ({"columns": ["stock"]}, "2 different names"),
    ],
)
def test_a_faulty_simulator_is_refused(changes, cause):
    with pytest.raises(tdlab.Error, match=cause):
        train(replace(SHOP, **changes))


def test_a_changed_limit_is_noticed_by_the_same_simulator():
    limit = SimpleNamespace(order=2)
    shop = replace(SHOP, allowed=lambda state, order: order <= limit.order and fits(state, order))
    assert len(train(shop).policy.probabilities((0, 0))) == 3
    limit.order = 1
    assert len(train(shop).policy.probabilities((0, 0))) == 2


def fish(stock, catch, rng):
    """Catching all five empties the lake for good."""
    left = stock - min(catch, stock)
    return min(left + int(left > 0), 5), float(stock - left), False


def test_a_simulator_that_never_ends_is_restarted_and_its_score_says_over_what():
    lake = tdlab.Simulator(lambda rng: 5, fish, states=6, actions=6, gamma=0.9)
    run = train(lake, tdlab.QLearning(alpha=1), steps=30_000)
    assert run.episode_count > 250 and "restarted" in " ".join(run.notes)
    score = run.test(2)
    assert (score.horizon, score.cut) == (2000, 2) and "horizon of 2,000 steps" in str(score)
    assert score.discounted.mean == pytest.approx(4 + 0.9 / 0.1)
    assert score.per_step.mean == pytest.approx(1, abs=0.01)


def test_long_episodes_that_do_end_are_never_cut():
    clock = tdlab.Simulator(
        lambda rng: 0, lambda t, a, rng: (t + 1, 1.0, t == 499), states=500, actions=1, gamma=0.5
    )
    run = train(clock, tdlab.TD(), steps=1500)
    assert run.episodes["length"].tolist() == [500] * 3
