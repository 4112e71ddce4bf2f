"""Assignments and returns that Numba would round, wrap, or take long to compile."""

import operator
from typing import Any

from numba.core import ir, types
from numba.np.numpy_support import as_dtype

from tdlab.jit import shapes
from tdlab.jit.backend import slices
from tdlab.jit.backend.conversions import SCALARS, require_integer_range
from tdlab.jit.backend.guards.base import NotingLower
from tdlab.jit.backend.part_types import PartType, refuse

_WIDTHS = [(types.Boolean, "a bool"), (types.Integer, "an integer"), (types.Float, "a float")]


class AssignmentGuards(NotingLower):
    def guard_statement(self, inst: Any) -> None:
        if isinstance(inst, ir.Return):
            self._check_action(self.typeof(inst.value.name))
        elif isinstance(inst, ir.SetAttr):
            self._check_attribute(inst)
        elif isinstance(inst, ir.SetItem | ir.StaticSetItem):
            self._guard_item(inst)

    def _check_action(self, result: Any) -> None:
        """A rule's `step` and `begin` override methods that are declared to return an integer."""
        name, this = self.reads.title, self.fndesc.argtypes[1:2]
        if name in ("step", "begin") and this and isinstance(this[0], PartType):
            declared = (vars(base).get(name) for base in shapes.own_bases(this[0].shape.cls))
            acts = any(it and it.__annotations__.get("return") is int for it in declared)
            if acts and not isinstance(result, types.Integer):
                raise refuse("it must return the next action, an integer, on every path.")

    def _check_attribute(self, inst: Any) -> None:
        """An attribute keeps its first type, to which Numba would round without a word."""

        def width(of: Any) -> int:
            return next((at for at, it in enumerate(_WIDTHS) if isinstance(of, it[0])), -1)

        given, held = self.type_of(inst.value), self.fndesc.calltypes[inst].args[1]
        tuples = all(isinstance(it, types.BaseTuple) for it in (given, held))
        for new, old in zip(given, held, strict=True) if tuples else [(given, held)]:
            if width(new) > width(old) >= 0:
                began, now = _WIDTHS[width(old)][1], _WIDTHS[width(new)][1]
                example = 0.0 if isinstance(new, types.Float) else 0
                raise refuse(
                    f"self.{inst.attr} began as {began}, but is given {now} here. Start it as "
                    f"{now}, such as {example}."
                )

    def _guard_item(self, inst: Any) -> None:
        array, given = self.type_of(inst.target), self.type_of(inst.value)
        holds = array.dtype if isinstance(array, types.Array) else None
        if isinstance(holds, types.Integer) and isinstance(given, SCALARS) and given != holds:
            value = self.value_as(inst.value, given)
            if isinstance(given, types.Float):
                require_integer_range(self.context, self.builder, value)
            if as_dtype(holds).itemsize < 8 and not self.wraps:
                self.require_fit(value, given, as_dtype(holds))

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        """Assignments to many items at once go through `slices.py`."""
        context, (array, places, source) = self.context, signature.args
        if slices.is_masked_matrix(array, places, source):
            values = list(map(self.value_as, (target, index, value), signature.args))
            assigning = types.none(*signature.args)
            return context.compile_internal(self.builder, slices.assign_where, assigning, values)
        if slices.is_array_to_view(array, places, source):
            getitem = context.typing_context.resolve_value_type(operator.getitem)
            viewing = getitem.get_call_type(context.typing_context, (array, places), {})
            view_type = viewing.return_type
            if assign := slices.ASSIGNMENTS.get((getattr(view_type, "ndim", 0), source.ndim)):
                values = list(map(self.value_as, (target, index), viewing.args))
                view = context.get_function(getitem, viewing)(self.builder, values)
                values = [view, self.value_as(value, source)]
                context.compile_internal(
                    self.builder, assign, types.none(view_type, source), values
                )
                return self.decref(view_type, view)
        return super().lower_setitem(target, index, value, signature)
