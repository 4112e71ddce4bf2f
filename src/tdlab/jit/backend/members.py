"""Attributes, methods, properties and operators of parts. A method is an inlined call.

A user's function takes a hidden first argument: the part that holds the values that it reads.
"""

import operator
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple

from numba.core import cgutils, types
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing import templates

from tdlab.base.errors import did_you_mean
from tdlab.jit import shapes
from tdlab.jit.backend.functions import own_dispatcher, user_dispatcher
from tdlab.jit.backend.part_types import PartType, load, refuse, store, type_of
from tdlab.jit.shapes import GETTER, METHOD, SETTER, STATIC, Field


class _Callee(NamedTuple):
    dispatcher: Any
    reads: Field | None = None  # for a user's method, the field that is its hidden argument
    takes_self: bool = True


def _callee(part: PartType, name: str, roles: tuple[str, ...] = (METHOD, STATIC)) -> _Callee | None:
    """The function that a name stands for. `super().step` is named "step^<id of the class>"."""
    if part.shape.code:
        return _Callee(user_dispatcher(part)) if name == "__call__" and METHOD in roles else None
    name, _, after = name.partition("^")
    bases, own = part.shape.cls.__mro__, shapes.own_bases(part.shape.cls)
    first = [str(id(base)) for base in bases].index(after) + 1 if after else 0
    for index in range(first, len(bases)):
        for role in METHOD, STATIC, GETTER, SETTER:
            field = part.fields.get(shapes.member_field(name, role, index))
            if field and role in roles:
                return _Callee(user_dispatcher(type_of(field)), field, role != STATIC)
            if field and role != GETTER:
                return None
        if shapes.member_field(name, GETTER, index) in part.fields:
            return None
        if bases[index] in own and name in vars(bases[index]):
            member = vars(bases[index])[name]
            if isinstance(member, property):
                member = member.fget if GETTER in roles else SETTER in roles and member.fset
            elif METHOD not in roles:
                return None
            return _Callee(own_dispatcher(member)) if isinstance(member, FunctionType) else None
    return None


def _field(part: PartType, name: str) -> Field | None:
    """An attribute of the instance, or else a number on one of tdlab's classes."""
    name = name.removesuffix("^")
    if name in part.fields:
        return part.fields[name]
    owner = next((base for base in part.shape.cls.__mro__ if name in vars(base)), None)
    if owner in shapes.own_bases(part.shape.cls) and type(vars(owner)[name]) in (bool, int, float):
        return Field(name, 0, shapes.fixed(vars(owner)[name]))
    return None


def _hidden(callee: _Callee, reads: Any, arguments: Any) -> tuple[Any, ...]:
    """The callee's own arguments, from those that start with the part."""
    return tuple(arguments) if not callee.reads else (reads, *arguments[not callee.takes_self :])


def _signature(context: Any, callee: _Callee | None, arguments: Any, keywords: Any) -> Any:
    """Compile a function of `arguments[0]` for the other arguments' types."""
    if callee is None:
        return None
    plain = _hidden(
        callee, callee.reads and type_of(callee.reads), list(map(types.unliteral, arguments))
    )
    keywords = {name: types.unliteral(of) for name, of in keywords.items()}
    found = types.Dispatcher(callee.dispatcher).get_call_type(context, plain, keywords)
    if found is None or not callee.reads:
        return found
    parameters = list(found.pysig.parameters.values())[callee.takes_self :]
    pysig = type(found.pysig)(parameters, __validate_parameters__=False)
    return found.replace(args=(arguments[0], *found.args[1 + callee.takes_self :]), pysig=pysig)


def _emit_call(context: Any, builder: Any, callee: Any, signature: Any, arguments: Any) -> Any:
    if callee.reads:
        of = _hidden(callee, type_of(callee.reads), signature.args)
        arguments = _hidden(callee, load(context, builder, arguments[0], callee.reads), arguments)
        signature = signature.return_type(*of)
    call = context.get_function(types.Dispatcher(callee.dispatcher), signature)
    context.add_linking_libs(call.libs)
    return call(builder, arguments)


def _method_call(name: str) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_call(context, builder, _callee(signature.args[0], name), signature, arguments)

    return lower


@cache
def _method_template(name: str) -> type:
    class Method(templates.AbstractTemplate):
        key = PartType, name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            this = self.this  # type: ignore[attr-defined]
            found = _signature(self.context, _callee(this, name), (this, *arguments), keywords)
            return found and _as_method(found)

    key = PartType if name == "__call__" else Method.key
    lower_builtin(key, PartType, types.VarArg(types.Any))(_method_call(name))
    return Method


def _as_method(signature: Any) -> Any:
    """As `Signature.as_method`, which would refuse a required parameter after an optional one."""
    parameters = list(signature.pysig.parameters.values())[1:]
    pysig = type(signature.pysig)(parameters, __validate_parameters__=False)
    return signature.replace(args=signature.args[1:], recvr=signature.args[0], pysig=pysig)


def _register_operator(function: Any, name: str) -> None:
    @templates.infer_global(function)
    class Operator(templates.AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            if not (arguments and isinstance(arguments[0], PartType)):
                return None
            return _signature(self.context, _callee(arguments[0], name), arguments, keywords)

    lower_builtin(function, PartType, types.VarArg(types.Any))(_method_call(name))


_register_operator(operator.getitem, "__getitem__")
_register_operator(operator.setitem, "__setitem__")
_register_operator(operator.contains, "__contains__")
_register_operator(len, "__len__")


@templates.infer
class _SpeltEntry(templates.AbstractTemplate):
    """`settings["price"]`, where the key is spelt out."""

    key = "static_getitem"

    def generic(self, arguments: Any, keywords: Any) -> Any:
        part, key = arguments
        spelt = isinstance(part, PartType) and isinstance(key, str)
        field = spelt and part.fields.get(shapes.entry_field(key))
        return templates.signature(type_of(field), part, types.literal(key)) if field else None


@lower_builtin("static_getitem", PartType, types.StringLiteral)  # type: ignore[untyped-decorator]
def _spelt_entry(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if (field := signature.args[0].fields.get(shapes.entry_field(arguments[1]))) is None:
        raise NotImplementedError  # upon which Numba calls `__getitem__`
    return load(context, builder, arguments[0], field)


@templates.infer_getattr
class _PartAttributes(templates.AttributeTemplate):
    key = PartType

    def generic_resolve(self, part: PartType, name: str) -> Any:  # type: ignore[override]
        if field := _field(part, name):
            return type_of(field)
        if _callee(part, name):
            return types.BoundFunction(_method_template(name), part)
        if getter := _signature(self.context, _callee(part, name, (GETTER,)), [part], {}):
            return getter.return_type
        if name.startswith("__"):  # Numba asks after some of these
            return None
        name = name.partition("^")[0]
        hint = did_you_mean(name, [*part.fields, *dir(part.shape.cls)])
        way_out = "" if part.shape.read_only else " Give it a first value in __init__."
        raise refuse(f"{part.title} has no attribute {name!r}.{hint or way_out}")


@lower_getattr_generic(PartType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, part: PartType, words: Any, name: str) -> Any:
    if field := _field(part, name):
        return load(context, builder, words, field)
    getter = _callee(part, name, (GETTER,))
    signature = _signature(context.typing_context, getter, [part], {})
    return _emit_call(context, builder, getter, signature, [words])


@lower_setattr_generic(PartType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (part, given), (words, value) = signature.args, arguments
    field = part.fields.get(name)
    if part.shape.read_only:
        raise refuse(
            f"it assigns {name} on an object outside the run, where that would be neither saved "
            "nor reset. Keep what changes in the state, or in an attribute of the rule."
        )
    if setter := not field and _callee(part, name, (SETTER,)):
        found = _signature(context.typing_context, setter, signature.args, {})
        _emit_call(context, builder, setter, found, arguments)
    elif field and shapes.is_flat(field.kind):
        store(context, builder, words, field, value)
    elif field and isinstance(given, types.Array):  # `self.z *= lam` assigns the array to itself
        old = load(context, builder, words, field)
        old, new = (context.make_array(given)(context, builder, it) for it in (old, value))
        replaced = builder.or_(
            builder.icmp_unsigned("!=", old.data, new.data),
            builder.icmp_signed("!=", old.nitems, new.nitems),
        )
        with cgutils.if_unlikely(builder, replaced):
            way_out = f"compiled code cannot replace an array. Write self.{name}[:] = ... instead"
            context.call_conv.return_user_exc(builder, TypeError, (way_out,))
    else:
        raise refuse(
            f"self.{name} cannot be assigned. Only an attribute that starts as a number, or as a "
            "tuple of numbers, can."
        )
