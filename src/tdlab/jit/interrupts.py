"""Lets Ctrl-C end a stuck loop in users' compiled code, which calls `check` now and then."""

import time

_PATIENCE_SECONDS = 1.0
_asked_at: float | None = None


def ask_to_stop() -> None:
    """Note a request that the caller will honour after the step under way, if that ever ends."""
    global _asked_at
    _asked_at = _asked_at or time.monotonic()


def withdraw() -> None:
    global _asked_at
    _asked_at = None


def check() -> None:
    """Give up on the step if a request has waited too long. This works in any thread.

    Merely running Python code also runs the handlers of signals, in the main thread.
    """
    if _asked_at is not None and time.monotonic() - _asked_at > _PATIENCE_SECONDS:
        raise KeyboardInterrupt
