import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import tdlab
from tdlab.parts.tiles import MOST_WEIGHTS


@pytest.mark.parametrize(
    "method",
    [
        tdlab.QLearning,
        tdlab.Sarsa,
        tdlab.TreeBackup,
        tdlab.QSigma,
        tdlab.TD,
        tdlab.SarsaLambda,
        tdlab.Retrace,
        tdlab.DoubleQLearning,
    ],
)
def test_one_tiling_is_a_table_of_bins(method):
    settings = {"alpha": 0.3} | ({"n": 3} if "n" in method.setting_names() else {})
    settings |= {"epsilon": 0.2} if "epsilon" in method.setting_names() else {}
    table = tdlab.Agent(method(**settings), Discrete(6), Discrete(2), compiled=False)
    tiled = method(tiles=tdlab.Tiles(1, [2, 3]), **settings)
    bins = tdlab.Agent(
        tiled, Box(0, np.array([2.0, 3.0]), dtype=float), Discrete(2), compiled=False
    )
    rng = np.random.default_rng(0)
    for _ in range(20):
        points = rng.random((9, 2)) * [2, 3]
        cells = points.astype(int) @ [3, 1]
        assert table.begin(cells[0]) == bins.begin(points[0])
        for t in range(1, 9):
            reward, ends = rng.normal(), (t == 8 and cells[8] > 2, t == 8)
            assert table.step(reward, cells[t], *ends) == bins.step(reward, points[t], *ends)
    learned = [bins.policy.action_values([x + 0.5, y + 0.5]) for x in range(2) for y in range(3)]
    np.testing.assert_allclose(np.squeeze(learned), table.values if table.q is None else table.q)


def after_one_update(tiles, dimensions):
    method = tdlab.TD(alpha=0.5, tiles=tiles)
    agent = tdlab.Agent(method, Box(0, 1, (dimensions,)), Discrete(1), compiled=dimensions > 1)
    agent.begin([0.51] * dimensions)
    agent.step(2, [0] * dimensions, True, False)
    return agent


def test_alpha_is_for_the_whole_set_and_neighbours_share_by_overlap():
    value = after_one_update(tdlab.Tiles(4, 4), 1).policy.action_values
    shared = [value([0.51 + sixteenths / 16])[0] for sixteenths in range(-4, 5)]
    assert shared == [0, 0.25, 0.5, 0.75, 1, 0.75, 0.5, 0.25, 0]


def test_many_dimensions_are_hashed_into_bounded_memory():
    agent = after_one_update(tdlab.Tiles(8, 10), 30)
    assert agent._learner.rule.Q.size <= MOST_WEIGHTS
    value, rng = agent.policy.action_values, np.random.default_rng(0)
    assert value([0.51] * 30)[0] == 1 and not any(value(rng.random(30))[0] for _ in range(100))
