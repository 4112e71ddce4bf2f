"""Every kind of table, and the policies on it, against NumPy's answer."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chisquare

from tdlab.base.arrays import offsets_of
from tdlab.jit.machine import Machine
from tdlab.jit.part import Part
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.parts.exploration import Softmax, SoftmaxTable
from tdlab.parts.randomness import Random
from tdlab.parts.rows import rows_of
from tdlab.parts.schedules import Rate
from tdlab.parts.tables import NarrowTable, Table, WideTable


def make(kind, counts, *more):
    action = np.concatenate([np.arange(count, dtype=np.int32) for count in counts])
    labels = Labels(range(len(counts)), "state"), Labels(range(max(counts)), "action")
    pairs = Pairs(*labels, offsets_of(np.array(counts)), action)
    rows = rows_of(pairs, padded=True)
    return kind(rows, rows.cells_of(pairs), 0.0, *more)


class Probe(Part):
    def __init__(self, Q):
        self.Q = Q

    def poke(self, S, A, change, bits):
        self.Q.add(S, A, change)
        return self.Q.max(S), self.Q.greedy(S, bits), self.Q.greedy_share(S, A)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("kind", "counts"),
    [
        (NarrowTable, [2, 2]),
        (NarrowTable, [3, 1, 4]),
        (NarrowTable, [8, 8]),
        (WideTable, [20, 1, 9]),
        (Table, [5, 2]),
        (Table, [25, 43]),
        (WideTable, [32, 3]),
    ],
)
def test_the_best_value_and_its_ties_survive_any_updates(kind, counts, compiled):
    rng, rows = np.random.default_rng(0), [np.zeros(count) for count in counts]
    machine = Machine(Probe(make(kind, counts)), compiled=compiled, checked=True)
    poke = machine.method("poke", int, int, float, int)
    for _ in range(3000):
        S, fraction = int(rng.integers(len(counts))), rng.random()
        A, row = int(rng.integers(counts[S])), rows[S]
        change = rng.integers(-2, 1) - row[A]
        row[A] += change
        ties = np.flatnonzero(row == row.max())
        bits = int(fraction * 2**64) - 2**64 * (fraction >= 0.5)
        expected = row.max(), ties[int(fraction * len(ties))], (A in ties) / len(ties)
        assert poke((S, A, change, bits)) == expected


@pytest.mark.parametrize("told", [False, True])
def test_softmax_follows_the_values_however_far_they_move(told):
    Q, rng = make(Table, [5]), np.random.default_rng(0)
    policy = Softmax(Random(), Rate(0.5), Q.rows)
    Q = make(SoftmaxTable, [5], policy) if told else Q
    for shift in 0, 1e6, -1e6, 3, 400, 0:
        for A in range(5):
            Q[0, A] = shift + rng.normal()
        row = Q.weights[:5]
        expected = softmax((row - row.max()) / 0.5)
        np.testing.assert_allclose(
            [policy.probability(Q, 0, A) for A in range(5)], expected, rtol=1e-12
        )
        assert policy.expectation(Q, 0) == pytest.approx(expected @ row)
    drawn = np.bincount([policy.choose(Q, 0) for _ in range(5000)], minlength=5)
    assert chisquare(drawn, 5000 * expected).pvalue > 1e-3
