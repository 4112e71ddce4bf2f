"""Running the methods of a tree of parts, as machine code or as plain Python."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import FunctionType
from typing import Any

from tdlab.jit import compilation
from tdlab.jit.part import Packed, Part, Shape, address, user_functions
from tdlab.jit.reach import reached
from tdlab.jit.user_code import compilation_error, module_values, snapshot

# Supplied for each specialisation by `lowering.entry_globals`.
_open: Any = None
_close: Any = None
_method: Any = None


class Machine:
    """Calls into one part. While compiled, its numbers are up to date only after `sync`."""

    def __init__(self, part: Part, *, compiled: bool = True, checked: bool = False) -> None:
        self.part = part
        compiled = compiled and not compilation.disabled()
        self.packed = Packed(part, checked=checked) if compiled else None

    def method(self, name: str, *kinds: Any, long: bool = False) -> Callable[[Any], Any]:
        """A function from a tuple of arguments, of these kinds, to the method's result.

        A `long` call runs without the GIL and with the part's numbers in registers.
        """
        if self.packed is None:
            bound = getattr(self.part, name)
            return lambda arguments: bound(*arguments)
        entry = _entry(self.packed.shape, name, kinds, long)
        return partial(entry, address(self.packed.words))

    def sync(self) -> None:
        if self.packed is not None:
            self.packed.sync()


def _enter(address: int, arguments: tuple[Any, ...]) -> Any:
    part = _open(address)
    result = _method(part, *arguments)
    _close(part, address)
    return result


_entries: dict[tuple[Any, ...], Callable[..., Any]] = {}


def _entry(shape: Shape, name: str, kinds: tuple[Any, ...], long: bool) -> Callable[..., Any]:
    described, functions = _survey(shape)
    read = ((snapshot(function), *module_values(function)) for function in functions)
    key = described, name, kinds, long, *read
    if key not in _entries:
        with compilation.lock:
            _entries[key] = _entries.get(key) or _compile(shape, name, kinds, long)
    return _entries[key]


def _compile(shape: Shape, name: str, kinds: tuple[Any, ...], long: bool) -> Callable[..., Any]:
    from numba import typeof, types
    from numba.core.errors import NumbaError, UnsupportedBytecodeError

    described, user_code = _survey(shape)

    def prepare() -> dict[str, Any]:
        from tdlab.jit import backend
        from tdlab.jit.backend import lowering

        backend.load()
        if user_code:
            lowering.forget_user_code()
        return lowering.entry_globals(shape, name, in_registers=long)

    def example(kind: Any) -> Any:
        return tuple(map(example, kind)) if isinstance(kind, tuple) else kind()

    kinds_within = list(_kinds(shape))
    classes = [kind for kind in kinds_within if isinstance(kind, type) and issubclass(kind, Part)]
    functions = [kind for kind in kinds_within if isinstance(kind, FunctionType)]
    code = reached([_enter, *functions], classes, name)
    identity = None if user_code else repr((described, name, code))
    signature = types.int64, typeof(example(kinds))
    try:
        return compilation.compile_function(
            _enter,
            signature,
            identity=identity,
            nogil=long,
            prepare=prepare,
            with_parts=True,
        )
    except (NumbaError, UnsupportedBytecodeError, TypeError) as failure:
        if not user_code:
            raise
        names = dict.fromkeys(code.__qualname__.split(".")[-2:][0] for code in user_code)
        raise compilation_error(failure, " or ".join(names)) from None


def _kinds(kind: Any) -> Iterator[Any]:
    if isinstance(kind, tuple):
        for inner in kind:
            yield from _kinds(inner)
    else:
        yield kind


def _described(kind: Any) -> Any:
    """A shape with functions given by name, not by their address in this process."""
    if isinstance(kind, FunctionType):
        return kind.__module__, kind.__qualname__
    return tuple(map(_described, kind)) if isinstance(kind, tuple) else kind


@lru_cache(maxsize=1024)
def _survey(shape: Shape) -> tuple[str, tuple[FunctionType, ...]]:
    """A shape as text, and the functions in it that users wrote."""
    return repr(_described(shape)), tuple(user_functions(shape))
