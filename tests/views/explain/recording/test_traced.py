import math
import operator
import random

import numpy as np
import pytest

from tdlab.views.explain.recording.traced import MOST_TERMS, Source, Traced, final_terms, pooled


def reward(value, moment=1):
    return Traced.source(Source("reward", value, moment))


def total(terms):
    return sum(source.value * weight for source, weight in terms.items())


def test_arithmetic_keeps_every_bit_and_the_terms_add_up():
    rng = random.Random(0)
    for _ in range(50):
        plain = rng.uniform(-1, 1)
        traced = reward(plain, 0)
        for moment in range(1, 200):
            x = rng.choice([float, np.float64])(rng.uniform(0.5, 2))
            combine = rng.choice([operator.add, operator.sub, operator.mul, operator.truediv])
            other = reward(float(x), moment) if combine in (operator.add, operator.sub) else x
            if combine is not operator.truediv and rng.random() < 0.5:
                plain, traced = combine(x, plain), combine(other, traced)
            else:
                plain, traced = combine(plain, x), combine(traced, other)
        assert traced == plain
        assert total(final_terms(traced)) == pytest.approx(plain, rel=1e-7)


def test_what_is_not_linear_is_a_plain_number():
    x = reward(2.0)
    results = [x * x, 1 / x, x**2, abs(x), math.exp(x), np.exp(x)]
    assert results == [4, 0.5, 4, 2, math.exp(2), np.exp(2.0)]
    assert not any(isinstance(result, Traced) for result in results)


def test_arrays_take_it_as_any_float():
    array = same = np.ones(2)
    array += reward(2.0)
    assert array is same
    assert (reward(2.0) * array + reward(1.0)).tolist() == [7, 7]
    assert (reward(1.0) - array).tolist() == [-2, -2]


def test_a_long_return_lists_its_first_rewards_and_pools_the_rest():
    G = 0.0
    for moment in range(1000, 0, -1):
        G = reward(float(moment), moment) + 0.99 * G
    terms = final_terms(G)
    assert [source.moment for source in terms] == [*range(1, MOST_TERMS + 1), 1000]
    assert total(terms) == pytest.approx(sum(k * 0.99 ** (k - 1) for k in range(1, 1001)))


def test_a_pool_keeps_its_total_when_the_weights_cancel():
    assert math.prod(pooled({Source("value", 5.0): 1.0, Source("value", 3.0): -1.0})) == 2
