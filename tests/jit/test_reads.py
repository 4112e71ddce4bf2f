"""The values that users' code reads from outside itself."""

import enum
import functools
import logging
import types
from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
import pytest
from probing import assert_same, caller

import tdlab


class Move(enum.IntEnum):
    STAY = 0
    GO = 2


class Size(NamedTuple):
    width: int
    cost: float


class Limits:
    MOST = 7


@dataclass(frozen=True)
class Shop:
    price: float
    sizes: tuple
    log: object = None
    tax = 0.25

    @property
    def net(self):
        return self.price * (1 - self.tax)

    def revenue(self, sold, bonus=1):
        return self.net * sold + bonus

    def step(self, n, rng):
        return self.revenue(n)


settings = types.ModuleType("settings")
settings.PRICE, settings.inner = 5, types.SimpleNamespace(rate=0.5, unused=open)
SHOP, SIZE = Shop(8.0, (1, 2, 3), logging.getLogger()), Size(3, 0.5)
TABLE = np.arange(12.0).reshape(3, 4).T
PRICES, MOVES, RAGGED = [1, 2.5, 4], [(0, 1), (1, 0.5), (2, 2)], [[1], [2, 3], []]
PAY, HOLES = {2: 10, 0: -1.5}, {(0, 1), (2, 2), (1, 0)}
NAMED, MAP, COLUMN = {"count": 2, "odds": [0.5, 0.25, 0.25]}, ["S.#", "..G"], 1


def of_shop(shop, n, *, scale=2.0):
    return scale * shop.sizes[n]


def test_modules_classes_and_objects():
    def read(n, rng, extra=3.5):
        return (
            settings.PRICE * settings.inner.rate + Limits.MOST + extra,
            SHOP.revenue(n) + SHOP.revenue(bonus=5, sold=n) + of_shop(SHOP, n, scale=3.0),
            SIZE.width + SIZE[1] + Size(n, 1.5).cost + (n == Move.GO) + Move.GO.value,
            TABLE[n, 2] + (n, 0.5)[COLUMN] + (0, 0.5, 1)[n] + float(n == 1),
            sum([settings.PRICE * k for k in range(n)]),
        )

    assert_same(read)


def test_lists_dicts_and_sets():
    def read(n, rng):
        total = 0.0
        for key, value in PAY.items():
            total += key * value
        return (
            PRICES[n]
            + sum(PRICES[:n])
            + (np.asarray(PRICES) * 2)[n]
            + len(PRICES)
            + MOVES[n][1]
            + len(RAGGED[n]),
            total + PAY.get(n, 100) + (2 * PAY[n] if n in PAY else 0),
            ((n, 1) in HOLES) + 2 * ((n, 2) in HOLES),
            NAMED["odds"][NAMED["count"]] + (MAP[0][n] == "#"),
        )

    assert_same(read)


@pytest.mark.parametrize(
    "function",
    [SHOP.step, functools.partial(lambda k, n, rng, pay: k * n * pay, 2, pay=1.5)],
)
def test_bound_methods_and_partials(function):
    assert_same(function)


def test_numbers_are_data_so_a_sweep_shares_its_code(caplog):
    def made(price, count, table):
        return lambda n, rng: price * count * table[n]

    calls = [caller(made(0.5 * k, k, np.arange(k + 2.0))) for k in range(2)]
    caplog.clear()
    with caplog.at_level(logging.INFO, "tdlab.compilation"):
        calls += [caller(made(0.5 * k, k, np.arange(k + 2.0))) for k in range(2, 30)]
    assert [call(1) for call in calls] == [0.5 * k * k for k in range(30)]
    assert not caplog.records


def test_a_redefined_helper_is_noticed():
    def step(n, rng):
        return helper()

    helper = numba.njit(lambda: 1)
    assert caller(step)(0) == 1
    helper = numba.njit(lambda: 100)
    assert caller(step)(0) == 100


@numba.njit
def unseeded():
    return np.random.random()  # noqa: NPY002


def recursive(n, rng):
    return recursive(n - 1, rng) if n else 0


def counting(n, rng):
    TABLE[0, 0] += 1


def repricing(n, rng):
    settings.inner.rate = 1.0


RNG, QUEUE = np.random.default_rng(0), iter(())


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda n, rng: unseeded(), r"global random generator.*\n.*return np.random.random"),
        (lambda n, rng: RNG.random(), "RNG is a global random generator"),
        (lambda n, rng: next(QUEUE), "QUEUE is a tuple_iterator"),
        (lambda n, rng: (PRICES * 2)[n], "whole list"),
        (lambda n, rng: SHOP.prise, "no attribute 'prise'"),
        (recursive, r"calls itself.*\n.*line \d+: return recursive"),
        (counting, r"Change a copy.*\n.*TABLE\[0, 0\] \+= 1"),
        (repricing, r"outside the run.*\n.*settings.inner.rate = 1.0"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(function, message):
    with pytest.raises(tdlab.Error, match=message) as caught:
        caller(function)
    assert "test_reads.py, line" in str(caught.value)
