"""The instructions behind `primitives.py`, in LLVM's portable form."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.core.typing import templates
from numba.extending import intrinsic, overload

from tdlab.jit import primitives

_WORD, _LANE, _FLOAT = ir.IntType(64), ir.IntType(32), ir.DoubleType()
_int, _float = types.int64, types.float64


def _implements(primitive: Any, result: Any, *arguments: Any) -> Callable[[Any], None]:
    def register(emit: Any) -> None:
        class Signature(templates.ConcreteTemplate):
            cases = (result(*arguments),)

        templates.infer_global(primitive)(Signature)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.make_tuple(builder, result, value) if type(value) is tuple else value

        lower_builtin(primitive, *arguments)(lower)

    return register


@_implements(primitives.wrapping_add, _int, _int, _int)
def _wrapping_add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b)


@_implements(primitives.wide_multiply, types.UniTuple(_int, 2), _int, _int)
def _wide_multiply(builder: Any, a: Any, b: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(a, wide), builder.zext(b, wide))
    return builder.trunc(builder.lshr(product, wide(64)), _WORD), builder.trunc(product, _WORD)


@_implements(primitives.bit_count, _int, _int)
def _bit_count(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_implements(primitives.bit_length, _int, _int)
def _bit_length(builder: Any, bits: Any) -> Any:
    return builder.sub(_WORD(64), builder.ctlz(bits, ir.IntType(1)(0)))


@_implements(primitives.lowest_bit, _int, _int)
def _lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(0))


@_implements(primitives.select, _int, types.boolean, _int, _int)
def _select(builder: Any, condition: Any, yes: Any, no: Any) -> Any:
    choice = builder.select(condition, yes, no)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


@_implements(primitives.rarely, types.boolean, types.boolean)
def _rarely(builder: Any, condition: Any) -> Any:
    bit = condition.type
    expect = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(bit, [bit, bit]), "llvm.expect.i1"
    )
    return builder.call(expect, [condition, bit(0)])


@_implements(primitives.pinned, _int, _int)
def _pinned(builder: Any, value: Any) -> Any:
    nothing = builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", [value], side_effect=True)
    nothing.attributes.add("nounwind")
    return nothing


@_implements(primitives.copy_bytes, types.none, _int, _int, _int)
def _copy_bytes(builder: Any, to: Any, source: Any, size: Any) -> Any:
    to, source = (builder.inttoptr(address, cgutils.voidptr_t) for address in (to, source))
    cgutils.raw_memcpy(builder, to, source, size, 1)
    return cgutils.voidptr_t(None)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, len(order))(order))


def _splat(builder: Any, value: Any, width: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, width)(None), value, _LANE(0))
    return _shuffle(builder, vector, [0] * width)


def _row_maximum(builder: Any, row: Any, width: int) -> Any:
    """The maximum, in every lane."""
    for stride in (4, 2, 1):
        if stride < width:
            other = _shuffle(builder, row, [lane ^ stride for lane in range(width)])
            row = builder.select(builder.fcmp_ordered(">", row, other), row, other)
    return row


def _by_width(builder: Any, width: Any, emit: Callable[[int], Any]) -> Any:
    """Code for each vector width. The width is a constant, so only one survives inlining."""
    done = builder.append_basic_block()
    blocks = {lanes: builder.append_basic_block() for lanes in (2, 4, 8)}
    switch = builder.switch(width, blocks[8])
    results = []
    for lanes, block in blocks.items():
        switch.add_case(lanes, block)
        builder.position_at_end(block)
        results.append(emit(lanes))
        builder.branch(done)
    builder.position_at_end(done)
    merged = builder.phi(_WORD)
    for block, result in zip(blocks.values(), results, strict=True):
        merged.add_incoming(result, block)
    return merged


@_implements(primitives.add_and_rank, _int, types.CPointer(_float), _int, _int, _int, _float)
def _add_and_rank(
    builder: Any, weights: Any, start: Any, width: Any, position: Any, change: Any
) -> Any:
    def emit(lanes: int) -> Any:
        vector = ir.VectorType(_FLOAT, lanes)
        place = builder.bitcast(builder.gep(weights, [start]), vector.as_pointer())
        lane_numbers = ir.VectorType(_WORD, lanes)(list(range(lanes)))
        here = builder.icmp_signed("==", lane_numbers, _splat(builder, position, lanes))
        # The whole row is stored, because a load can be forwarded only from a store as wide.
        changes = builder.select(here, _splat(builder, change, lanes), vector(None))
        row = builder.fadd(builder.load(place, align=8), changes)
        builder.store(row, place, align=8)
        best = _row_maximum(builder, row, lanes)
        ties = builder.bitcast(builder.fcmp_ordered("==", row, best), ir.IntType(lanes))
        return builder.zext(ties, _WORD)

    return _by_width(builder, width, emit)


@overload(primitives.add_and_rank)
def _add_and_rank_checked(weights: Any, start: Any, width: Any, position: Any, change: Any) -> Any:
    data: Any = _data

    def on_array(weights: Any, start: Any, width: Any, position: Any, change: Any) -> Any:
        if not 0 <= start <= len(weights) - width:
            raise IndexError("index is out of bounds")
        return primitives.add_and_rank(data(weights), start, width, position, change)

    return on_array if isinstance(weights, types.Array) else None


@intrinsic
def _data(typing: Any, array: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), lower
