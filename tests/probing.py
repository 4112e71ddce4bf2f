"""Runs a plain function both as compiled code and as Python, with no learner around it."""

import numpy as np

from tdlab.jit.machine import Machine
from tdlab.jit.part import Part


class Probe(Part):
    def __init__(self, function):
        self.function, self.rng = function, np.random.default_rng(0)

    def call(self, n):
        return self.function(n, self.rng)


def caller(function, compiled=True):
    """`function(n, rng)` as a function of n."""
    call = Machine(Probe(function), compiled=compiled).method("call", int)
    return lambda n: call((n,))


def assert_same(function, arguments=range(3)):
    compiled, plain = caller(function), caller(function, compiled=False)
    for n in arguments:
        ours, pythons = compiled(n), plain(n)
        pairs = zip(ours, pythons, strict=True) if isinstance(pythons, tuple) else [(ours, pythons)]
        for at, (found, expected) in enumerate(pairs):
            np.testing.assert_allclose(found, expected, 1e-13, err_msg=f"n = {n}, item {at}")
