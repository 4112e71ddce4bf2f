"""Attributes, methods and properties of parts."""

import numpy as np
import pytest

import tdlab
from tdlab.jit.machine import Machine
from tdlab.jit.part import Part


class Base(Part):
    calls = 0

    def bump(self, n):
        self.calls += 1
        return n + 1


class Counter(Base):
    def __init__(self):
        self._n, self.on, self.pair, self.mixed = 0, False, (0, 0), (0, 0.5, True)
        self.z, self.nothing, self.notes = np.ones(3), None, open

    @property
    def double(self):
        return 2 * self._n

    @double.setter
    def double(self, value):
        self._n = value // 2

    @staticmethod
    def square(x):
        return x * x

    def bump(self, n):
        return super().bump(n) + Base.bump(self, n)

    def run(self, n):
        self.double += 2 * self.bump(n)
        self.on, self.pair = self.nothing is None, (self.pair[1], self.square(n))
        self.mixed = (n, self.mixed[1] * 2, not self.mixed[2])
        self.z *= 0.5
        self.z[:1] = 0
        return self.double

    def replace(self, n):
        self.z = self.z * n

    def round_off(self, n):
        self.pair = (n, 0.5)

    def invent(self, n):
        self.fresh = n

    def read_notes(self, n):
        return self.notes(n)


def test_a_compiled_part_ends_as_it_does_in_python():
    def outcome(compiled):
        machine = Machine(Counter(), compiled=compiled)
        results = [machine.method("run", int, long=True)((n,)) for n in (3, 4)]
        machine.sync()
        return results, repr(sorted(vars(machine.part).items()))

    assert outcome(True) == outcome(False)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("replace", r"Write self.z\[:\] = .*\n.*self.z = self.z \* n"),
        ("round_off", r"began as an integer.*\n.*self.pair = \(n, 0.5\)"),
        ("invent", r"first value in __init__.*\n.*self.fresh = n"),
        ("read_notes", r"could not be compiled.*\n.*return self.notes"),
    ],
)
def test_a_refusal_gives_the_line_and_the_way_out(method, message):
    with pytest.raises(tdlab.Error, match=message):
        Machine(Counter()).method(method, int)((2,))
