"""Equally good actions: which they are, and which of them to take."""

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices
from tdlab.jit.compilation import kernel
from tdlab.mdp.pairs import Pairs
from tdlab.planning.backups import action_values
from tdlab.planning.chains import chain_values
from tdlab.planning.equations import EPSILON, Equations, TransitionRows, Unsigned, span
from tdlab.planning.graphs import can_reach, search, surely_ending, trapped, way_out
from tdlab.planning.tolerance import aim, largest


def tied(pairs: Pairs, q: Floats, bound: float) -> Flags:
    """The pairs that may be best, when each q may be wrong by `bound`."""
    best: Floats = pairs.highest(q)[pairs.state]
    with np.errstate(invalid="ignore"):
        return np.equal(q, best) | (best - q <= 2 * bound + 8 * EPSILON * np.abs(best))


def _never_ending(equations: Equations, pairs: Pairs, chosen: Flags) -> Flags:
    """The states from which the policy of the chosen pairs may go on for ever."""
    return can_reach(equations, trapped(equations, chosen) & (pairs.counts > 0), chosen)


def prefer_ending(
    equations: Equations,
    pairs: Pairs,
    values: Floats,
    chosen: Flags,
    bound: float,
    tolerance: float,
) -> tuple[Flags, float, Flags | None]:
    """A policy as good as `chosen` that ends if it can, its bound, and where it may never end."""
    if not equations.can_end and equations.rows.gamma < 1:
        return chosen, bound, None  # the task is a continuing one
    endless = _never_ending(equations, pairs, chosen)
    if not endless.any() or bound > max(tolerance, tolerance * largest(values)):
        return chosen, bound, endless
    q, finite = action_values(equations, values), np.isfinite(values)
    allowed = np.maximum(0.9 * aim(tolerance, largest(values)), 1e-12 * np.abs(values[finite]))
    for width in bound, 0.0:
        safe = surely_ending(equations, tied(pairs, q, width))
        if not safe[endless[pairs.state]].any():
            break
        way = way_out(equations, endless, safe)
        ending = chosen & (way < 0)[pairs.state] | equations.flags(way[way >= 0])
        # Losses too small to see in one step can add up, so the new policy needs its own proof.
        earned = chain_values(equations.mixing(ending.astype(float)), tolerance / 16)
        loss = np.abs(earned.values[finite] - values[finite])
        if (loss <= allowed).all():
            bound = max(bound, float(loss.max() + earned.bound) * (1 + 2 * EPSILON))
            return ending, bound, _never_ending(equations, pairs, ending)
    return chosen, bound, endless


def optimal_without_stalling(equations: Equations, candidates: Flags, stopping: Flags) -> Flags:
    """The tied pairs that some optimal policy takes at γ = 1.

    A step that pays 0 and always leads back has the best q, yet earns nothing if it is taken every
    time. So a pair needs an outcome from which it can finish without passing through its own state
    again: in graph terms, one that the state does not dominate. To finish is to end, or to reach a
    state in `stopping`.
    """
    goals = np.flatnonzero(np.append(stopping, True))
    _, order = search(equations, goals, candidates)
    rank = np.full(equations.end + 1, -1, np.int32)
    rank[order] = np.maximum(np.arange(len(order)) - len(goals) + 1, 0)  # the goals count as one
    dominator = np.full(len(order) - len(goals) + 1, -1, np.int32)
    dominator[0] = 0
    kept = candidates.copy()
    while _dominators(equations.rows, candidates, order[len(goals) :], rank, dominator, kept):
        pass
    return kept


@kernel
def _dominators(
    rows: TransitionRows,
    candidates: Flags,
    order: Unsigned,
    rank: Indices,
    dominator: Indices,
    kept: Flags,
) -> bool:
    """One pass of Cooper, Harvey and Kennedy's algorithm, on ranks; says if anything changed."""
    changed = False
    for state in order:
        own, common = rank[state], -1
        for pair in span(rows.first, state):
            kept[pair] = False
            if not candidates[pair]:
                continue
            for outcome in span(rows.first_outcome, pair):
                other = rank[rows.target[outcome]]
                if other < 0 or dominator[other] < 0:
                    continue
                while other > own:
                    other = dominator[other]
                if other == own:
                    continue
                kept[pair] = True
                while common >= 0 and other != common:
                    other, common = dominator[max(other, common)], min(other, common)
                common = other
        changed |= dominator[own] != common
        dominator[own] = common
    return changed
