"""Where a policy spends its time."""

import numpy as np

from tdlab.base.arrays import Floats
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.planning.equations import Equations
from tdlab.planning.graphs import trapped
from tdlab.planning.linear.iterative import IterativeSolver
from tdlab.planning.work import WorkMeter

# Episodes that never end would have infinitely many visits. This discount makes them finite.
_ALMOST_ONE = 1 - 1e-8
_TOLERANCE = 1e-6
_LONGEST_LIMIT = 100_000  # a longer time limit is taken as none


def state_distribution(model: Model, policy: Policy) -> Floats:
    """The on-policy distribution μ (Section 9.2): the share of all steps taken in each state.

    Episodes begin at the start and are cut at the time limit. If they never end, this is the
    long-run distribution.
    """
    if model.time_limit is not None and model.time_limit <= _LONGEST_LIMIT:
        visits = _visits_within(model, policy, model.time_limit)
    else:
        chain = Equations.of(model, 1.0, WorkMeter(None)).mixing(policy.weights)
        if trapped(chain).any():
            chain = Equations.of(model, _ALMOST_ONE, WorkMeter(None)).mixing(policy.weights)
        solver = IterativeSolver(chain, mixes_slowly=False)
        visits = solver.visits(np.append(model.start, 0.0), _TOLERANCE)[:-1]
    return np.asarray(visits / visits.sum())


def _visits_within(model: Model, policy: Policy, steps: int) -> Floats:
    pair = model.outcome_pair
    source = model.pairs.state[pair]
    chance = policy.weights[pair] * model.probability * ~model.terminated
    visits, now = np.zeros(len(model.states)), model.start
    for _ in range(steps):
        visits += now
        now = np.asarray(np.bincount(model.next_state, now[source] * chance, len(visits)), float)
        if now.sum() * steps < _TOLERANCE:
            break
    return visits
