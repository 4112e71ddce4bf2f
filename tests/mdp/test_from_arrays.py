import numpy as np
import pytest
from scipy import sparse

import tdlab
from tdlab import Model

random = np.random.default_rng(0)
P = random.dirichlet(np.ones(3), (3, 3))  # as many actions as states, so a wrong axis would pass
R = random.random((3, 3))
R3 = R[:, :, None].repeat(3, axis=2)
BY_ACTION = [sparse.csr_matrix(matrix) for matrix in P.swapaxes(0, 1)]


@pytest.mark.parametrize(
    ("transitions", "rewards", "options"),
    [
        (P, R, {"axes": "sas"}),
        (P.tolist(), R3, {"axes": "sas"}),
        (P.swapaxes(0, 1), R3.swapaxes(0, 1), {"axes": "ass"}),
        (P.swapaxes(1, 2), R, {"axes": "ssa"}),
        (P.swapaxes(1, 2), R3.swapaxes(1, 2), {"axes": "ssa"}),
        (sparse.coo_array(P.swapaxes(1, 2)), R, {"axes": "ssa"}),
        (P.transpose(2, 0, 1), R3.transpose(2, 0, 1), {"axes": "nsa"}),
        ([matrix.T for matrix in BY_ACTION], R, {"axes": "ans"}),
        (BY_ACTION, R, {"axes": "ass"}),
        (BY_ACTION, [sparse.coo_array(part) for part in R3.swapaxes(0, 1)], {"axes": "ass"}),
        (sparse.csr_array(P.reshape(9, 3)), R, {"axes": "sas"}),
        (sparse.coo_array(P), R, {"axes": "sas"}),
        (P.reshape(9, 3), R.ravel(), {"axes": "sas", "pairs": np.divmod(np.arange(9), 3)}),
    ],
)
def test_every_layout_means_the_same(transitions, rewards, options):
    model = Model.from_arrays(transitions, rewards, start=[0, 1, 0], **options)
    assert model.probability == pytest.approx(P.ravel())
    assert model.reward.tolist() == R3.ravel().tolist()
    assert model.start.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("transitions", "rewards"),
    [
        ([[[0, 1], [0, 0]], [[0, 0], [1, 0]]], [[-1, 0], [0, -4]]),
        ([[[0, 1], [1, 0]], [[0, 1], [1, 0]]], [[-1, -np.inf], [-np.inf, -4]]),
    ],
)
def test_actions_that_are_not_offered(transitions, rewards):
    names = {"states": ["ok", "bad"], "actions": ["run", "fix"]}
    best = tdlab.solve(Model.from_arrays(transitions, rewards, axes="sas", **names), gamma=0.5)
    assert best.values == pytest.approx([-4, -6])
    assert best.policy.probabilities("bad") == {"fix": 1}


def test_the_model_shares_nothing_with_the_users_arrays():
    matrix = sparse.csr_array(P.reshape(9, 3))
    model = Model.from_arrays(matrix, R, axes="sas")
    matrix.indices[:] = 99
    assert model.next_state.max() == 2


@pytest.mark.parametrize(
    ("transitions", "rewards", "options", "message"),
    [
        (P[:, :2], R[:, :2], {"axes": "ass"}, "shape .actions, states, states."),
        (P, R[:2], {"axes": "sas"}, "R has the shape"),
        (P, R, {"axes": "saa"}, "Unknown axes"),
        (P[:, :2], R[:, :2], {"axes": "ssa"}, "shape .states, states, actions."),
        (P, R, {"axes": "sas", "average": True, "gamma": 0.9}, "two different objectives"),
        (P * 2, R, {"axes": "sas"}, "sum to 2"),
        ([[1], [1, 2]], R, {"axes": "sas"}, "rectangular"),
        (P, R, {"axes": "sas", "states": "aab"}, "3 different"),
        (P, R, {"axes": "sas", "states": 3}, "3 different"),
        (P, R, {"axes": "sas", "costs": "no"}, "True or False"),
        (P, R, {"axes": "sas", "gama": 1}, "Did you mean 'gamma'"),
    ],
)
def test_bad_arrays(transitions, rewards, options, message):
    with pytest.raises(tdlab.Error, match=message):
        Model.from_arrays(transitions, rewards, **options)
