"""Numba's types for the fields of a `Shape`, and how each is read from its words.

A compiled part is a pointer to its words. Trusted arrays become bare pointers, with no reference
counts and no checks. The others stay real arrays, with every index checked.
"""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import lower_cast
from numba.core.registry import cpu_target
from numba.extending import models, register_model

from tdlab.jit.shapes import Array, Field, Fixed, Items, Refused, Shape
from tdlab.jit.user_code import refusal

WORD = ir.IntType(64)
_NUMBERS = {bool: types.boolean, int: types.int64, float: types.float64}


class PartType(types.Type):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.fields = {field.name: field for field in shape.fields}
        self.title = shape.code.code.co_name if shape.code else shape.cls.__name__
        # Symbols are named after types, and must differ from those in code from the cache.
        super().__init__(f"{self.title}#{int.from_bytes(os.urandom(6))}")


@cache
def part_type(shape: Shape) -> PartType:
    return PartType(shape)


@register_model(PartType)
class _PartModel(models.PrimitiveModel):
    def __init__(self, manager: Any, part: PartType) -> None:
        super().__init__(manager, part, WORD.as_pointer())  # type: ignore[no-untyped-call]


class ListType(types.Array):
    """An array that stands for a list."""


register_model(ListType)(models.ArrayModel)
lower_cast(ListType, types.Array)(lambda context, builder, source, to, value: value)


def refuse(sentence: str) -> TypingError:
    return TypingError(refusal(sentence))


def type_of(field: Field) -> Any:
    match field.kind:
        case Shape() as shape:
            return part_type(shape)
        case Fixed(value=value):
            try:
                return cpu_target.typing_context.resolve_value_type(value)
            except ValueError:
                raise refuse(f"{field.name} is {value!r:.60}, which does not compile.") from None
        case Array(dtype, dimensions, checked, read_only, was_list):
            item = from_dtype(dtype)
            if not checked:  # Numba cannot store through a pointer to bool
                return types.CPointer(types.int8 if item == types.boolean else item)
            cls = ListType if was_list else types.Array
            name = f"list of {item}" if was_list else None
            return cls(
                item,
                dimensions,
                "C",
                readonly=read_only,
                name=name and f"readonly {name}, {dimensions}d",
            )
        case Items(cls, items):
            return types.BaseTuple.from_types(list(map(type_of, items)), cls)
        case Refused(reason):
            raise refuse(f"{field.name} {reason}.")
        case np.random.Generator:
            return types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    return _NUMBERS[field.kind]


def load(context: Any, builder: Any, words: Any, field: Field) -> Any:
    kind, result = field.kind, type_of(field)

    def word(of: Any, offset: int = 0) -> Any:
        return builder.load(_slot(context, builder, words, field.offset + offset, of), align=8)

    if isinstance(kind, Shape):
        return builder.gep(words, [WORD(field.offset)])
    if isinstance(kind, Fixed):
        return context.get_constant_generic(builder, result, kind.value)
    if isinstance(kind, Items):
        items = [load(context, builder, words, item) for item in kind.fields]
        return context.make_tuple(builder, result, items)
    if isinstance(result, types.Array):
        return _array(context, builder, result, word)
    if kind is np.random.Generator:
        return _generator(context, builder, result, word)
    return builder.trunc(word(result), ir.IntType(1)) if kind is bool else word(result)


def store(context: Any, builder: Any, words: Any, field: Field, value: Any) -> None:
    """Assign a number, or a tuple of numbers."""
    if isinstance(field.kind, Items):
        for at, item in enumerate(field.kind.fields):
            store(context, builder, words, item, builder.extract_value(value, at))
    else:
        value = builder.zext(value, WORD) if field.kind is bool else value
        builder.store(value, _slot(context, builder, words, field.offset, type_of(field)), align=8)


def _slot(context: Any, builder: Any, words: Any, offset: int, of: Any) -> Any:
    stored = types.int64 if of == types.boolean else of
    pointer = builder.gep(words, [WORD(offset)])
    return builder.bitcast(pointer, context.get_value_type(stored).as_pointer())


def _array(context: Any, builder: Any, of: Any, word: Callable[..., Any]) -> Any:
    shape = [word(types.int64, 1 + axis) for axis in range(of.ndim)]
    for length in shape:  # so that the optimiser can merge and hoist the checks of indices
        builder.assume(builder.icmp_signed(">=", length, WORD(0)))
    itemsize = WORD(context.get_abi_sizeof(context.get_data_type(of.dtype)))
    strides = [itemsize] if shape else []
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(of)(context, builder)
    data = word(types.CPointer(of.dtype))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()


def _generator(context: Any, builder: Any, of: Any, word: Callable[..., Any]) -> Any:
    bits = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))
    bits = bits(context, builder)
    names = "state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double"
    for offset, name in enumerate(names):
        setattr(bits, name, word(types.uintp, offset))
    generator = cgutils.create_struct_proxy(of)(context, builder)
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()
