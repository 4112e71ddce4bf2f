import numpy as np
import pytest
from scipy.stats import chisquare, kstest

from tdlab.core.arrays import offsets_of
from tdlab.core.queue import PriorityQueue
from tdlab.core.randomness import AGENT, WORLD, Random
from tdlab.core.sampling import AliasDraws, draws


def test_alias_tables_hold_each_probability_exactly():
    rng, sizes = np.random.default_rng(0), np.array([1, 2, 7, 500])
    probability = np.concatenate([rng.dirichlet([0.2] * size) for size in sizes])
    table = draws(offsets_of(sizes), probability, np.array([0, 1, 3, 4]), 5)
    assert isinstance(table, AliasDraws)
    implied = table.keep + np.bincount(table.alias, 1 - table.keep, len(probability))
    np.testing.assert_allclose(implied / sizes.repeat(sizes), probability, atol=1e-14)


@pytest.mark.parametrize("probability", [[1 / 3] * 3, [0.5, 0.5], [0.7, 0.2, 0.1], [0.1] * 10])
def test_draws_follow_their_row(probability):
    table = draws(
        np.array([0, 1, 1 + len(probability)]), np.array([1, *probability]), np.arange(2), 2
    )
    random = Random()
    assert {table._entries[table.draw(0, random)] for _ in range(20)} == {0}
    counts = np.bincount([table._entries[table.draw(1, random)] for _ in range(10_000)])
    assert chisquare(counts[1:], 10_000 * np.array(probability)).pvalue > 1e-3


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
