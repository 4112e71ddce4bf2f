"""The instructions behind `jit/simd.py`. LLVM splits a long vector among registers."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.core.typing import templates
from numba.extending import models, register_model

from tdlab.jit import simd

_LANE, _FLOAT = ir.IntType(32), ir.FloatType()


class VectorType(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"float32x{length}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(_FLOAT, kind.length))  # type: ignore[no-untyped-call]


def _typed(function: Any, signature_of: Callable[..., Any]) -> None:
    class Template(templates.AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            return signature_of(*arguments)

    templates.infer_global(function)(Template)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, len(lanes))(list(lanes)))


def _elementwise(function: Any, count: int, emit: Callable[..., Any]) -> None:
    """Compile a function of `count` vectors of one length. A float32 stands for a vector of it."""

    def signature_of(*arguments: Any) -> Any:
        kinds = set(arguments) - {types.float32}
        fits = len(kinds) == 1 and isinstance(kind := kinds.pop(), VectorType)
        return templates.signature(kind, *arguments) if fits else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def spread(number: Any) -> Any:
            one = builder.insert_element(ir.VectorType(_FLOAT, 1)(None), number, _LANE(0))
            return _pick(builder, one, [0] * signature.return_type.length)

        return emit(builder, *(spread(it) if it.type == _FLOAT else it for it in values))

    _typed(function, signature_of)
    lower_builtin(function, VectorType, *[types.Any] * (count - 1))(lower)
    if count == 2:
        lower_builtin(function, types.float32, VectorType)(lower)


def _where_greater(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), yes, no)


def _call(name: str, builder: Any, *vectors: Any) -> Any:
    of = vectors[0].type
    kind, name = ir.FunctionType(of, [of] * len(vectors)), f"llvm.{name}.v{of.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)


_elementwise(operator.add, 2, ir.IRBuilder.fadd)
_elementwise(operator.sub, 2, ir.IRBuilder.fsub)
_elementwise(operator.mul, 2, ir.IRBuilder.fmul)
_elementwise(operator.truediv, 2, ir.IRBuilder.fdiv)
_elementwise(simd.where_greater, 4, _where_greater)
_elementwise(simd.square_root, 1, partial(_call, "sqrt"))
_elementwise(simd.multiply_add, 3, partial(_call, "fma"))
_typed(simd.total, types.float32)
_typed(simd.lane_products, VectorType(simd.LANES))
_typed(simd.store, lambda array, start, vector: types.none(array, types.int64, vector))
_typed(simd.load, lambda array, start, of: VectorType(of.dtype.shape[0])(array, types.int64, of))


@lower_builtin(simd.lane_products, VectorType, VectorType)  # type: ignore[untyped-decorator]
def _lane_products(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    starts = range(0, values[0].type.count, simd.LANES)
    pairs = [[_pick(builder, it, range(at, at + simd.LANES)) for it in values] for at in starts]
    sums = [builder.fmul(*pair) for pair in pairs[:2]]
    for at in range(2, len(pairs)):
        sums[at % 2] = _call("fma", builder, *pairs[at], sums[at % 2])
    return builder.fadd(*sums) if len(sums) > 1 else sums[0]


@lower_builtin(simd.total, VectorType)  # type: ignore[untyped-decorator]
def _total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    sums = values[0]
    while (half := sums.type.count // 2) > 0:
        sums = builder.fadd(*(_pick(builder, sums, range(at, at + half)) for at in (0, half)))
    return builder.extract_element(sums, _LANE(0))


@lower_builtin(simd.load, types.Any, types.int64, types.DType)  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = _place(context, builder, signature, values, signature.return_type.length)
    return builder.load(place, align=4)


@lower_builtin(simd.store, types.Any, types.int64, VectorType)  # type: ignore[untyped-decorator]
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = _place(context, builder, signature, values, signature.args[2].length)
    builder.store(values[2], place, align=4)
    return context.get_dummy_value()


def _place(context: Any, builder: Any, signature: Any, values: Any, length: int) -> Any:
    """A pointer to a vector in an array. A trusted part's array is a bare pointer already."""
    kind, (array, start, _) = signature.args[0], values
    if isinstance(kind, types.Array):
        fields = context.make_array(kind)(context, builder, array)
        last = builder.sub(fields.nitems, start.type(length))
        outside = builder.or_(
            builder.icmp_signed("<", start, start.type(0)), builder.icmp_signed(">", start, last)
        )
        with cgutils.if_unlikely(builder, outside):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        array = fields.data
    return builder.bitcast(builder.gep(array, [start]), ir.VectorType(_FLOAT, length).as_pointer())
