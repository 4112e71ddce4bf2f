"""A second Ctrl-C ends the command, whatever it is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_CLEANUP_SECONDS = 0.5  # lets a command that can respond stop its workers and remove partial files
_SHOW_CURSOR = b"\x1b[?25h"  # a progress bar hides it


@contextmanager
def exit_on_second_interrupt() -> Iterator[None]:
    """Python runs a signal's handler only when the main thread is back from compiled code, which
    may be never. But it writes the signal to a socket at once, so another thread watches that.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    receiver, sender = socket.socketpair()
    with sender:
        sender.setblocking(False)
        previous = signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
        threading.Thread(target=_watch, args=[receiver], daemon=True).start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)


def _watch(receiver: socket.socket) -> None:
    interrupts = 0
    with receiver:
        while interrupts < 2:
            if not (signals := receiver.recv(64)):
                return  # the command is over
            interrupts += signals.count(signal.SIGINT)
    time.sleep(_CLEANUP_SECONDS)
    if sys.__stderr__ is not None and sys.__stderr__.isatty():
        os.write(2, _SHOW_CURSOR + b"\n")
    os._exit(130)


if hasattr(os, "register_at_fork"):  # or a forked child would report the same Ctrl-C again
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
