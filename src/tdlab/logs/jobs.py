"""Work that is shared between two threads without a plan."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import cache
from threading import Lock
from typing import Generic, Self, TypeVar

_Result = TypeVar("_Result")


class Job(Generic[_Result]):
    """Done once, by whichever thread first wants the result, so that neither waits in a queue."""

    def __init__(self, work: Callable[[], _Result]) -> None:
        self._work, self._lock = cache(work), Lock()

    def result(self) -> _Result:
        with self._lock:
            return self._work()

    def offered_to(self, helper: Executor) -> Self:
        helper.submit(self.result)
        return self
