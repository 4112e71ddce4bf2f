"""A progress bar for long work in a notebook. Anywhere else, the library prints nothing unasked."""

import contextvars
import inspect
import sys
import threading
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

QUIET_SECONDS = 1.0  # work that is over by then gets no bar
_REDRAW_SECONDS = 0.1

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_has_bar = contextvars.ContextVar("has_bar", default=False)


def with_progress_bar(
    doing: str,
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """A decorator: in a notebook, show a bar labelled `doing` while the function runs.

    If the function takes `progress=`, the bar shows the fraction done, and otherwise only that
    work is going on. There is no bar if the caller gives `progress`, or inside other work.
    """

    def decorate(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        reports_fraction = "progress" in inspect.signature(function).parameters

        @wraps(function)
        def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
            if _has_bar.get() or not _in_notebook():
                return function(*arguments, **keywords)
            bar, token = _Bar(doing), _has_bar.set(True)
            if keywords.get("progress") is None:
                bar.timer.start()
                if reports_fraction:
                    keywords["progress"] = bar.draw
            try:
                return function(*arguments, **keywords)
            finally:
                _has_bar.reset(token)
                bar.remove()

        return call

    return decorate


def _in_notebook() -> bool:
    """Jupyter, Colab and VS Code run a kernel. IPython in a terminal does not."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _Bar:
    """A timer opens the bar, so that it also appears while code is being compiled."""

    def __init__(self, doing: str) -> None:
        self.doing, self.drawn_at = doing, 0.0
        self.output: Any = None
        # The kernel finds the cell that an output belongs to in the context.
        self.timer = threading.Timer(QUIET_SECONDS, contextvars.copy_context().run, [self._open])

    def draw(self, done: float) -> None:
        if self.output is not None and time.monotonic() > self.drawn_at + _REDRAW_SECONDS:
            self.drawn_at = time.monotonic()
            self.output.update(self._content(done), raw=True)

    def remove(self) -> None:
        self.timer.cancel()
        if self.timer.is_alive():
            self.timer.join()
        if self.output is not None:
            self.output.update({"text/html": "", "text/plain": ""}, raw=True)

    def _open(self) -> None:
        display = sys.modules["IPython.display"].display
        self.output = display(self._content(None), raw=True, display_id=True)

    def _content(self, done: float | None) -> dict[str, str]:
        value, percent = ("", "") if done is None else (f' value="{done:.3f}"', f" {done:.0%}")
        return {
            "text/html": f"{self.doing} <progress{value}></progress>{percent}",
            "text/plain": f"{self.doing}...{percent}",
        }
