import numpy as np
import pytest
from scipy.stats import chisquare, kstest

from tdlab.base.arrays import offsets_of
from tdlab.parts.queue import PriorityQueue
from tdlab.parts.randomness import AGENT, WORLD, Random
from tdlab.parts.sampling import AliasDraws, draws


@pytest.mark.parametrize("sizes", [[1, 2, 7, 500], [9, 8, 9, 7]], ids=["ragged", "padded"])
def test_alias_tables_hold_each_probability_exactly(sizes):
    rng, rows = np.random.default_rng(0), np.array([0, 1, 3, 4])
    probability = np.concatenate([rng.dirichlet([0.2] * size) for size in sizes])
    table = draws(offsets_of(sizes), probability, np.arange(sum(sizes)), rows, 5)
    assert isinstance(table, AliasDraws) and table.even == (sizes[0] == 9)
    keep, labels = np.minimum(table.records[::2] / 2**53, 1), table.records[1::2]
    slots = np.diff(table.first)
    share = (np.isin(range(5), rows) / slots).repeat(slots)
    implied = np.bincount(labels & 0xFFFFFFFF, keep * share, sum(sizes))
    implied += np.bincount(labels >> 32, (1 - keep) * share, sum(sizes))
    np.testing.assert_allclose(implied, probability, rtol=0, atol=1e-14)


@pytest.mark.parametrize("probability", [[1 / 3] * 3, [0.5, 0.5], [0.7, 0.2, 0.1], [0.1] * 10])
def test_draws_follow_their_row(probability):
    size, random = 1 + len(probability), Random()
    table = draws(np.array([0, 1, size]), np.array([1, *probability]), range(size), np.arange(2), 2)
    assert {table.draw(0, random)[1] for _ in range(20)} == {0}
    slots, labels = np.array([table.draw(1, random) for _ in range(10_000)]).T
    assert np.array_equal(table.entries[slots], labels)
    assert chisquare(np.bincount(labels)[1:], 10_000 * np.array(probability)).pvalue > 1e-3


def test_neighbouring_seeds_and_streams_are_unrelated():
    def first(seed, stream):
        random = Random()
        random.seed(seed, stream)
        return random.uniform()

    agent, world = ([first(seed, stream) for seed in range(5000)] for stream in (AGENT, WORLD))
    assert kstest(agent, "uniform").pvalue > 1e-3
    assert (
        np.abs(np.corrcoef([agent[1:], agent[:-1], world[1:], world[:-1]]) - np.eye(4)).max() < 0.05
    )


def test_the_queue_gives_each_cell_once_at_its_highest_priority():
    rng, queue, expected = np.random.default_rng(0), PriorityQueue(30), {}
    for _ in range(3000):
        if expected and rng.random() < 0.3:
            cell = queue.pop()
            assert expected.pop(cell) >= max(expected.values(), default=0)
        else:
            cell, priority = int(rng.integers(30)), rng.random()
            queue.insert(cell, priority)
            expected[cell] = max(priority, expected.get(cell, 0))
        assert queue.size == len(expected)
