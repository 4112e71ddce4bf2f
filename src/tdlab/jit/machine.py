"""Running the methods of a tree of parts, as machine code or as plain Python."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from tdlab.jit import backend, compilation, shapes, user_code
from tdlab.jit.packing import Packed
from tdlab.jit.part import Part, address

# Supplied for each specialisation by `backend.entry.entry_globals`.
_open: Any = None
_close: Any = None
_bound: Any = None


class Machine:
    """Calls into one part. While compiled, its numbers are up to date only after `sync`."""

    def __init__(self, part: Part, *, compiled: bool = True, checked: bool = False) -> None:
        self.part = part
        compiled = compiled and not compilation.disabled()
        self.packed = Packed(part, checked=checked) if compiled else None

    def method(self, name: str, *kinds: Any, long: bool = False) -> Callable[[Any], Any]:
        """A function from a tuple of arguments, of these kinds, to the method's result.

        A `long` call keeps the part's numbers in registers. It runs without the GIL, as does any
        call that reaches a user's code, which may never return.
        """
        packed = self.packed
        if packed is None:
            bound = getattr(self.part, name)
            return lambda arguments: bound(*arguments)
        try:
            entry = _entry(packed.shape, name, kinds, long)
        except _compile_failures() as failure:
            if not packed.functions:
                raise
            raise user_code.compilation_error(failure, packed.functions) from None
        call = partial(entry, address(packed.words))
        return partial(_locating_failures, call, packed) if packed.functions else call

    def sync(self) -> None:
        if self.packed is not None:
            self.packed.sync()


def _locating_failures(call: Callable[[Any], Any], packed: Packed, arguments: Any) -> Any:
    try:
        return call(arguments)
    except BaseException as failure:
        note, packed.failure[0] = int(packed.failure[0]), 0
        raise user_code.located(failure, note, packed.functions) from None


def _compile_failures() -> tuple[type[Exception], ...]:
    from numba.core.errors import NumbaError, UnsupportedBytecodeError

    return NumbaError, UnsupportedBytecodeError, TypeError


def _enter(address: int, arguments: tuple[Any, ...]) -> Any:
    part = _open(address)
    result = _bound(part)(*arguments)
    _close(part, address)
    return result


@lru_cache(maxsize=1024)
def _entry(
    shape: shapes.Shape, name: str, kinds: tuple[Any, ...], long: bool
) -> Callable[..., Any]:
    from numba import typeof, types

    def prepare() -> dict[str, Any]:
        backend.load()
        from tdlab.jit.backend.entry import entry_globals

        return entry_globals(shape, name, in_registers=long)

    def example(kind: Any) -> Any:
        return tuple(map(example, kind)) if isinstance(kind, tuple) else kind()

    key, portable = shapes.cache_key(shape, name, _enter)
    signature = types.int64, typeof(example(kinds))
    return compilation.compile_function(
        _enter,
        signature,
        identity=key,
        on_disk=portable,
        nogil=long or any(getattr(kind, "code", None) for kind in shapes.kinds_within(shape)),
        prepare=prepare,
        with_parts=True,
    )
