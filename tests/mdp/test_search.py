import numpy as np

from tdlab.mdp.search import NEVER, breadth_first

# 0 -> 1, 2;  1 -> 3;  2 -> 3;  3 has no edges;  4 -> 0
FIRST, TARGET = np.array([0, 2, 3, 4, 4, 5]), np.array([1, 2, 3, 3, 0])


def test_distances_from_the_nearest_source():
    distance, order = breadth_first(FIRST, TARGET, np.array([0, 2, 2]))
    assert distance.tolist() == [0, 1, 0, 1, NEVER] and order.tolist() == [0, 2, 1, 3]


def test_only_usable_edges_are_followed():
    usable = np.array([False, True, True, False, True])
    distance, _ = breadth_first(FIRST, TARGET, np.array([4]), usable)
    assert distance.tolist() == [1, NEVER, 2, NEVER, 0]


def test_edges_by_position_search_backward():
    source, incoming = np.array([0, 0, 1, 2, 4]), np.array([4, 0, 1, 2, 3], np.uint32)
    distance, _ = breadth_first(np.array([0, 1, 2, 3, 5, 5]), source, np.array([3]), edges=incoming)
    assert distance.tolist() == [2, 1, 1, 0, 3]


def test_one_source_after_another():
    distance, order = breadth_first(FIRST, TARGET, np.array([1, 0, 2, 4]), one_by_one=True)
    assert distance.tolist() == [0, 0, 1, 1, 0] and order.tolist() == [1, 3, 0, 2, 4]
