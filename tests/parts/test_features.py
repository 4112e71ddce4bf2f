"""Linear values: against the table, against their exact fixed points, and against formulas."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from registered import table

import tdlab

WALK = tdlab.load("walk5")
SKEWED = np.array([[0, 0], [1, 0], [1, 0], [1, 0.2], [0.5, 0], [0, 1], [0, 0]])


def start(rng):
    return 0.3, 1


def drift(state, action, rng):
    x = state[0] + 0.2 * action - 0.1
    return (max(x, 0.0), 1 + int(rng.integers(3))), -1.0, x > 1


LINE = tdlab.Simulator(start, drift, actions=2, low=(0, 0), high=(1, 4), time_limit=50)


def train(problem, method, steps=300, **options):
    return tdlab.train(problem, method, steps=steps, **{"compiled": False} | options)


@pytest.mark.parametrize(
    "method",
    [
        tdlab.TD(n=3),
        tdlab.MonteCarlo(policy="uniform", visits="every"),
        tdlab.QLearning(epsilon=0.2),
        tdlab.DoubleQLearning(epsilon=0.2),
        tdlab.ExpectedSarsa(temperature=1),
        tdlab.SarsaLambda(epsilon=0.2, trace="replacing"),
        tdlab.QLambda(epsilon=0.2, trace="true-online"),
    ],
    ids=repr,
)
def test_one_hot_features_give_the_tables_numbers(method):
    gambler, method = tdlab.load("gambler", goal=8), replace(method, alpha=0.3, initial=0.25)
    plain = table(train(gambler, method))
    for features in np.eye(9), tdlab.Sparse(lambda state: [state], 9), lambda s: np.arange(9) == s:
        np.testing.assert_allclose(table(train(gambler, replace(method, features=features))), plain)


def test_alpha_means_the_same_whatever_the_scale_of_the_features():
    for method in tdlab.TD(alpha=0.2), tdlab.TDLambda(alpha=0.2, trace="true-online"):
        small, large = (train(WALK, replace(method, features=k * SKEWED)) for k in (1, 100))
        np.testing.assert_allclose(small.values, large.values)
        np.testing.assert_allclose(small.values, SKEWED @ small.weights)


def test_linear_td_and_gradient_monte_carlo_reach_their_own_fixed_points():
    X, visits = SKEWED[1:6], np.diag([1, 2, 3, 2, 1])
    P, rewards = (np.eye(5, k=1) + np.eye(5, k=-1)) / 2, np.array([0, 0, 0, 0, 0.5])
    by_td = np.linalg.solve(X.T @ visits @ (X - P @ X), X.T @ visits @ rewards)
    by_returns = np.linalg.solve(X.T @ visits @ X, X.T @ visits @ np.arange(1, 6) / 6)
    assert np.abs(by_td - by_returns).max() > 0.03
    for method, exact in (tdlab.TD(), by_td), (tdlab.MonteCarlo(policy="uniform"), by_returns):
        method = replace(method, features=SKEWED, alpha=tdlab.Exponential(0.01, 1e-6))
        run = tdlab.train(WALK, method, steps=10**7)
        np.testing.assert_allclose(run.weights, exact, atol=0.003)
        errors = X @ run.weights - np.arange(1, 6) / 6
        assert run.rms_error == pytest.approx(np.sqrt(np.mean(errors**2)))


@pytest.mark.parametrize(
    ("basis", "formula"),
    [
        (tdlab.Fourier(2), lambda s, c: np.cos(np.pi * s @ c)),
        (tdlab.Polynomial(2), lambda s, c: np.prod(s**c)),
    ],
    ids=["fourier", "polynomial"],
)
def test_the_bases_follow_their_formulas_in_lexicographic_order(basis, formula):
    run = train(LINE, tdlab.Sarsa(features=basis))
    x = [formula(np.array([0.37, 3 / 4]), np.array(c)) for c in product(range(3), repeat=2)]
    np.testing.assert_allclose(run.policy.action_values((0.37, 3)), x @ run.weights)


def mixed(state):
    return 1, state[0], state[0] * state[1]


def uneven(state):
    return np.arange(state[1])


def test_a_users_functions_give_the_same_bits_compiled():
    for features in mixed, tdlab.Sparse(uneven, 3):
        method = tdlab.SarsaLambda(features=features, trace="true-online")
        compiled, plain = (train(LINE, method, compiled=it).weights for it in (True, False))
        assert compiled.shape == (3, 2) and compiled.any()
        np.testing.assert_allclose(compiled, plain, rtol=1e-12)


@pytest.mark.parametrize(
    ("problem", "settings", "cause"),
    [
        (WALK, {"features": np.eye(5)}, "5 rows, but there are 7 states"),
        (WALK, {"features": lambda s: [1] * s}, "same number"),
        (WALK, {"features": lambda s: (1, np.inf)}, "finite"),
        (WALK, {"features": SKEWED, "initial": 1}, "first weights"),
        (WALK, {"features": SKEWED, "trace": "replacing"}, "0 or 1"),
        (WALK, {"features": tdlab.Sparse(lambda s: (s,), 5)}, "State 5 has the feature 5"),
        (LINE, {"features": tdlab.Sparse(lambda s: (s[1],), 3)}, "out of range"),
        (LINE, {"features": lambda s: (1.0, np.nan if s[1] == 2 else 0.0)}, "not a finite"),
        (LINE, {"features": tdlab.Sparse(lambda s: (0,), 2**31 - 1)}, "the limit is"),
        (LINE, {"features": tdlab.Fourier(5000)}, "the limit is"),
        (LINE, {"features": np.eye(3)}, "Give a function"),
        (LINE, {"features": mixed, "tiles": tdlab.Tiles()}, "not both"),
        (LINE, {"features": "fourier"}, "features must be"),
        (LINE, {"tiles": tdlab.Tiles(low=[5, 0], high=[9, 4])}, "wholly outside"),
    ],
)
def test_features_that_make_no_sense_are_refused(problem, settings, cause):
    with pytest.raises(tdlab.Error, match=cause):
        train(problem, tdlab.SarsaLambda(**settings))


def test_observations_that_are_often_clamped_are_reported():
    narrow = tdlab.Sarsa(tiles=tdlab.Tiles(high=[None, 1.5]))
    assert "dimension 1 lay outside the range 0 to 1.5" in " ".join(train(LINE, narrow).notes)
    assert "outside" not in " ".join(train(LINE, tdlab.Sarsa()).notes)


def test_n_tuples_are_the_sparse_features_that_they_describe():
    def shuffle(board, action, rng):
        return (
            (board[1], board[2], (board[0] + action + int(rng.random() < 0.5)) % 3),
            1.0 * board[0],
            False,
        )

    def by_hand(b):
        return b[0] + 3 * b[1], b[2] + 3 * b[1], 9 + b[2], 9 + b[0]

    board = tdlab.Simulator(lambda rng: (0, 0, 0), shuffle, actions=2, low=[0] * 3, high=[2] * 3)
    tuples = tdlab.NTuples([(0, 1), (2,)], values=3, symmetries=[(2, 1, 0)])
    expected = train(board, tdlab.QLearning(features=tdlab.Sparse(by_hand, 12))).weights
    method, listed = (
        tdlab.QLearning(features=tuples),
        replace(board, low=None, high=None, states=(3,) * 3),
    )
    for run in train(board, method), train(board, method, compiled=True), train(listed, method):
        np.testing.assert_array_equal(run.weights, expected)
