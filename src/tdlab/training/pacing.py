"""Runs long work in short chunks, for progress and for Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tdlab.base.budget import UNLIMITED
from tdlab.jit import interrupts

_CHUNK_SECONDS = 0.05
_CHECK_SECONDS = 0.25
# Ctrl-C, a scheduler's request to stop, and a closed terminal. Windows lacks the last.
_STOP_SIGNALS = [it for it in signal.Signals if it.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class ChunkSizes:
    """Finds how many steps take about 50 ms. It starts at 1, since a step may take any time."""

    def __init__(self, most: int = UNLIMITED, fastest_growth: int = 16) -> None:
        self.steps, self.most, self.fastest_growth = 1, most, fastest_growth
        self.next_check = time.perf_counter() + _CHECK_SECONDS

    def chunks(self, work: Callable[[int, bool], bool]) -> Iterator[None]:
        """Call `work(steps, check)` until it says that it has finished, and yield after each call.

        `check` is true now and then, for checks that are too slow to make in every call.
        """
        finished = False
        while not finished:
            began = time.perf_counter()
            check = began > self.next_check
            finished = work(self.steps, check)
            seconds = max(time.perf_counter() - began, 1e-9)
            if check:  # a slow check is made seldom enough to take 1% of the time
                self.next_check = began + max(_CHECK_SECONDS, 100 * (seconds - _CHUNK_SECONDS))
            elif not finished:  # or else the chunk may have been a short one
                growth = min(_CHUNK_SECONDS / seconds, self.fastest_growth)
                self.steps = min(max(int(self.steps * growth), 1), self.most)
            yield


def in_chunks(
    work: Callable[[int, bool], bool], most: int = UNLIMITED, fastest_growth: int = 16
) -> Iterator[None]:
    """`ChunkSizes.chunks`, for work that is done in one go."""
    return ChunkSizes(most, fastest_growth).chunks(work)


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], int]]:
    """Holds the first Ctrl-C, SIGTERM or SIGHUP, so that no step is left half done.

    Gives a function that returns the number of that signal, or 0 if there has been none. A second
    signal acts as usual. A signal that the program handles or ignores itself is left alone.
    """
    received: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS if in_main_thread}
    defaults = signal.default_int_handler, signal.SIG_DFL
    handlers = {number: handler for number, handler in handlers.items() if handler in defaults}

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def hold(number: int, _: object) -> None:
        received.append(number)
        interrupts.ask_to_stop()  # in case a user's function never returns
        restore()

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield lambda: received[0] if received else 0
    finally:
        restore()
        interrupts.withdraw()
