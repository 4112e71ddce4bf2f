"""Breadth-first search over a graph that is stored as arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tdlab.base.arrays import Flags, Indices, Offsets, frozen
from tdlab.jit.single_pass import single_pass_kernel

NEVER = 2**31 - 1  # the distance of a node that cannot be reached


class Reached(NamedTuple):
    distance: Indices  # the fewest edges from a source to each node, or NEVER
    order: NDArray[np.uint32]  # the nodes that were reached, in the order in which they were found


def breadth_first(
    first: Offsets,
    target: NDArray[Any],
    sources: NDArray[Any],
    usable: Flags | None = None,
    *,
    one_by_one: bool = False,
    edges: NDArray[np.uint32] | None = None,
) -> Reached:
    """Search from `sources`, where node n has edges to the nodes target[first[n]:first[n + 1]].

    Only the edges that are flagged in `usable` are followed; by default all are. With
    `one_by_one`, the search from each source finishes before the next begins, and a source that
    has already been reached is skipped. Each search then begins at a node of distance 0.

    With `edges`, node n has the edges edges[first[n]:first[n + 1]], as positions in `target` and
    `usable`. A model is searched backward in this way, with no copy of its arrays.
    """
    distance = np.full(len(first) - 1, NEVER, np.int32)
    queue = np.empty(len(distance), np.uint32)
    inputs = (  # always the same types, so that the kernel is compiled once
        np.ascontiguousarray(first, np.int64),
        target.view(np.uint32)
        if target.dtype == np.int32
        else target.astype(np.uint32, copy=False),
        np.ones(len(target), bool) if usable is None else usable,
        np.empty(0, np.uint32) if edges is None else edges,
        sources.astype(np.uint32),
    )
    read_only: Any = [frozen(np.ascontiguousarray(array).view()) for array in inputs]
    found = _search(*read_only, one_by_one, distance, queue)  # type: ignore[call-arg]
    return Reached(distance, queue[:found])


@single_pass_kernel
def _search(
    first: Offsets,
    target: NDArray[np.uint32],
    usable: Flags,
    edges: NDArray[np.uint32],
    sources: NDArray[np.uint32],
    one_by_one: bool,
    distance: Indices,
    queue: NDArray[np.uint32],
) -> int:
    head = size = 0
    for count in range(len(sources)):
        if distance[sources[count]] == NEVER:
            distance[sources[count]], queue[size] = 0, sources[count]
            size += 1
        while head < size and (one_by_one or count == len(sources) - 1):
            here = queue[head]
            head += 1
            for slot in range(np.uint64(first[here]), np.uint64(first[here + 1])):
                edge = np.uint64(edges[slot] if len(edges) else slot)
                there = target[edge]
                if distance[there] == NEVER and usable[edge]:
                    distance[there], queue[size] = distance[here] + 1, there
                    size += 1
    return size
