"""Conversions between numbers that follow Python, where Numba's own do not."""

import operator
from typing import Any, cast

from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload

SCALARS = types.Integer, types.Float, types.Boolean


def require_integer_range(context: Any, builder: Any, value: Any) -> None:
    """Fail, where the processor would give an arbitrary integer for this float."""
    inside = builder.and_(
        builder.fcmp_ordered("<", value, value.type(2.0**63)),
        builder.fcmp_ordered(">=", value, value.type(-(2.0**63))),
    )
    with cgutils.if_unlikely(builder, builder.not_(inside)):
        message = "this float is not finite, or is too large for an integer of 64 bits"
        context.call_conv.return_user_exc(builder, OverflowError, (message,))


def _converter(result: Any) -> Any:
    def convert(typing: Any, number: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if result == types.int64 and isinstance(number, types.Float):
                require_integer_range(context, builder, values[0])
            return context.cast(builder, values[0], signature.args[0], result)

        return (result(number), lower) if isinstance(number, SCALARS) else None

    convert.__name__ = "int" if result == types.int64 else "float"
    return intrinsic(convert)


# Numba's `int` keeps a narrow type, which then wraps around, and its `float` refuses a bool.
# tdlab's versions of functions, by the function and its number of arguments. `arrays.py` adds more.
SUBSTITUTES: dict[tuple[Any, int], Any] = {
    (int, 1): _converter(types.int64),
    (float, 1): _converter(types.float64),
}


@intrinsic
def float_exponent(typing: Any, base: Any, exponent: Any) -> Any:
    """The exponent, as a float if both it and the base are integers."""
    integers = isinstance(base, types.Integer) and isinstance(exponent, types.Integer)
    result = types.float64 if integers else exponent

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = context.cast(builder, values[1], signature.args[1], result)
        return impl_ret_borrowed(context, builder, result, value)

    return result(base, exponent), lower


def are_numbers(of: Any) -> bool:
    return isinstance(of, types.BaseTuple) and all(
        isinstance(item, SCALARS) for item in cast(Any, of)
    )


@intrinsic
def uniform(typing: Any, items: Any) -> Any:
    """A tuple with its numbers made all of one type, as in a list. Anything else as it is."""
    result = items
    if are_numbers(items) and len(items):
        result = types.UniTuple(typing.unify_types(*map(types.unliteral, items)), len(items))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if result == items:
            return impl_ret_borrowed(context, builder, result, values[0])
        pairs = zip(cgutils.unpack_tuple(builder, values[0]), items, strict=True)
        converted = [context.cast(builder, value, of, result.dtype) for value, of in pairs]
        return context.make_tuple(builder, result, converted)

    return result(items), lower


@overload(operator.getitem, strict=False)
def _item_of_mixed_tuple(items: Any, index: Any) -> Any:
    """`(0, 0.5, 1)[action]`, which Numba allows only where the items are of one type."""
    mixed = are_numbers(items) and not isinstance(items, types.UniTuple | types.NamedUniTuple)
    variable = isinstance(index, types.Integer) and not isinstance(index, types.Literal)
    convert: Any = uniform
    return (
        (lambda items, index: convert(items)[index]) if mixed and variable and len(items) else None
    )
