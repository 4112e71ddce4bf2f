"""Actor-critic against its boxes, and against the optimum."""

from dataclasses import replace

import numpy as np
import pseudocode as book
import pytest

import tdlab

_rng = np.random.default_rng(0)
P, R = _rng.dirichlet([1] * 5, (5, 3)), _rng.normal(size=(5, 3))
FEATURES = _rng.normal(size=(5, 3))


def episodes_of(log):
    for _, rows in log.groupby("episode"):
        S = [*rows.state, rows.next_state.iloc[-1]]
        yield book.Episode(S, list(rows.action), [None, *rows.reward], [], rows.terminated.iloc[-1])


@pytest.mark.parametrize("features", [None, FEATURES], ids=["table", "features"])
@pytest.mark.parametrize("lam", [0, 0.7])
@pytest.mark.parametrize("average", [False, True])
def test_it_matches_its_box(average, lam, features):
    method = tdlab.ActorCritic(alpha=0.2, actor_alpha=0.1, lam=lam, features=features)
    if average:
        problem = tdlab.Model.from_arrays(P, R, axes="sas", average=True)
        method = replace(method, average_step=0.25)
    else:
        problem = tdlab.Model.from_arrays(P, R, axes="sas", gamma=0.9, terminal=4, time_limit=8)
    run = tdlab.train(problem, method, steps=200, log=True, compiled=False)

    X = np.eye(5) if features is None else features
    w, theta, norm = (
        np.zeros(X.shape[1]),
        np.zeros((X.shape[1], 3)),
        (X[: 4 + average] ** 2).sum(1).max(),
    )
    gain = 0.0 if average else None
    for e in episodes_of(run.log):
        gain = book.actor_critic(w, theta, e, X, 0.2 / norm, 0.1 / norm, run.gamma, lam, gain, 0.05)
    assert run.values[:4] == pytest.approx((X @ w)[:4], abs=1e-12)
    for state in range(4):
        learned = list(run.policy.probabilities(state).values())
        assert learned == pytest.approx(book.softmax(X[state] @ theta), abs=1e-12)
    assert not average or run.start_value == pytest.approx(gain, abs=1e-12)


def test_it_acts_by_its_policy_and_logs_that_probability():
    one_step = tdlab.Model.from_function(lambda _: {a: [(1, None, a, True)] for a in (0, 1, 2)}, 0)
    method = tdlab.ActorCritic(alpha=0.1, actor_alpha=tdlab.Linear(0.1, 0, steps=50))
    run = tdlab.train(one_step, method, steps=3000, log=True, compiled=False)
    late, chances = run.log[60:], run.policy.probabilities(0)
    assert chances[2] > chances[1] > chances[0]
    assert late.behaviour_probability.tolist() == pytest.approx(late.action.map(chances).tolist())
    assert late.action.value_counts(normalize=True).to_dict() == pytest.approx(chances, abs=0.03)


def test_by_default_the_unit_of_the_rewards_does_not_matter():
    rooms = (tdlab.gridworld("S..G", step=-unit, goal=unit) for unit in (1, 1024))
    small, large = (tdlab.train(it, "actor-critic", steps=500, compiled=False) for it in rooms)
    assert np.array_equal(small.policy.weights, large.policy.weights)
    assert small.policy((0, 2)) == "right"


def test_it_learns_on_tiles():
    def step(x, action, rng):
        return x + 2 * action - 1, -1.0, not 0 < x + 2 * action - 1 < 4

    line = tdlab.Simulator(lambda rng: 0.5, step, actions=2, low=0, high=4, gamma=1)
    method = tdlab.ActorCritic(alpha=0.2, actor_alpha=0.3, lam=0.5, tiles=tdlab.Tiles(2, 4))
    assert (
        tdlab.train(line, method, episodes=300, compiled=False).policy.probabilities(0.5)[0] > 0.95
    )


@pytest.mark.slow
@pytest.mark.parametrize("problem", ["cliff", "windy"])
def test_the_defaults_come_within_a_tenth_of_the_optimum(problem):
    run = tdlab.train(problem, "actor-critic")
    assert run.policy_value > 1.1 * run.optimal_value


@pytest.mark.slow
def test_it_finds_the_best_random_policy_of_the_short_corridor():
    run = tdlab.train("short-corridor")
    assert run.policy.probabilities(1)["right"] == pytest.approx(2 - 2**0.5, abs=0.04)
