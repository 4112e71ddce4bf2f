"""Where a policy spends its time."""

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy

# Episodes that never end would have infinitely many visits. This discount makes them finite.
_ALMOST_ONE = 1 - 1e-10
_LONGEST_LIMIT = 100_000  # a longer time limit is taken as none


def state_distribution(model: Model, policy: Policy) -> Floats:
    """The on-policy distribution μ (Section 9.2): the share of all steps taken in each state.

    Episodes begin at the start and are cut at the time limit. If they never end, this is the
    long-run distribution.
    """
    from scipy.sparse import csr_array, eye_array
    from scipy.sparse.linalg import spsolve

    size, pair = len(model.states), model.outcome_pair
    chance = policy.weights[pair] * model.probability * ~model.terminated
    arriving = csr_array((chance, (model.next_state, model.pairs.state[pair])), shape=(size, size))
    if model.time_limit is None or model.time_limit > _LONGEST_LIMIT:
        visits = np.abs(spsolve((eye_array(size) - _ALMOST_ONE * arriving).tocsc(), model.start))
    else:
        visits, now = np.zeros(size), model.start
        for _ in range(model.time_limit):
            visits, now = visits + now, arriving @ now
    return np.asarray(visits / visits.sum())
