"""Runs long work in short chunks, for progress and for Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CHUNK_SECONDS = 0.05
_CHECK_SECONDS = 0.25


def chunks(
    most: int = 2**40, first: int = 16, fastest_growth: int = 8
) -> Iterator[tuple[int, bool]]:
    """Step counts that each take about 50 ms, and whether a periodic check is due."""
    size, checked = first, time.perf_counter()
    while True:
        began = time.perf_counter()
        check = began - checked > _CHECK_SECONDS
        yield size, check
        now = time.perf_counter()
        if check:
            checked = now
        else:
            growth = min(_CHUNK_SECONDS / max(now - began, 1e-9), fastest_growth)
            size = min(max(int(size * growth), 1), most)


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Holds the first Ctrl-C until the caller asks, so that no step is left half done."""
    pressed = threading.Event()

    def hold(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    ours = threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, hold)
    try:
        yield pressed.is_set
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
