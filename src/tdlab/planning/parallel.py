"""Sharing one long pass over the states or the pairs among the processor's cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

_LEAST_SHARE = 200_000  # visits to outcomes; less than this does not repay waking a thread
_MOST_THREADS = 8  # more would only wait for memory

_Result = TypeVar("_Result")


def in_parts(
    kernel: Callable[..., _Result], size: int, visits: float, *arguments: Any
) -> list[_Result]:
    """The results of kernel(*arguments, begin, end) for ranges that together cover range(size).

    No part may read what another writes. The outcome is then the same on any number of cores.
    """
    if visits < 2 * _LEAST_SHARE:
        return [kernel(*arguments, 0, size)]
    parts = min(int(visits // _LEAST_SHARE), _cores(), _MOST_THREADS, size)
    edges = [size * part // parts for part in range(parts + 1)]
    pool = _pool(os.getpid())
    others = [pool.submit(kernel, *arguments, *edges[at : at + 2]) for at in range(1, parts)]
    return [kernel(*arguments, 0, edges[1]), *(other.result() for other in others)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(_MOST_THREADS - 1, "tdlab-planning")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
