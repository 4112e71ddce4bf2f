"""The bound, the policy and the ties, on random models, against exact enumeration."""

import math
from fractions import Fraction

import numpy as np
import pytest
from planning.brute_force import exact_values, policies, random_rows
from planning.models import from_rows

import tdlab

REWARDS = [-1, 0, 0, 0, 1], [-2, -1, 0, 0], [-3, -2, -1, 0, 1], [0, 0, 0, 1], [-0.375, 0.125, 0]
REFUSALS = {"inf": tdlab.UnboundedError, "nan": tdlab.UndefinedError}
METHODS = [
    {},
    {"method": "policy-iteration"},
    {"method": "value-iteration", "in_place": True},
    {"sweeps": 3},
]


def assert_within(values, exact, bound):
    for found, truth in zip(values.tolist(), exact, strict=True):
        if math.isfinite(truth):
            assert abs(Fraction(found) - truth) <= bound
        else:
            assert str(found) == str(truth)


def check_solution(seed, gamma, methods):
    """Gives whether the model has an answer."""
    random = np.random.default_rng(seed)
    rows = random_rows(random, REWARDS[seed % len(REWARDS)])
    model, every = from_rows(*rows), policies(rows)
    earned, ends = zip(*(exact_values(rows, policy, gamma) for policy in every), strict=True)
    found = {str(value) for values in earned for value in values}
    if found & REFUSALS.keys():
        due = tuple(REFUSALS[value] for value in found & REFUSALS.keys())
        with pytest.raises(due):
            tdlab.solve(model, gamma=gamma)
        return False
    best = [max(column) for column in zip(*earned, strict=True)]
    optimal = [index for index, values in enumerate(earned) if values == best]
    for options in methods:
        solution = tdlab.solve(model, gamma=gamma, **options)
        assert solution.converged
        assert solution.error_bound <= 1e-6
        assert_within(solution.values, best, solution.error_bound)
        taken = every.index([{solution.policy(state): 1} for state in range(len(best))])
        assert_within(solution.values, earned[taken], solution.error_bound)
        for state in np.flatnonzero(np.isfinite(solution.values)).tolist():
            actions = {action for index in optimal for action in every[index][state]}
            assert set(solution.optimal_actions(state)) == actions
            assert ends[taken][state] >= any(ends[index][state] for index in optimal)
    return True


def check_evaluation(seed, gamma):
    random = np.random.default_rng(seed)
    rows = random_rows(random, REWARDS[seed % len(REWARDS)])
    every = policies(rows)
    one, other = (every[index] for index in random.integers(len(every), size=2))
    policy = [
        a if a == b else {min(a): 0.25, min(b): 0.75} for a, b in zip(one, other, strict=True)
    ]
    exact, _ = exact_values(rows, policy, gamma)
    if math.isnan(exact[0]):
        with pytest.raises(tdlab.Error, match="undefined"):
            tdlab.evaluate(from_rows(*rows), dict(enumerate(policy)), gamma=gamma)
    else:
        result = tdlab.evaluate(from_rows(*rows), dict(enumerate(policy)), gamma=gamma)
        assert result.converged
        assert_within(result.values, exact, result.error_bound)


def test_solutions_without_a_discount():
    answered = [check_solution(seed, 1, METHODS if seed % 4 == 0 else [{}]) for seed in range(250)]
    assert 125 < sum(answered) < 230  # both answers and refusals are well represented


@pytest.mark.parametrize("gamma", [0, 0.5, 0.9])
def test_discounted_solutions(gamma):
    assert all(check_solution(seed, gamma, METHODS) for seed in range(30))


@pytest.mark.parametrize("gamma", [0, 0.9, 0.999999, 1])
def test_values_of_random_policies(gamma):
    for seed in range(400 if gamma == 1 else 50):
        check_evaluation(seed, gamma)
