"""Runs long work in short chunks, for progress and for Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tdlab.base.budget import UNLIMITED

_CHUNK_SECONDS = 0.05
_CHECK_SECONDS = 0.25
# Ctrl-C, a scheduler's request to stop, and a closed terminal. Windows lacks the last.
_STOP_SIGNALS = [it for it in signal.Signals if it.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def in_chunks(
    work: Callable[[int, bool], bool], most: int = UNLIMITED, fastest_growth: int = 16
) -> Iterator[None]:
    """Call `work(steps, check)` until it says that it has finished, and yield after each call.

    `steps` starts at 1, since a step may take any time, and grows until a call takes about 50 ms.
    `check` is true a few times a second, for checks that are too slow to make in every call.
    """
    steps, checked, finished = 1, time.perf_counter(), False
    while not finished:
        began = time.perf_counter()
        check = began - checked > _CHECK_SECONDS
        finished = work(steps, check)
        now = time.perf_counter()
        if check:
            checked = now
        else:
            growth = min(_CHUNK_SECONDS / max(now - began, 1e-9), fastest_growth)
            steps = min(max(int(steps * growth), 1), most)
        yield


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
        restore()

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield lambda: received[0] if received else 0
    finally:
        restore()
