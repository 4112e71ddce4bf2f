"""Reachability and end components, which depend only on which transitions are possible."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.base.arrays import Flags, Floats, Indices, Offsets, owners_of
from tdlab.jit.single_pass import single_pass_kernel
from tdlab.mdp.search import NEVER, breadth_first
from tdlab.planning.equations import Equations, Unsigned, span


def search(
    equations: Equations, goals: NDArray[Any], allowed: Flags | None = None
) -> tuple[Indices, Unsigned]:
    """The fewest steps from each state to a goal, and the states that have a way, nearest first."""
    equations.charge(2)
    offsets, pairs = equations.incoming
    return breadth_first(offsets, equations.owner, goals, allowed, edges=pairs)


def can_reach(equations: Equations, goals: Flags, allowed: Flags | None = None) -> Flags:
    """The states with a chance of reaching one of `goals`."""
    if not goals.any():
        return goals
    return search(equations, np.flatnonzero(goals), allowed)[0][:-1] < NEVER


def trapped(equations: Equations, allowed: Flags | None = None) -> Flags:
    """The states with no chance of ending. A chain that has none ends with probability 1."""
    if not equations.can_end:
        return np.ones(equations.end, bool)
    steps, _ = search(equations, np.array([equations.end]), allowed)
    return np.equal(steps[:-1], NEVER)


def toward(equations: Equations, goals: NDArray[Any], allowed: Flags | None = None) -> Offsets:
    """In each state a pair that can bring a goal nearer, or -1 where there is none.

    Of those it takes the nearest on average, since one that usually drifts away can take
    exponentially long to arrive.
    """
    steps, _ = search(equations, goals, allowed)
    after = steps[equations.rows.target]
    nears = equations.per_pair(np.minimum, after) < steps[equations.owner]
    mean = equations.per_pair(np.add, equations.rows.probability * after)
    return lowest_pairs(equations, mean, nears if allowed is None else nears & allowed)


def way_out(equations: Equations, stuck: Flags, allowed: Flags | None = None) -> Offsets:
    """In each stuck state a pair toward the end or toward a state that is not stuck, else -1."""
    return toward(equations, np.flatnonzero(np.append(~stuck, True)), allowed)


def lowest_pairs(equations: Equations, score: Floats, among: Flags) -> Offsets:
    """In each state the flagged pair with the lowest score, or -1 where none is flagged."""
    pairs = np.flatnonzero(among)
    lowest = np.full(equations.end, np.inf)
    np.minimum.at(lowest, equations.owner[pairs], score[pairs])
    pairs = pairs[score[pairs] == lowest[equations.owner[pairs]]]
    choice = np.full(equations.end, -1)
    np.maximum.at(choice, equations.owner[pairs], pairs)
    return choice


def proper(equations: Equations, choice: Offsets) -> Offsets:
    """A proper policy, one that surely ends: at γ = 1, `choice` is redirected where it cannot."""
    if equations.rows.gamma < 1 or equations.is_chain:
        return choice
    stuck = trapped(equations, equations.flags(choice))
    if not stuck.any():
        return choice
    return np.where(stuck, way_out(equations, stuck), choice)


def surely_ending(equations: Equations, allowed: Flags | None = None) -> Flags:
    """The pairs that leave their state, and after which some policy ends with probability 1."""
    safe = equations.leaving > 0 if allowed is None else (equations.leaving > 0) & allowed
    while True:
        _close(equations, safe)
        hopeless = safe & trapped(equations, safe)[equations.owner]
        if not hopeless.any():
            return safe
        safe &= ~hopeless


def end_components(equations: Equations, allowed: Flags) -> tuple[Flags, Indices]:
    """The pairs that a policy can repeat for ever, and a label that each component's states share.

    A maximal end component is a largest set of states that such pairs connect and never leave.
    """
    moving = allowed & (equations.leaving > 0) & ~equations.flags(equations.endings)
    staying = allowed & (equations.leaving == 0)
    while True:
        _close(equations, moving)
        if not moving.any():
            return staying, np.arange(equations.end, dtype=np.int32)
        label, crossing = _strong_components(equations, moving)
        if not len(crossing):
            return moving | staying, label
        moving[crossing] = False


def _strong_components(equations: Equations, allowed: Flags) -> tuple[Indices, Indices]:
    """Each state's strongly connected component, and the pairs that can leave theirs."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    equations.charge(15)
    pair = owners_of(equations.rows.first_outcome)
    used = allowed[pair]
    pair, there = pair[used], equations.rows.target[used].view(np.int32)
    here = equations.owner[pair]
    graph = csr_array((np.ones(len(pair)), (here, there)), shape=(equations.end, equations.end))
    _, label = connected_components(graph, connection="strong")
    return label, pair[label[here] != label[there]]


def _close(equations: Equations, kept: Flags) -> None:
    """Drop from `kept` each pair that can lead to a state with no kept pair, until none can."""
    equations.charge(2)
    counts = np.bincount(equations.owner[kept], minlength=equations.end)
    _drop_incoming(*equations.incoming, equations.owner, kept, counts, np.empty_like(counts))


@single_pass_kernel
def _drop_incoming(
    offsets: Offsets,
    incoming: Unsigned,
    owner: Indices,
    kept: Flags,
    counts: Offsets,
    stack: Offsets,
) -> None:
    size = 0
    for state in range(len(counts)):
        if counts[state] == 0:
            stack[size] = state
            size += 1
    while size:
        size -= 1
        for slot in span(offsets, stack[size]):
            pair = incoming[slot]
            if kept[pair]:
                kept[pair] = False
                counts[owner[pair]] -= 1
                if counts[owner[pair]] == 0:
                    stack[size] = owner[pair]
                    size += 1
