"""Where bins begin and end, and which of them a point falls into."""

import pickle

import numpy as np
import pytest

import tdlab
from tdlab.cli.state_bins import parse_bins
from tdlab.mdp.binned import BinGrid
from tdlab.mdp.bins import Dimension
from tdlab.training.binned import BinFinder

UNIT, OPEN = Dimension("x", 0.0, 1.0), Dimension("y", -np.inf, 3e38)
STOCK = Dimension("stock", 0, 9, whole=True)


def grid(bins, *dimensions):
    return BinGrid(bins.axes(dimensions, 10**6), [it.name for it in dimensions])


@pytest.mark.parametrize(
    ("bins", "dimension", "limits", "centres"),
    [
        (tdlab.Bins(4), UNIT, [0, 0.25, 0.5, 0.75, 1], [0.125, 0.375, 0.625, 0.875]),
        (tdlab.Bins(2, low=0.2, high=0.4), UNIT, [0, 0.3, 1], [0.15, 0.65]),
        (tdlab.Bins(2, low=-1, high=1), OPEN, [-1, 0, 1], [-0.5, 0.5]),
        (tdlab.Bins([[-np.inf, 1, 3, np.inf]]), OPEN, [-1, 1, 3, 5], [0, 2, 4]),
        (tdlab.Bins(1), OPEN, [-np.inf, np.inf], [0]),
        (tdlab.Bins(2), STOCK, [0, 5, 10], [2, 7]),
        (tdlab.Bins({"stock": [0.5, 8]}), STOCK, [0, 1, 8, 10], [0, 4, 8]),
        (tdlab.Bins(50), STOCK, range(11), range(10)),
        (tdlab.Bins([None]), STOCK, range(11), range(10)),
    ],
)
def test_the_limits_and_the_centres(bins, dimension, limits, centres):
    states = grid(bins, dimension)
    assert (states.axes[0].limits, list(states)) == (tuple(limits), list(centres))


def test_a_point_finds_the_bin_that_numpy_gives_it():
    edges = [np.arange(1, 10) / 10, [-2.0, 0.0, 0.5], []]
    states = grid(tdlab.Bins([10, edges[1], 1]), UNIT, OPEN, Dimension("z", 0, 1))
    points = np.random.default_rng(0).normal(0.3, 1, (500, 3)).round(1)  # many lie on an edge
    expected = np.ravel_multi_index(tuple(map(np.digitize, points.T, edges)), (10, 4, 1)).tolist()
    for find in states.index, pickle.loads(pickle.dumps(states)).index, BinFinder(states).index:
        assert list(map(find, points)) == expected
    for label in states.__getitem__, states.text:
        assert [states.index(label(at)) for at in range(40)] == list(range(40))


@pytest.mark.parametrize("observation", [[0.5], [0.5, np.nan], "a,b", None, [0, 1, 2]])
def test_a_bad_observation_is_refused(observation):
    with pytest.raises(tdlab.Error, match="not 2 finite numbers"):
        grid(tdlab.Bins(2), UNIT, STOCK).index(observation)


@pytest.mark.parametrize(
    ("cuts", "bounds", "words"),
    [
        (0, {}, "integer from 1"),
        ([0.1, 0.2], {}, "list of their own"),
        ([1, 2, 3], {}, "3 entries.*x, y"),
        ([[2, 1], 1], {}, "above the one before"),
        ([[], 1], {}, "Edges are a list"),
        ("many", {}, "whole number"),
        ({"z": 3}, {}, "Unknown part of the state 'z'"),
        ({"x": 3}, {}, "y has too many values"),
        (3, {}, "y has no finite range"),
        (3, {"low": 2, "high": 1}, "down to"),
        ([[0.5], 1], {"low": [0, None]}, "x is given no count"),
        (10_000, {"low": 0, "high": 1}, "too many"),
    ],
)
def test_bad_bins_are_refused(cuts, bounds, words):
    with pytest.raises(tdlab.Error, match=words):
        grid(tdlab.Bins(cuts, **bounds), UNIT, OPEN)


@pytest.mark.parametrize(
    ("texts", "bins"),
    [
        (["8"], tdlab.Bins(8)),
        (["-1:1:8"], tdlab.Bins(8, low=-1, high=1)),
        (["0.5"], tdlab.Bins([[0.5]])),
        (["2xx-1,3x5,"], tdlab.Bins([2, None, [-1, 3], [5]])),
        (
            ["max=0:2:4", "b=1,2"],
            tdlab.Bins({"max": 4, "b": [1, 2]}, low={"max": 0}, high={"max": 2}),
        ),
    ],
)
def test_the_command_lines_spelling(texts, bins):
    assert parse_bins(texts) == bins
