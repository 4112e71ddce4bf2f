"""How Python's call reaches a part at an address, and how a part's words are copied."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.extending import intrinsic, type_callable

from tdlab.jit import primitives
from tdlab.jit.backend.part_types import WORD, PartType, part_type
from tdlab.jit.shapes import Shape


def _copy_words(builder: Any, to: Any, source: Any, count: int) -> None:
    for offset in range(count):
        word = builder.load(builder.gep(source, [WORD(offset)]))
        builder.store(word, builder.gep(to, [WORD(offset)]))


@type_callable(primitives.load_words)
def _type_load_words(context: Any) -> Any:
    return lambda part, words: types.none


@lower_builtin(primitives.load_words, PartType, types.CPointer)  # type: ignore[untyped-decorator]
def _load_words(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _copy_words(builder, arguments[0], arguments[1], signature.args[0].shape.size)
    return context.get_dummy_value()


def entry_globals(shape: Shape, method: str, *, in_registers: bool) -> dict[str, Any]:
    """What `machine._enter` needs in order to call one method of the part at an address.

    With `in_registers` the words are copied to the stack and back. Nothing else can point there,
    so the optimiser may keep them in registers for the whole call.
    """
    part = part_type(shape)
    block, copied = ir.ArrayType(WORD, shape.size), shape.size if in_registers else 0

    @intrinsic
    def open_part(typing: Any, address: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            home = builder.inttoptr(arguments[0], WORD.as_pointer())
            if not in_registers:
                return home
            local = builder.bitcast(cgutils.alloca_once(builder, block), WORD.as_pointer())
            _copy_words(builder, local, home, copied)
            return local

        return part(types.int64), lower

    @intrinsic
    def bound_method(typing: Any, opened: Any) -> Any:
        return typing.resolve_getattr(part, method)(part), lambda _, __, ___, values: values[0]

    @intrinsic
    def close_part(typing: Any, opened: Any, address: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            home = builder.inttoptr(arguments[1], WORD.as_pointer())
            _copy_words(builder, home, arguments[0], copied)
            return context.get_dummy_value()

        return types.none(part, types.int64), lower

    return {"_open": open_part, "_bound": bound_method, "_close": close_part}
