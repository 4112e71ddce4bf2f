"""The long-run average on random models, against every policy in rational arithmetic."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from planning.brute_force import SPLITS, exact_average, policies, random_rows
from planning.models import from_rows

import tdlab

RARE = 2.0**-30
SHAPES = [  # how an action's probability is split, and the chances that an outcome ends
    (SPLITS, [0]),
    ([[1]], [0]),  # deterministic, so often periodic and multichain
    ([[1], [1], [1], [0.5, 0.5]], [0, 0.1]),
    (SPLITS, [0.1, 0.4]),
    ([[1], [1], [1 - RARE, RARE]], [0, 0, 0.1]),
]


def random_case(seed):
    random, (splits, endings) = np.random.default_rng(seed), SHAPES[seed % len(SHAPES)]
    rows = random_rows(random, [-2, -1, 0, 0, 1, 3], endings, splits)
    start = {0: 0.25, rows[-1][0]: 0.75} if rows[-1][0] else {0: 1}
    return random, rows, start, from_rows(*rows, start=start)


def assert_within(values, exact, bound):
    assert max(abs(Fraction(a) - b) for a, b in zip(values.tolist(), exact, strict=True)) <= bound


def is_periodic(model, policy):
    """Whether the policy's chain has an eigenvalue of size 1 other than 1 itself."""
    P, pair = np.zeros((len(model.states),) * 2), model.outcome_pair
    moves = model.probability * policy.weights[pair] * ~model.continuing.terminated
    np.add.at(P, (model.pairs.state[pair], model.next_state), moves)
    roots = np.linalg.eigvals(P)
    return bool(((abs(roots) > 1 - 1e-12) & (abs(roots - 1) > 0.1)).any())


def check_solution(seed):
    """Gives the kinds of model that this one is."""
    _, rows, start, model = random_case(seed)
    every = policies(rows)
    gains, biases = zip(*(exact_average(rows, policy, start) for policy in every), strict=True)
    best = [max(column) for column in zip(*gains, strict=True)]
    found = tdlab.solve(model, average=True)
    assert found.converged and found.error_bound <= 1e-6
    assert_within(found.gain, best, found.error_bound)
    taken = every.index([{found.policy(state): 1} for state in range(len(best))])
    assert_within(found.gain, gains[taken], found.error_bound)
    assert_within(found.values, biases[taken], found.bias_error_bound)
    assert found.bias_error_bound <= 1e-9 * max(1, abs(found.values).max()) or seed % 5 == 4
    np.testing.assert_allclose(found.q.max(axis=1), found.values, 1e-9, 1e-6)
    for policy, gain in zip(every, gains, strict=True):
        if all(min(own) in found.optimal_actions(state) for state, own in enumerate(policy)):
            assert_within(found.gain, gain, 1e-5)
    return {"multichain": len(set(best)) > 1, "periodic": is_periodic(model, found.policy)}


def check_evaluation(seed):
    random, rows, start, model = random_case(seed)
    every = policies(rows)
    one, other = (every[index] for index in random.integers(len(every), size=2))
    pairs = zip(one, other, strict=True)
    policy = [a if a == b or seed % 2 else {min(a): 0.25, min(b): 0.75} for a, b in pairs]
    gain, bias = exact_average(rows, policy, start)
    found = tdlab.evaluate(model, dict(enumerate(policy)), average=True)
    assert found.converged and found.error_bound <= 1e-6
    assert_within(found.gain, gain, found.error_bound)
    assert_within(found.values, bias, found.bias_error_bound)


def test_optimal_gain_and_bias():
    kinds = Counter()
    for seed in range(200):
        kinds.update(check_solution(seed))
    assert kinds["multichain"] >= 15 and kinds["periodic"] >= 15


@pytest.mark.parametrize("check", [check_solution, check_evaluation])
def test_the_sweeps_that_large_models_get(check, monkeypatch):
    for module in "evaluation", "optimum":
        monkeypatch.setattr(f"tdlab.planning.average.{module}.FEW_STATES", 0)
    for seed in range(200, 240):
        check(seed)


def test_gain_and_bias_of_random_policies():
    for seed in range(200):
        check_evaluation(seed)
