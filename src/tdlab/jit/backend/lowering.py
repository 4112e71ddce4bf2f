"""Teaches Numba to run parts. Imported only when there is something to compile.

A compiled part is a pointer to its words. An attribute is a load at a fixed offset, and a method is
an inlined call. Trusted arrays become bare pointers, with no reference counts and no checks. The
others stay real arrays, with every index checked.
"""

import operator
from collections.abc import Callable
from functools import cache
from itertools import count
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, njit
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing import templates
from numba.extending import intrinsic, models, register_model, type_callable

from tdlab.jit import part as parts
from tdlab.jit import primitives
from tdlab.jit.backend.pipeline import OPTIONS
from tdlab.jit.part import Field, Shape, is_builtin
from tdlab.jit.user_code import check_types, compile_user_function

_WORD = ir.IntType(64)
_NUMBERS = {bool: types.boolean, int: types.int64, float: types.float64}
_serial = count()


class PartType(types.Type):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.fields = {field.name: field for field in shape.fields}
        super().__init__(f"{shape.cls.__name__}#{next(_serial)}")

    def function(self, name: str) -> FunctionType | None:
        found = getattr(self.shape.cls, name, None)
        return found if isinstance(found, FunctionType) else None

    def field(self, name: str) -> Field | None:
        """An attribute of the instance, or else a number on its class."""
        shared = getattr(self.shape.cls, name, None)
        if name not in self.fields and type(shared) in _NUMBERS:
            return Field(name, 0, (parts.CONSTANT, shared))
        return self.fields.get(name)

    def type_of(self, kind: Any) -> Any:
        if isinstance(kind, Shape):
            return part_type(kind)
        match kind:
            case (parts.CONSTANT, value):
                return _NUMBERS[type(value)]
            case (parts.ARRAY, dtype, dimensions, checked):
                item = from_dtype(np.dtype(dtype))
                if item == types.boolean and not checked:  # Numba cannot store through a bool*
                    item = types.int8
                return types.Array(item, dimensions, "C") if checked else types.CPointer(item)
            case (parts.VECTOR, length):
                return types.UniTuple(types.float64, length)
            case (parts.FUNCTION, function):
                return types.Dispatcher(_dispatcher(function))
            case (parts.GENERATOR,):
                return types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
        return _NUMBERS[kind]


_part_types: dict[Shape, PartType] = {}
_dispatchers: dict[FunctionType, Any] = {}


def part_type(shape: Shape) -> PartType:
    if shape not in _part_types:
        _part_types[shape] = PartType(shape)
    return _part_types[shape]


@register_model(PartType)
class _PartModel(models.PrimitiveModel):
    def __init__(self, manager: Any, part: PartType) -> None:
        super().__init__(manager, part, _WORD.as_pointer())  # type: ignore[no-untyped-call]


def _dispatcher(function: FunctionType) -> Any:
    if function not in _dispatchers:
        options = {"forceinline": True, "no_cpython_wrapper": True, "boundscheck": True, **OPTIONS}
        own = is_builtin(function)
        _dispatchers[function] = (
            njit(**options)(function) if own else compile_user_function(function, options)
        )
    return _dispatchers[function]


def forget_user_code() -> None:
    """Numba freezes the globals that a function reads, and a user's may have changed."""
    for function in [function for function in _dispatchers if not is_builtin(function)]:
        del _dispatchers[function]
    for shape in list(filter(parts.user_functions, _part_types)):
        del _part_types[shape]


def _method_signature(context: Any, name: str, arguments: Any, keywords: Any) -> Any:
    """Compile the method of `arguments[0]` for the other arguments' types."""
    function = isinstance(arguments[0], PartType) and arguments[0].function(name)
    if not function:
        return None
    plain = tuple(map(types.unliteral, arguments))
    signature = types.Dispatcher(_dispatcher(function)).get_call_type(context, plain, keywords)
    if signature is not None and not is_builtin(function):
        check_types(function, _dispatcher(function).overloads[signature.args])
    return signature


def _method_call(name: str) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        dispatcher = _dispatcher(signature.args[0].function(name))
        call = context.get_function(types.Dispatcher(dispatcher), signature)
        context.add_linking_libs(call.libs)
        return call(builder, arguments)

    return lower


@cache
def _method_template(name: str) -> type:
    class Method(templates.AbstractTemplate):
        key = PartType, name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            this = self.this  # type: ignore[attr-defined]
            return _method_signature(self.context, name, (this, *arguments), keywords).as_method()

    key = PartType if name == "__call__" else Method.key
    lower_builtin(key, PartType, types.VarArg(types.Any))(_method_call(name))
    return Method


def _register_operator(function: Any, name: str) -> None:
    @templates.infer_global(function)
    class Operator(templates.AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            return _method_signature(self.context, name, arguments, keywords)

    lower_builtin(function, PartType, types.VarArg(types.Any))(_method_call(name))


_register_operator(operator.getitem, "__getitem__")
_register_operator(operator.setitem, "__setitem__")


@templates.infer_getattr
class _PartAttributes(templates.AttributeTemplate):
    key = PartType

    def generic_resolve(self, part: PartType, name: str) -> Any:  # type: ignore[override]
        if field := part.field(name):
            return part.type_of(field.kind)
        return types.BoundFunction(_method_template(name), part) if part.function(name) else None


def _slot(context: Any, builder: Any, words: Any, offset: int, of: Any) -> Any:
    stored = types.int64 if of == types.boolean else of
    pointer = builder.gep(words, [_WORD(offset)])
    return builder.bitcast(pointer, context.get_value_type(stored).as_pointer())


@lower_getattr_generic(PartType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, part: PartType, words: Any, name: str) -> Any:
    field = part.field(name)
    assert field is not None
    result = part.type_of(field.kind)

    def load(of: Any, offset: int = 0) -> Any:
        return builder.load(_slot(context, builder, words, field.offset + offset, of), align=8)

    if isinstance(result, PartType):
        return builder.gep(words, [_WORD(field.offset)])
    if isinstance(result, types.Dispatcher):
        return context.get_dummy_value()
    if isinstance(field.kind, tuple) and field.kind[0] == parts.CONSTANT:
        return context.get_constant(result, field.kind[1])
    if isinstance(result, types.Array):
        return _array(context, builder, result, load)
    if isinstance(result, types.NumPyRandomGeneratorType):
        return _generator(context, builder, result, load)
    return builder.trunc(load(result), ir.IntType(1)) if field.kind is bool else load(result)


def _array(context: Any, builder: Any, of: Any, load: Callable[..., Any]) -> Any:
    shape = [load(types.int64, 1 + axis) for axis in range(of.ndim)]
    itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(of.dtype)))
    strides = [itemsize]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(of)(context, builder)
    data = load(types.CPointer(of.dtype))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()


def _generator(context: Any, builder: Any, of: Any, load: Callable[..., Any]) -> Any:
    bits = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))
    bits = bits(context, builder)
    for offset, name in enumerate(["state", "fnptr_next_uint64", "fnptr_next_uint32"]):
        setattr(bits, name, load(types.uintp, offset))
    bits.fnptr_next_double = load(types.uintp, 3)
    generator = cgutils.create_struct_proxy(of)(context, builder)
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


@lower_setattr_generic(PartType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    part, given = signature.args
    field = part.fields.get(name)
    of = field and part.type_of(field.kind)
    if not field or not (field.kind in _NUMBERS or isinstance(of, types.UniTuple)):
        raise TypingError(f"self.{name} cannot be replaced; only numbers can")
    value = builder.zext(arguments[1], _WORD) if given == types.boolean else arguments[1]
    builder.store(value, _slot(context, builder, arguments[0], field.offset, of), align=8)


def _copy_words(builder: Any, to: Any, source: Any, count: int) -> None:
    for offset in range(count):
        word = builder.load(builder.gep(source, [_WORD(offset)]))
        builder.store(word, builder.gep(to, [_WORD(offset)]))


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
    block, copied = ir.ArrayType(_WORD, shape.size), shape.size if in_registers else 0

    @intrinsic
    def open_part(typing: Any, address: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            home = builder.inttoptr(arguments[0], _WORD.as_pointer())
            if not in_registers:
                return home
            local = builder.bitcast(cgutils.alloca_once(builder, block), _WORD.as_pointer())
            _copy_words(builder, local, home, copied)
            return local

        return part(types.int64), lower

    @intrinsic
    def close_part(typing: Any, opened: Any, address: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            home = builder.inttoptr(arguments[1], _WORD.as_pointer())
            _copy_words(builder, home, arguments[0], copied)
            return context.get_dummy_value()

        return types.none(part, types.int64), lower

    function = _dispatcher(getattr(shape.cls, method))
    return {"_open": open_part, "_close": close_part, "_method": function}
