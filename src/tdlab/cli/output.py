"""What commands print: results on standard output, and everything else on standard error."""

import json
import logging
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

from tdlab.views.terminal import console, printable

if TYPE_CHECKING:
    from tdlab.mdp.estimates import Estimates

_QUIET_SECONDS = 0.2  # work that is over by then needs no progress bar
_LINE_SECONDS = 5.0  # between progress lines, where there is no terminal


def say(*things: Any) -> None:
    """Print lines of text, or Rich renderables."""
    for thing in things:
        if isinstance(thing, str):
            print(printable(thing))
        else:
            console().print(thing)


def say_notes(notes: Iterable[str]) -> None:
    say(*(f"note: {note}" for note in notes))


def complain(text: str) -> None:
    """Print a line on standard error."""
    print(printable(text), file=sys.stderr)


def say_json(result: dict[str, Any]) -> None:
    print(json.dumps(_jsonable(result), allow_nan=False))


def say_grid(result: "Estimates") -> None:
    from tdlab.views.terminal_grid import grid_lines

    if lines := grid_lines(result, sys.stdout.encoding or "utf-8"):
        say(*lines, "")


def denoised(values: Any, model: Any) -> Any:
    """A number or an array for display, with values that are mere rounding error set to 0."""
    if values is None:
        return None
    return values * (abs(values) >= 1e-15 * float(abs(model.reward).max())) + 0.0


def by_state(result: "Estimates") -> dict[str, dict[str, Any]]:
    """The `values` and `policy` of a JSON result."""
    from tdlab.mdp.labels import as_text

    states, actions = (list(map(as_text, it)) for it in (result.pairs.states, result.pairs.actions))
    chosen = zip(states, result.policy.likeliest.tolist(), strict=True)
    return {
        "values": dict(zip(states, result.values.tolist(), strict=True)),
        "policy": {state: actions[action] for state, action in chosen if action >= 0},
    }


@contextmanager
def working(doing: str) -> Iterator[Callable[[float], None]]:
    """Surrounds a command's work. It announces compiling, and yields a function to show progress.

    Whatever a user's own code prints meanwhile goes to standard error, so that JSON stays clean.
    """
    from tdlab.jit.compilation import log
    from tdlab.jit.single_pass import sparing_compilation
    from tdlab.planning.notes import ConvergenceWarning

    notice, progress = _CompileNotice(), _Progress(doing)
    log.setLevel(logging.INFO)
    log.addHandler(notice)
    try:
        with redirect_stdout(sys.stderr), sparing_compilation(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=ConvergenceWarning)  # it is a note too
            yield progress.show
    finally:
        progress.close()
        log.removeHandler(notice)


class _CompileNotice(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            self.said = True
            complain("Compiling, which takes a few seconds the first time...")


class _Progress:
    def __init__(self, doing: str) -> None:
        self.doing, self.due = doing, math.nan
        self.bar: Any = None

    def show(self, done: float) -> None:
        now = time.monotonic()
        if math.isnan(self.due):
            self.due = now + _QUIET_SECONDS
        if now < self.due:
            return
        recent = f", {score}" if (score := getattr(done, "recent", "")) else ""
        if not sys.stderr.isatty():
            complain(f"{self.doing}: {done:.0%}{recent}")
            self.due = now + _LINE_SECONDS
            return
        if self.bar is None:
            from rich.progress import Progress

            self.bar = Progress(console=console(stderr=True), transient=True, redirect_stdout=False)
            self.bar.add_task(self.doing, total=1.0)
            self.bar.start()
        self.bar.update(self.bar.task_ids[0], completed=done, description=self.doing + recent)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.stop()


def _jsonable(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(float(value))
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_jsonable, value))
    if hasattr(value, "tolist"):
        return _jsonable(value.tolist())
    return value if isinstance(value, int | str | None) else str(value)
