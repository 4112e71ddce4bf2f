"""The compiled forms of the functions in `vectors.py`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython import mathimpl
from numba.extending import intrinsic, overload

from tdlab.jit import vectors
from tdlab.jit.simd import LANES

_NUMBER = types.Number, types.Boolean


@intrinsic
def _cast(typing: Any, vector: Any, template: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = _elements(context, builder, vector, values[0], len(template))
        # A tuple that is too short still compiles, so that its caller can say what is wrong.
        given += [(context.get_constant(types.int64, 0), types.int64)] * len(template)
        cast = [context.cast(builder, *it, like) for it, like in zip(given, template, strict=False)]
        return context.make_tuple(builder, template, cast)

    return template(vector, template), lower


def _elements(context: Any, builder: Any, kind: Any, value: Any, count: int) -> list[Any]:
    """Each number of a vector, with its type."""
    if isinstance(kind, types.BaseTuple):
        return list(zip(cgutils.unpack_tuple(builder, value), _parts(kind), strict=True))
    if not isinstance(kind, types.Array):
        return [(value, kind)]
    array, places = context.make_array(kind)(context, builder, value), range(count)
    indices = ([context.get_constant(types.intp, place)] for place in places)
    pointers = (cgutils.get_item_pointer(context, builder, kind, array, at) for at in indices)
    return [(context.unpack_value(builder, kind.dtype, at), kind.dtype) for at in pointers]


def _parts(kind: Any) -> list[Any]:
    return list(kind)


def _is_numbers(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(isinstance(part, _NUMBER) for part in _parts(kind))
    return isinstance(kind, _NUMBER) or (isinstance(kind, types.Array) and kind.ndim == 1)


@overload(vectors.cast_like, jit_options={"forceinline": True}, strict=False)
def _cast_like(vector: Any, template: Any) -> Any:
    cast: Any = _cast
    return (lambda vector, template: cast(vector, template)) if _is_numbers(vector) else None


@overload(vectors.as_floats, jit_options={"forceinline": True}, strict=False)
def _as_floats(vector: Any) -> Any:
    if isinstance(vector, types.List) or (isinstance(vector, types.Array) and vector.ndim == 1):
        return lambda vector: vector
    if not _is_numbers(vector):
        return None
    cast: Any = _cast
    floats = (0.0,) * (len(vector) if isinstance(vector, types.BaseTuple) else 1)
    return lambda vector: cast(vector, floats)


@intrinsic
def _fit(typing: Any, vector: Any, template: Any) -> Any:
    """For a vector of the right length. Integers need no test, so they get none."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        finite = whole = cgutils.true_bit
        given = _elements(context, builder, vector, values[0], len(template))
        for (number, kind), like in zip(given, template, strict=False):
            if isinstance(kind, types.Float):
                finite = builder.and_(finite, mathimpl.is_finite(builder, number))
                if isinstance(like, types.Integer):
                    floor = mathimpl.call_fp_intrinsic(
                        builder, f"llvm.floor.f{kind.bitwidth}", [number]
                    )
                    whole = builder.and_(whole, builder.fcmp_ordered("==", floor, number))
        fits, fraction, not_finite = (
            context.get_constant(types.int64, it)
            for it in (vectors.FITS, vectors.FRACTION, vectors.NOT_FINITE)
        )
        return builder.select(finite, builder.select(whole, fits, fraction), not_finite)

    return types.int64(vector, template), lower


@overload(vectors.fits, jit_options={"forceinline": True}, strict=False)
def _fits(vector: Any, template: Any) -> Any:
    if not _is_numbers(vector):
        return None
    fit: Any = _fit
    other_length, length = vectors.OTHER_LENGTH, len(template)
    if isinstance(vector, types.Array):
        return lambda vector, template: (
            fit(vector, template) if len(vector) == length else other_length
        )
    if length != (len(vector) if isinstance(vector, types.BaseTuple) else 1):
        return lambda vector, template: other_length
    return lambda vector, template: fit(vector, template)


@intrinsic
def _store(typing: Any, array: Any, first: Any, vector: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = _data(context, builder, array, values[0])
        for place, given in enumerate(_elements(context, builder, vector, values[2], 0)):
            at = builder.add(values[1], context.get_constant(types.int64, place))
            number = context.cast(builder, *given, array.dtype)
            context.pack_value(builder, array.dtype, number, builder.gep(data, [at]))
        return context.get_dummy_value()

    return types.none(array, types.int64, vector), lower


@overload(vectors.copy_into, jit_options={"forceinline": True}, strict=False)
def _copy_into(array: Any, first: Any, vector: Any) -> Any:
    store: Any = _store

    def checked(array: Any, first: Any, vector: Any) -> None:
        if not 0 <= first <= len(array) - len(vector):
            raise IndexError("index is out of bounds")
        store(array, first, vector)

    if isinstance(array, types.Array):
        return checked
    return lambda array, first, vector: store(array, first, vector)


@intrinsic
def _sum(typing: Any, out: Any, at: Any, table: Any, first: Any, rows: Any, vector: Any) -> Any:
    lanes = ir.VectorType(ir.IntType(32), LANES)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def block(kind: Any, array: Any, offset: Any) -> Any:
            data = _data(context, builder, kind, array)
            return builder.bitcast(builder.gep(data, [offset]), lanes.as_pointer())

        section, total = block(table, values[2], values[3]), lanes(None)
        for given in _elements(context, builder, vector, values[5], 0):
            row = builder.gep(section, [context.cast(builder, *given, types.int64)])
            total = builder.add(total, builder.load(row, align=4))
            section = builder.gep(section, [values[4]])
        builder.store(total, block(out, values[0], values[1]), align=4)
        return context.get_dummy_value()

    return types.none(out, types.int64, table, types.int64, types.int64, vector), lower


@overload(vectors.sum_rows, jit_options={"forceinline": True}, strict=False)
def _sum_rows(out: Any, at: Any, table: Any, first: Any, rows: Any, vector: Any) -> Any:
    """The caller has checked the vector's numbers against `rows`."""
    add_up: Any = _sum
    lanes = LANES

    def checked(out: Any, at: Any, table: Any, first: Any, rows: Any, vector: Any) -> None:
        if not (
            0 <= at <= len(out) - lanes and 0 <= first <= len(table) - len(vector) * rows * lanes
        ):
            raise IndexError("index is out of bounds")
        add_up(out, at, table, first, rows, vector)

    if isinstance(out, types.Array):
        return checked
    return lambda out, at, table, first, rows, vector: add_up(out, at, table, first, rows, vector)


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """The address of an array's numbers. A trusted part holds only that."""
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, array).data
    return array
