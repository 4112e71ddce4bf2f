import pickle

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple

import tdlab
from tdlab.problems.gymnasium.spaces import SpaceLabels, learning_space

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


def test_boxes_and_discrete_parts_are_read_as_one_vector():
    space = Dict(door=Discrete(3, start=1), place=Tuple([Box(-1, 1, (2,)), MultiBinary(1)]))
    box = learning_space(space, Discrete(2))
    assert (box.low.tolist(), box.high.tolist()) == ([1, -1, -1, 0], [3, 1, 1, 1])
    observation = {"place": (np.array([0.5, -0.25], np.float32), np.array([1])), "door": 2}
    assert box.encode(observation) == (2, 0.5, -0.25, 1)
    assert learning_space(Dict(cell=Box(0, 9, (2,), int)), Discrete(2)).tabular
    assert not learning_space(Dict(cell=Box(0, 999, (3,), int)), Discrete(2)).tabular


def test_an_agent_tells_apart_the_parts_of_a_mixed_observation():
    space = Dict(side=Discrete(2), x=Box(0, 1, ()))
    method = tdlab.QLearning(alpha=0.5, epsilon=1, tiles=tdlab.Tiles(tilings=2))
    agent = tdlab.Agent(method, space, Discrete(2), steps=100, compiled=False)
    cases = [{"side": side, "x": x} for side in (0, 1) for x in (0.1, 0.9)]
    best = [case["side"] ^ (case["x"] > 0.5) for case in cases]
    for case, right in list(zip(cases, best, strict=True)) * 20:
        agent.step(float(agent.begin(case) == right), case, True)
    assert list(map(agent.policy, cases)) == best


def test_a_space_that_cannot_be_listed_gets_advice_that_works():
    class Names(Space):
        def contains(self, x):
            return x in ("in", "out")

    with pytest.raises(tdlab.Error, match=r"Names space.*Discrete\(n\).*TransformObservation"):
        learning_space(Names(), Discrete(1))
