"""The compiled forms of the functions in `vectors.py`."""

from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic, overload

from tdlab.jit import vectors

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
        return list(zip(cgutils.unpack_tuple(builder, value), kind, strict=True))
    if not isinstance(kind, types.Array):
        return [(value, kind)]
    array, places = context.make_array(kind)(context, builder, value), range(count)
    indices = ([context.get_constant(types.intp, place)] for place in places)
    pointers = (cgutils.get_item_pointer(context, builder, kind, array, at) for at in indices)
    return [(context.unpack_value(builder, kind.dtype, at), kind.dtype) for at in pointers]


def _is_numbers(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(isinstance(part, _NUMBER) for part in kind)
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
