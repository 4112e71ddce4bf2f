import numpy as np
from planning.models import scrambled, slippery_grid

import tdlab
from tdlab.jit import single_pass
from tdlab.planning import parallel

MODELS = scrambled(301, 0), slippery_grid(9, gamma=1)[0]


def answers():
    solved = [tdlab.solve(model, average=average) for model in MODELS for average in (False, True)]
    return np.concatenate([[*found.values, found.error_bound] for found in solved])


def test_the_number_of_cores_changes_no_bit(monkeypatch):
    alone = answers()
    monkeypatch.setattr(parallel, "_LEAST_SHARE", 100)
    monkeypatch.setattr(parallel, "_cores", lambda: 3)
    assert np.array_equal(answers(), alone)


def test_interpreting_single_passes_changes_no_bit(monkeypatch):
    compiled = answers()
    monkeypatch.setattr(single_pass, "_MOST_INTERPRETED", 10**18)
    with single_pass.sparing_compilation():
        assert np.array_equal(answers(), compiled)
