"""Compiled arithmetic gives Python's answer, or fails with the user's line."""

import math
import threading

import numba
import numpy as np
import pytest
from probing import assert_same, caller

import tdlab
from tdlab.jit import interrupts

BYTES, ZEROS = np.array([200, 100], np.uint8), np.zeros(2)


@numba.njit
def scrambled(n):
    return (n + 3) * 6364136223846793005 >> 40


def test_it_agrees_with_python():
    def arithmetic(n, rng):
        return (
            *(2**-n, 10**-2, (-2) ** (61 + n % 2), 1**100, -7 // (n + 1), -7 % (n + 2), -7.5 % 2),
            *(int(BYTES[0]) * 100, int(-2.7), round(n + 0.5), math.floor(-0.5), True + True),
            *(
                scrambled(n),
                (n > 0) + (n > 1),
                int(ZEROS[0] == 0) + (ZEROS[1] == 0),
                ~(ZEROS[0] > n),
            ),
            *(1 << 62, -5 >> n, 1.0 / ZEROS[0], math.exp(math.inf)),
        )

    with np.errstate(divide="ignore"):
        assert_same(arithmetic)


def faulty(n, rng):
    zero, big = n - n, 2**62 + n
    if n == 0:
        return 10 // zero
    if n == 1:
        return 10 % zero
    if n == 2:
        return 1.5 / zero
    if n == 3:
        return 2 ** (zero - 1)
    if n == 4:
        return big + big
    if n == 5:
        return big * n
    if n == 6:
        return n**30
    if n == 7:
        return n << 61
    if n == 8:
        return n >> (zero - 1)
    if n == 9:
        return math.sqrt(-n)
    if n == 10:
        return math.log(zero)
    if n == 11:
        return (-1.0 * n) ** 0.5
    if n == 12:
        return int(1e30 * n)
    if n == 13:
        return math.ceil(math.nan * n)
    if n == 14:
        return BYTES[0] + BYTES[1]
    if n == 15:
        return rng.poisson(-1)
    if n == 16:
        return rng.normal(scale=-n)
    if n == 17:
        return divmod(n, zero)[0]
    if n == 18:
        return ZEROS[n]
    if n == 19:
        return (1, 2)[n]
    if n == 20:
        return BYTES[0] + 50 + 50
    if n == 21:
        return (ZEROS[0] > 0) + (ZEROS[0] == 0) + (ZEROS[1] == 0)
    if n == 22:
        return ~(n > 0)
    raise ValueError("the user's own")


@pytest.mark.parametrize("n", range(23))
def test_a_failure_names_its_line(n):
    line = faulty.__code__.co_firstlineno + 3 + 2 * n
    with pytest.raises(tdlab.Error, match=rf"faulty.*\n.*test_guards.py, line {line}: return"):
        caller(faulty)(n)


def test_a_variable_that_is_unset_on_a_rare_path_is_not_read_as_zero():
    def pay(n, rng):
        if n != 1:
            reward = 5.0
        for k in range(n - 2 if n > 1 else 1):  # noqa: B007
            squares = sum([i * i for i in range(3)]) + sum([i for i in range(2)])  # noqa: C416
        return reward + k + squares

    call = caller(pay)
    assert [call(0), call(4)] == [11, 12]
    for n, name in (1, "reward"), (2, "k"):
        with pytest.raises(tdlab.Error, match=f"{name} is read before it is set.*\n.*return"):
            call(n)


def test_a_users_own_exception_stays_theirs():
    with pytest.raises(ValueError, match="the user's own") as caught:
        caller(faulty)(23)
    assert "raise ValueError" in caught.value.__notes__[0]


def test_the_innermost_line_is_named():
    with pytest.raises(tdlab.Error, match="return 10 // zero"):
        caller(lambda n, rng: 1 + faulty(n, rng))(0)


def test_a_stuck_loop_can_be_interrupted(monkeypatch):
    def stuck(n, rng):
        while n >= 0:
            n = n % 7
        return n

    call = caller(stuck)
    monkeypatch.setattr(interrupts, "_PATIENCE_SECONDS", 0)
    threading.Timer(0.01, interrupts.ask_to_stop).start()
    with pytest.raises(KeyboardInterrupt):
        call(3)
    interrupts.withdraw()
