"""The comparison of users' compiled code with their Python, over a run's first steps."""

import numba
import numpy as np
import pytest

import tdlab
from tdlab.jit.machine import Machine
from tdlab.jit.part import Part
from tdlab.training.cross_check import checked_method, cross_check

SMALL = np.array([100, 2], np.int8)


class Walk(Part):
    def __init__(self, function):
        self.function, self.rng = function, np.random.default_rng(0)
        self.x, self.t, self.path = 0.3, 0, np.ones(4)
        self.large = np.zeros(10_000)

    def run(self, pause):
        self.x = self.function(self.x, self.t, self.rng)
        self.path[self.t % 4] = self.large[self.t] = self.x
        self.t += 1
        return self.x


def chaotic(x, t, rng):
    """Its sum differs in the last digit, and the map doubles any difference at each step."""
    return 3.99 * x * (1 - x) + (1e-3 * rng.random(64) - 5e-4).sum() * 1e-2 * x


def wraps_in_numpy(x, t, rng):
    return float(-SMALL[0] * SMALL[1]) if t == 7 else x


def too_wide(x, t, rng):
    return float(np.int8(50 * t)) * 0 + x


def test_rounding_is_no_difference_and_the_run_is_left_as_it_was():
    def outcome(check):
        machine = Machine(Walk(chaotic))
        if check:
            cross_check(machine, "run", (0,))
        run = machine.method("run", int, long=True)
        values = [run((0,)) for _ in range(3)]
        machine.sync()
        return values, machine.part.t, machine.part.path.tolist(), machine.part.large.sum()

    assert outcome(True) == outcome(False)


def test_a_difference_that_no_guard_knows_is_refused():
    with pytest.raises(tdlab.Error, match=r"(?s)step 8, .* 56.0 in Python.*def wraps_in_numpy"):
        cross_check(Machine(Walk(wraps_in_numpy)), "run", (0,))


def test_what_fails_only_in_python_is_refused_with_its_line():
    step = checked_method(Machine(Walk(too_wide)), "run", int)
    assert [step((0,)) for _ in range(3)] == [0.3] * 3
    with pytest.raises(tdlab.Error, match=r"OverflowError.*\n.*line \d+: return float"):
        step((0,))


def test_a_pass_is_remembered_only_for_the_same_values():
    pay = 1.0
    helper = numba.njit(lambda: pay)

    def paid(x, t, rng):
        return helper()

    cross_check(Machine(Walk(paid)), "run", (0,))
    pay = 100.0  # which the helper, compiled by now, does not see
    with pytest.raises(tdlab.Error, match=r"1\.0 in Python, but 100\.0"):
        cross_check(Machine(Walk(paid)), "run", (0,))


def test_a_run_is_refused_with_the_simulators_function():
    def step(s, a, rng):
        return (s + 1) % 9, wraps_in_numpy(0.0, s, rng), False

    with (
        np.errstate(over="ignore"),
        pytest.raises(tdlab.Error, match=r"(?s)step.*the reward is 56.0 in Python.*def step"),
    ):
        tdlab.train(tdlab.Simulator(lambda rng: 0, step, states=9, actions=2), steps=20)
