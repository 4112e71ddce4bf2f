"""The instructions behind `jit/lanes.py`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.extending import type_callable

from tdlab.jit import lanes
from tdlab.jit.backend.part_types import PartType

_INT = ir.IntType(32)
_FOR_READING, _IN_EVERY_CACHE, _AS_DATA = _INT(0), _INT(3), _INT(1)


@type_callable(lanes.part_at)
def _type_part_at(context: Any) -> Any:
    return lambda like, words: like


@lower_builtin(lanes.part_at, PartType, types.int64)  # type: ignore[untyped-decorator]
def _part_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.inttoptr(arguments[1], arguments[0].type)


@type_callable(lanes.prefetch)
def _type_prefetch(context: Any) -> Any:
    return lambda where: types.none


@lower_builtin(lanes.prefetch, types.int64)  # type: ignore[untyped-decorator]
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    where = builder.inttoptr(arguments[0], cgutils.voidptr_t)
    builder.call(hint, [where, _FOR_READING, _IN_EVERY_CACHE, _AS_DATA])
    return context.get_dummy_value()
