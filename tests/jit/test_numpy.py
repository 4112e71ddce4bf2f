"""Ordinary NumPy code in users' functions gives NumPy's results, and NumPy's very draws."""

import math

import numpy as np
import pytest
from probing import assert_same, caller

import tdlab

STOCK, PRICES, ODDS = np.array([4, 0, 7, 2, 9]), np.linspace(1, 2, 5), [0.2, 0.5, 0.3]
BOARD, SIZES = np.arange(12).reshape(3, 4), (1, 2.5, 4)


def test_vectors():
    def vectors(n, rng):
        return (
            *(np.roll(STOCK, 4 * n - 7), np.concatenate([STOCK[1:], [n], (0.5,)])),
            *(np.append(STOCK, n), np.clip(STOCK, 1, 5), np.clip(n, 0.5, 1), np.array([n, 0.5])),
            *(
                np.where(n < STOCK, PRICES, 0),
                np.where(n, 1, 2),
                STOCK @ STOCK,
                np.dot(STOCK, PRICES),
            ),
            *(np.rot90(BOARD, n - 1), np.rot90(BOARD, 2), PRICES.astype(int), np.zeros(2, bool)),
        )

    assert_same(vectors)


def test_sequences_and_generator_expressions():
    def sequences(n, rng):
        return (
            *(np.sum(SIZES), sum(SIZES), max([n, 1.5]), [3, 0.5, 1][n], math.log(n + 1, 2)),
            sum(x * y for x in range(4) if x != n for y in STOCK),
            *(any(x > 7 + n for x in STOCK), all(n <= STOCK)),
        )

    assert_same(sequences)


def test_assigning_slices_that_overlap():
    def shifted(n, rng):
        left, right, turned, board = STOCK.copy(), STOCK.copy(), STOCK.copy(), BOARD.copy()
        left[:-1], right[1:], turned[:] = left[1:], right[:-1], turned[::-1]
        board[n] = board[0][::-1]
        board[:, 1] = board[0, :3]
        board[:, :] = board[::-1]
        board[board > 9] = 0
        return left, right, turned, board

    assert_same(shifted)


def test_choices_and_integers():
    def chosen(n, rng):
        return (
            *(rng.integers(5), rng.integers(-3, n, endpoint=True), rng.integers(1, 7, size=3)),
            *(rng.integers(1), rng.integers(2**32), rng.integers(3 * 2**61) % 1000),
            *(rng.choice(n + 1), rng.choice(STOCK), rng.choice([1, 2, 3], p=ODDS)),
            *(rng.choice(SIZES, 2, p=[0.5, 0, 0.5]), rng.choice(STOCK, size=4, replace=False)),
        )

    assert_same(chosen, range(200))


def test_distributions():
    def drawn(n, rng):
        return (
            *(rng.multinomial(n, ODDS), rng.dirichlet([1, 0.5, 2]), rng.poisson(n / 10)),
            *(rng.binomial(n, 0.3), rng.binomial(n, 0.9), rng.geometric(0.2), rng.normal(1, 2)),
        )

    assert_same(drawn, range(300))


def faulty(n, rng):
    if n == 0:
        return rng.choice(3, p=[0.5, 0.4, 0.2])
    if n == 1:
        return rng.choice(2, p=ODDS)
    if n == 2:
        return rng.integers(n - 2)
    shorter = STOCK.copy()
    shorter[:2] = STOCK[:n]
    return 0


@pytest.mark.parametrize("n", range(4))
def test_what_numpy_refuses_is_refused(n):
    with pytest.raises(ValueError):
        caller(faulty, compiled=False)(n)
    with pytest.raises(tdlab.Error, match=r"test_numpy.py, line \d+"):
        caller(faulty)(n)
