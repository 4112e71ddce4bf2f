"""Repeats a call as compiled code and as plain Python, compares the two, and undoes both.

After each call Python takes over the compiled code's numbers. So each call starts from one state
both ways, and a difference in the last digit has no time to grow.
"""

import io
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from typing import Any, NamedTuple

import numpy as np

from tdlab.jit.bytecode import words
from tdlab.jit.packing import Packed
from tdlab.jit.part import Part

_LARGEST_FOLLOWED = 8192  # entries; a larger array shows only through its effects
_PYTHON_SECONDS = 0.05
_COMPILED_SECONDS = 0.01  # of which Python could repeat only a little anyway
_ONE_AT_A_TIME = threading.RLock()  # since there is one `sys.stdout`
_RELATIVE, _ABSOLUTE = 1e-5, 1e-7  # NumPy keeps to float32 in places where Numba does not


class Difference(NamedTuple):
    part: Part
    name: str
    before: Any
    python: Any
    compiled: Any
    rounding: bool  # whether it is in the last digits alone


class Rehearsal:
    """The next calls of one method of a packed part."""

    def __init__(self, packed: Packed) -> None:
        self.packed = packed
        arrays = packed.writable_arrays()
        self.arrays = [array for _, _, array in arrays]
        self.followed = [it for it in arrays if it[2].size <= _LARGEST_FOLLOWED]
        self.follows_all = len(self.followed) == len(arrays)

    def differences(
        self, compiled: Callable[[], Any], python: Callable[[], Any], most: int
    ) -> Generator[list[Difference], None, None]:
        """For each of up to `most` calls, what differs after it. Close this when done with it.

        What Python raises is passed on. A failure of the compiled code just ends the rehearsal,
        since the real call will fail too.
        """
        with _ONE_AT_A_TIME, self._quiet(), self._undoing() as undo, np.errstate(all="ignore"):
            states = [self._state()]
            for _ in _within(_COMPILED_SECONDS, most):
                try:
                    compiled()
                except Exception:
                    break
                states.append(self._state(states[-1]))
            undo()
            self._adopt(states[0])
            for call in _within(_PYTHON_SECONDS, len(states) - 1):
                python()
                found = list(self._compare(states[call], states[call + 1]))
                yield found
                self._adopt([(it.part, it.name, it.compiled) for it in found])

    def _quiet(self) -> AbstractContextManager[object]:
        """Keeps what users' code prints from appearing three times."""
        prints = any("print" in words(it.__code__) for it in self.packed.functions)
        return redirect_stdout(io.StringIO()) if prints else nullcontext()

    def _state(self, last: Any = None) -> list[tuple[Part, str, Any]]:
        """The compiled code's numbers and followed arrays. An unchanged copy is shared."""
        state = self.packed.numbers()
        for at, (part, name, array) in enumerate(self.followed, len(state)):
            same = last and last[at][2].tobytes() == array.tobytes()
            state.append((part, name, last[at][2] if same else array.copy()))
        return state

    def _compare(self, before: Any, after: Any) -> Iterator[Difference]:
        for (_, _, old), (part, name, compiled) in zip(before, after, strict=True):
            python = getattr(part, name)
            if isinstance(compiled, np.ndarray):
                if not isinstance(python, np.ndarray) or python.tobytes() == compiled.tobytes():
                    continue
                python = python.copy()
            elif not isinstance(python, np.ndarray) and python == compiled:
                continue
            yield Difference(part, name, old, python, compiled, _is_rounding(python, compiled))

    def _adopt(self, state: Any) -> None:
        for part, name, value in state:
            if not isinstance(value, np.ndarray):
                setattr(part, name, value)
            elif isinstance(held := getattr(part, name), np.ndarray):
                held[...] = value

    @contextmanager
    def _undoing(self) -> Iterator[Callable[[], None]]:
        parts = {id(it[0]): it[0] for it in self.packed.numbers() + self.packed.writable_arrays()}
        attributes = [(part, dict(vars(part))) for part in parts.values()]
        held = [value for _, values in attributes for value in values.values()]
        generators = [
            (it, it.bit_generator.state) for it in held if isinstance(it, np.random.Generator)
        ]
        # Untouched weights may fill gigabytes, and reading their zeros costs no memory.
        contents = [
            (it, it.copy() if it.any() else None) for it in (self.packed.words, *self.arrays)
        ]

        def undo() -> None:
            for part, values in attributes:
                vars(part).clear()
                vars(part).update(values)
            for generator, state in generators:
                generator.bit_generator.state = state
            for array, content in contents:
                flat = array.reshape(-1).view(np.uint8)
                if content is None:
                    words = array.reshape(-1).view(f"u{min(array.itemsize, 8)}")
                    words[np.flatnonzero(words)] = 0
                elif not np.array_equal(flat, content.reshape(-1).view(np.uint8)):
                    array[...] = content  # only if changed, since other runs may share it

        try:
            yield undo
        finally:
            undo()


def _within(seconds: float, most: int) -> Iterator[int]:
    """Count up to `most`, while this thread has used less than so much of the processor."""
    deadline = time.thread_time() + seconds
    for count in range(most):
        if time.thread_time() > deadline:
            return
        yield count


def _is_rounding(python: Any, compiled: Any) -> bool:
    if np.shape(python) != np.shape(compiled):
        return False
    kinds = {np.asarray(it).dtype.kind for it in (python, compiled)}
    if not kinds <= set("biuf"):
        return False
    if "f" not in kinds:
        return bool(np.array_equal(python, compiled))
    return bool(np.allclose(python, compiled, _RELATIVE, _ABSOLUTE, equal_nan=True))
