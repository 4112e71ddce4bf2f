"""The value of one policy, which may be random, and may never end."""

from dataclasses import replace

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import Error
from tdlab.mdp.model import Model
from tdlab.mdp.search import NEVER
from tdlab.planning.cycles import recurrent_totals
from tdlab.planning.equations import Equations
from tdlab.planning.graphs import can_reach, search, trapped
from tdlab.planning.optimum import optimum
from tdlab.planning.refinement import Answer


def chain_values(chain: Equations, tolerance: float) -> Answer:
    """At γ = 1 a value can be infinite, or NaN where the return has no limit."""
    if chain.rows.gamma < 1 or not (stuck := trapped(chain)).any():
        return optimum(chain, tolerance)
    recurrent, totals = recurrent_totals(chain, stuck)
    up, down = (can_reach(chain, np.isnan(totals) | (totals == to)) for to in (np.inf, -np.inf))
    answer = optimum(chain.select(np.flatnonzero(~(recurrent | up | down)))[0], tolerance)
    values = np.select([up & down, up, down], [np.nan, np.inf, -np.inf], answer.values[:-1])
    return replace(answer, values=np.append(values, 0.0))


def lacking_actions(model: Model, chain: Equations, weights: Floats, horizon: int | None) -> Flags:
    """The states that can reach one where the policy has no action. No start may be one."""
    blank = np.equal(model.pairs.total(weights), 0) & (model.pairs.counts > 0)
    if not blank.any() or not (blank := blank & ~model.terminal).any():
        return blank
    steps, _ = search(chain, np.flatnonzero(blank))
    unknown = steps[:-1] < (horizon or NEVER)
    if not (starts := unknown & (model.start > 0)).any():
        return unknown
    state = int(starts.argmax())
    while steps[state] > 0:
        state = int(min(chain.targets_of(state), key=steps.__getitem__))
    raise Error(
        f"The policy has no action for state {model.states[state]!r}, which it can reach. "
        "Give it one there."
    )
