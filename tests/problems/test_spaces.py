import pickle

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import tdlab
from tdlab.problems.gymnasium.spaces import SpaceLabels

PAIR = Tuple([Discrete(3), Discrete(2)])


@pytest.mark.parametrize(
    ("space", "size"),
    [
        (Discrete(4, start=-2), 4),
        (MultiDiscrete([3]), 3),
        (MultiDiscrete([[2, 3], [1, 2]], start=[[1, -1], [5, 0]]), 12),
        (MultiBinary(3), 8),
        (PAIR, 6),
        (Dict(agent=Box(-1, 1, (2,), int), key=Box(0, 1, (), np.uint8)), 18),
        (Dict(a=Discrete(2), b=Discrete(3)), 6),
        (Dict(a=PAIR, b=Tuple([MultiBinary(2), Dict(c=Discrete(2, start=7))])), 48),
    ],
)
def test_every_value_has_one_position(space, size):
    labels = pickle.loads(pickle.dumps(SpaceLabels(space, "state")))
    assert len(labels) == size
    for index in [*range(size)] * 2:  # the second time from memory
        assert labels.observation(index) in space
        assert labels.index(labels.observation(index)) == index
        assert labels.index(labels[index]) == labels.index(labels.text(index)) == index
    rows = zip(*labels.to_columns().values(), strict=True)
    assert [labels.index(",".join(map(str, row))) for row in rows] == list(range(size))


@pytest.mark.parametrize(
    ("space", "value"),
    [
        (Discrete(3), -1),
        (Discrete(3), 3),
        (Discrete(3), 1.5),
        (Discrete(3), None),
        (PAIR, (0, 2)),
        (PAIR, (0,)),
        (MultiDiscrete([2, 2]), np.array([0.5, 0])),
        (Dict(a=Discrete(2)), {"b": 0}),
    ],
)
def test_values_outside_the_space(space, value):
    with pytest.raises(tdlab.Error, match="not in its space"):
        SpaceLabels(space, "state").index(value)


def test_spaces_that_fit_no_table():
    with pytest.raises(tdlab.Error, match="at most 50,000,000"):
        SpaceLabels(MultiBinary(100), "state")
    with pytest.raises(tdlab.Error, match="at most 50,000,000"):
        SpaceLabels(Tuple([Box(-np.inf, np.inf, (1,), int)]), "state")
    with pytest.raises(tdlab.Error, match="not discrete"):
        SpaceLabels(Tuple([Box(0, 1)]), "state")
