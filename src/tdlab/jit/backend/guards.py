"""Lowers users' code with a check wherever the machine's answer would differ from Python's.

A check that fails raises what Python would, or an OverflowError where Python's integers would grow
past 64 bits. Any failure leaves a note of its line. Long loops look out for Ctrl-C.
"""

import math
import operator
from functools import cached_property, reduce
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import analysis, cgutils, ir, ir_utils, lowering, types
from numba.np.numpy_support import as_dtype

from tdlab.jit import interrupts, shapes
from tdlab.jit.backend import arrays
from tdlab.jit.backend.conversions import SCALARS, require_integer_range
from tdlab.jit.backend.draws import PARAMETERS
from tdlab.jit.backend.part_types import WORD, ListType, PartType, load, refuse
from tdlab.jit.user_code import GLOBAL_RANDOMNESS, failure_note, is_global_randomness

_DOUBLE = llvm.DoubleType()
_OVERFLOW = "the result does not fit in 64 bits. Use floats, or reduce it with % first"
_WITH_OVERFLOW = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
_DIVISIONS = operator.truediv, operator.floordiv, operator.mod, divmod
_TO_INTEGER = math.floor, math.ceil, math.trunc, round
_ALWAYS_FINITE = math.sin, math.cos, math.tanh, math.atan, math.atan2, math.fabs, math.copysign
_RAISES = ir.StaticRaise, ir.DynamicRaise, ir.Raise
_ROUNDS_BETWEEN_POLLS = 2**20


class GuardedLower(lowering.Lower):
    @cached_property
    def reads(self) -> Any:
        return self.fndesc.argtypes[0]

    @cached_property
    def definitions(self) -> Any:
        return ir_utils.build_definitions(self.func_ir.blocks)

    def lower_inst(self, inst: Any) -> None:
        first, known = self.builder.block, len(self.function.blocks)
        try:
            if isinstance(inst, ir.Return):
                self.check_action(self.typeof(inst.value.name))
            elif isinstance(inst, ir.SetAttr):
                self.check_assignment(inst)
            elif isinstance(inst, ir.SetItem | ir.StaticSetItem):
                self.guard_store(inst)
            super().lower_inst(inst)
        except Exception as failure:
            failure.loc = inst.loc  # type: ignore[attr-defined]
            raise
        if not isinstance(inst, ir.Return):
            self.note_failures([first, *self.function.blocks[known:]], isinstance(inst, _RAISES))

    def note_failures(self, blocks: list[Any], raised: bool) -> None:
        """Before each return with an error, leave this line's note, unless a callee has left one."""
        note = WORD(failure_note(self.reads.shape.code.code, self.loc.line, raised=raised))
        for block in blocks:
            if isinstance(block.terminator, llvm.Ret):
                builder = llvm.IRBuilder(block)
                builder.position_before(block.terminator)
                word = load(
                    self.context, builder, self.fnargs[0], self.reads.fields[shapes.FAILURE]
                )
                earlier = builder.load(word)
                builder.store(
                    builder.select(builder.icmp_signed("==", earlier, WORD(0)), note, earlier), word
                )

    def fail_if(self, condition: Any, error: type[Exception], message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.call_conv.return_user_exc(self.builder, error, (message,))

    def type_of(self, variable: Any) -> Any:
        return types.unliteral(self.typeof(variable.name))

    def value_as(self, variable: Any, of: Any) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), of)

    # Mistakes that show in the types.

    def check_action(self, result: Any) -> None:
        """A rule's `step` and `begin` override methods that are declared to return an integer."""
        name, this = self.reads.title, self.fndesc.argtypes[1:2]
        if name in ("step", "begin") and this and isinstance(this[0], PartType):
            declared = (vars(base).get(name) for base in shapes.own_bases(this[0].shape.cls))
            acts = any(it and it.__annotations__.get("return") is int for it in declared)
            if acts and not isinstance(result, types.Integer):
                raise refuse("it must return the next action, an integer, on every path.")

    def check_assignment(self, inst: Any) -> None:
        """Numba would round the value to the attribute's type without a word."""
        given, held = self.type_of(inst.value), self.fndesc.calltypes[inst].args[1]
        tuples = isinstance(given, types.BaseTuple) and isinstance(held, types.BaseTuple)
        for new, old in zip(given, held, strict=True) if tuples else [(given, held)]:
            if isinstance(new, types.Float) and isinstance(old, types.Integer | types.Boolean):
                began = "an integer" if isinstance(old, types.Integer) else "a bool"
                raise refuse(
                    f"self.{inst.attr} began as {began}, but is given a float here. Start it as "
                    "a float, such as 0.0."
                )
            if isinstance(new, types.Integer) and isinstance(old, types.Boolean):
                raise refuse(
                    f"self.{inst.attr} began as a bool, but is given an integer here. Start it as "
                    "an integer, such as 0."
                )

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        """Assigning one array to a slice of another goes through `arrays.py`."""
        context, (array, places, source) = self.context, signature.args
        basic = all(
            isinstance(it, types.Integer | types.SliceType)
            for it in (places if isinstance(places, types.BaseTuple) else [places])
        )
        if basic and isinstance(array, types.Array) and isinstance(source, types.Array):
            typing = context.typing_context
            getitem = typing.resolve_value_type(operator.getitem)
            viewing = getitem.get_call_type(typing, (array, places), {})
            if getattr(viewing.return_type, "ndim", None) == source.ndim and source.ndim in (1, 2):
                arguments = (
                    self.value_as(target, viewing.args[0]),
                    self.value_as(index, viewing.args[1]),
                )
                view = context.get_function(getitem, viewing)(self.builder, arguments)
                assign = arrays.assign_vector if source.ndim == 1 else arrays.assign_matrix
                assigning = types.none(viewing.return_type, source)
                context.compile_internal(
                    self.builder, assign, assigning, (view, self.value_as(value, source))
                )
                return self.decref(viewing.return_type, view)
        if arrays.is_masked_matrix(*signature.args):
            values = map(self.value_as, (target, index, value), signature.args)
            assigning = types.none(*signature.args)
            return context.compile_internal(
                self.builder, arrays.assign_where, assigning, list(values)
            )
        return super().lower_setitem(target, index, value, signature)

    # Arithmetic.

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        operation = expr.immutable_fn if expr.op == "inplace_binop" else expr.fn
        kinds = self.type_of(expr.lhs), self.type_of(expr.rhs)
        scalars = all(isinstance(kind, SCALARS) for kind in kinds)
        if scalars:
            self.guard_operands(operation, expr.lhs, expr.rhs)
        result = super().lower_binop(resty, expr, op)
        if scalars:
            self.guard_result(operation, expr, result, types.unliteral(resty))
        return result

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op == "arrayexpr" or (
            expr.op.endswith("binop") and expr.fn is not operator.contains
        ):
            self.check_lists(expr)
        return super().lower_expr(resty, expr)

    def check_lists(self, expr: Any) -> None:
        """With an array, a list acts as an array does. Alone, it repeats, joins or compares whole."""
        kinds = [self.type_of(variable) for variable in expr.list_vars()]
        whole = [kind for kind in kinds if isinstance(kind, types.Array)]
        by_operator = expr.op != "arrayexpr" or not isinstance(expr.expr[0], np.ufunc)
        if by_operator and whole and all(isinstance(kind, ListType) for kind in whole):
            raise refuse("it applies an operator to a whole list. Use a NumPy array, or a tuple.")

    def guard_operands(self, operation: Any, left: Any, right: Any) -> None:
        builder = self.builder
        kinds = self.type_of(left), self.type_of(right)
        if operation in _DIVISIONS and not (self.is_numpy(left) or self.is_numpy(right)):
            zero = builder.not_(self.value_as(right, types.boolean))
            self.fail_if(zero, ZeroDivisionError, "division by zero")
        exact = not any(isinstance(kind, types.Float) or kind == types.uint64 for kind in kinds)
        if not exact or self.reads.shape.code.wraps:
            return
        a, b = self.value_as(left, types.int64), self.value_as(right, types.int64)
        if operation in _WITH_OVERFLOW:
            outcome = getattr(builder, f"{_WITH_OVERFLOW[operation]}_with_overflow")(a, b)
            self.fail_if(builder.extract_value(outcome, 1), OverflowError, _OVERFLOW)
        elif operation in (operator.lshift, operator.rshift):
            message = "a shift must be by 0 to 63 bits"
            self.fail_if(builder.icmp_unsigned(">", b, WORD(63)), ValueError, message)
            if operation is operator.lshift:
                lost = builder.icmp_signed("!=", builder.ashr(builder.shl(a, b), b), a)
                self.fail_if(lost, OverflowError, _OVERFLOW)
        elif operation in (operator.pow, pow):
            self.guard_integer_power(a, b)

    def guard_integer_power(self, base: Any, exponent: Any) -> None:
        builder = self.builder
        message = "an integer has a negative power. Make the base a float, as in 2.0 ** n"
        self.fail_if(builder.icmp_signed("<", exponent, WORD(0)), ValueError, message)
        size = builder.select(builder.icmp_signed("<", base, WORD(0)), builder.neg(base), base)
        bits = builder.sub(WORD(64), builder.ctlz(size, cgutils.false_bit))
        may_overflow = builder.or_(
            builder.icmp_signed(">", exponent, WORD(63)),
            builder.icmp_signed(">", builder.mul(bits, exponent), WORD(63)),
        )
        with builder.if_then(may_overflow, likely=False):
            power = builder.module.declare_intrinsic("llvm.pow", [_DOUBLE])
            result = builder.call(power, [builder.uitofp(it, _DOUBLE) for it in (size, exponent)])
            self.fail_if(
                builder.fcmp_ordered(">=", result, _DOUBLE(2.0**63)), OverflowError, _OVERFLOW
            )

    def guard_result(self, operation: Any, expr: Any, result: Any, of: Any) -> None:
        operands = expr.lhs, expr.rhs
        if isinstance(of, types.Float) and operation is operator.pow:
            if not any(map(self.is_numpy, operands)):
                self.guard_finite(result, of, operands)
        elif isinstance(of, types.Integer) and not self.reads.shape.code.wraps:
            # NumPy keeps to the type of its own integers, where Numba moves to 64 bits.
            kinds = [self.typeof(it.name) for it in operands]
            sized = [
                as_dtype(it) for it in kinds if not isinstance(it, types.Literal | types.Float)
            ]
            dtype = (
                np.dtype(np.uint64) if types.uint64 in kinds else np.result_type(*sized or [int])
            )
            if dtype.kind in "iu" and dtype != as_dtype(of):
                self.guard_range(result, of, dtype, "the result")

    def guard_range(self, value: Any, of: Any, dtype: np.dtype[Any], what: str) -> None:
        builder, limits = self.builder, np.iinfo(dtype)
        wide = self.context.cast(builder, value, of, types.int64)
        outside = builder.or_(
            builder.icmp_signed("<", wide, WORD(limits.min)),
            builder.icmp_signed(">", wide, WORD(min(limits.max, 2**63 - 1))),
        )
        way_out = "Make both sides np.uint64" if dtype == np.uint64 else "Use wider integers"
        self.fail_if(outside, OverflowError, f"{what} does not fit in {dtype}. {way_out}")

    def guard_store(self, inst: Any) -> None:
        array, given = self.type_of(inst.target), self.type_of(inst.value)
        if isinstance(array, types.Array) and isinstance(array.dtype, types.Integer):
            if isinstance(given, types.Float):
                require_integer_range(self.context, self.builder, self.value_as(inst.value, given))
            narrower = (
                isinstance(given, SCALARS) and given != array.dtype and array.dtype.bitwidth < 64
            )
            if narrower and not self.reads.shape.code.wraps:
                self.guard_range(
                    self.value_as(inst.value, given), given, as_dtype(array.dtype), "the value"
                )

    def guard_finite(self, result: Any, of: Any, operands: Any) -> None:
        """Python's rule for `math` and for powers: finite numbers give a finite one, or an error."""
        builder = self.builder

        def is_finite(value: Any) -> Any:
            return builder.fcmp_ordered("ord", builder.fsub(value, value), value.type(0))

        with builder.if_then(builder.not_(is_finite(result)), likely=False):
            finite = [is_finite(self.value_as(it, types.float64)) for it in operands]
            message = "the result is not a finite real number"
            self.fail_if(reduce(builder.and_, finite), ValueError, message)

    def is_numpy(self, variable: Any, seen: tuple[str, ...] = ()) -> bool:
        """Whether Python would surely hold a NumPy scalar here, which divides by zero quietly."""

        def is_array(of: Any) -> bool:
            return isinstance(of, types.Array) and not isinstance(of, ListType)

        def gives_numpy(value: Any) -> bool:
            if isinstance(value, ir.Var):
                return self.is_numpy(value, (*seen, variable.name))
            operation = getattr(value, "op", None)
            if operation in ("getitem", "static_getitem"):
                return is_array(self.typeof(value.value.name))
            if operation in ("binop", "inplace_binop", "unary"):
                return any(map(gives_numpy, value.list_vars()))
            if operation != "call":
                return False
            callee = self.typeof(value.func.name)
            key = getattr(callee, "typing_key", None)
            if (
                key is abs
                or getattr(key, "__name__", None) == "sum"
                and not getattr(key, "gives_numpy", False)
            ):
                return any(gives_numpy(it) or is_array(self.typeof(it.name)) for it in value.args)
            module = str(getattr(key, "__module__", ""))
            from_numpy = (
                isinstance(key, np.ufunc)
                or module.startswith("numpy")
                or getattr(key, "gives_numpy", False)
            )
            return from_numpy or is_array(getattr(callee, "this", None))

        found = self.definitions[variable.name]
        return variable.name not in seen and bool(found) and all(map(gives_numpy, found))

    # Calls.

    def lower_call(self, resty: Any, expr: Any) -> Any:
        callee = self.typeof(expr.func.name)
        key = getattr(callee, "typing_key", None)
        if is_global_randomness(key):
            raise refuse(f"it calls what {GLOBAL_RANDOMNESS}.")
        scalars = expr.args and all(isinstance(self.type_of(it), SCALARS) for it in expr.args)
        if isinstance(getattr(callee, "this", None), types.NumPyRandomGeneratorType):
            self.guard_draw(key[1], expr)
        elif scalars and key in (divmod, pow) and len(expr.args) == 2:
            self.guard_operands(key, *expr.args)
        elif scalars and key in _TO_INTEGER and len(expr.args) == 1:
            require_integer_range(
                self.context, self.builder, self.value_as(expr.args[0], types.float64)
            )
        result = super().lower_call(resty, expr)
        from_math = getattr(key, "__module__", None) == "math" or key is pow
        if scalars and from_math and isinstance(resty, types.Float) and key not in _ALWAYS_FINITE:
            self.guard_finite(result, resty, expr.args)
        return result

    def guard_draw(self, method: str, expr: Any) -> None:
        """Numba draws from any distribution, even one whose parameters NumPy refuses."""
        builder, limits = self.builder, PARAMETERS.get(method, {})
        given = dict(zip(limits, expr.args, strict=False)) | dict(expr.kws)
        numbers = {
            name: self.value_as(given[name], types.float64)
            for name in limits
            if name in given and isinstance(self.type_of(given[name]), SCALARS)
        }
        for name, value in numbers.items():
            for comparison, bound in limits[name]:
                limit = numbers.get(bound, _DOUBLE(0)) if isinstance(bound, str) else _DOUBLE(bound)
                outside = builder.not_(builder.fcmp_ordered(comparison, value, limit))
                self.fail_if(outside, ValueError, f"rng.{method} needs {name} {comparison} {bound}")

    # Ctrl-C.

    @cached_property
    def polled_loops(self) -> set[int]:
        """The first blocks of all loops but plain innermost `for` loops, which may be vectorised."""
        loops, blocks = analysis.compute_cfg_from_blocks(self.blocks).loops(), self.blocks

        def is_plain(header: int) -> bool:
            body = loops[header].body
            calls = any(map(self.calls_out, body))
            return (
                any(blocks[header].find_exprs("iternext"))
                and not calls
                and len(body & loops.keys()) == 1
            )

        return {header for header in loops if not is_plain(header)}

    def calls_out(self, label: int) -> bool:
        """Whether a block calls a method or a user's function, as opposed to `min` or the like."""
        callees = (self.typeof(call.func.name) for call in self.blocks[label].find_exprs("call"))
        return any(isinstance(it, types.BoundFunction | PartType) for it in callees)

    @cached_property
    def rounds(self) -> Any:
        return cgutils.alloca_once(self.builder, WORD)  # which starts at zero

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if any(self.blocks[header] is block for header in self.polled_loops):
            builder = self.builder
            rounds = builder.add(builder.load(self.rounds), WORD(1))
            builder.store(rounds, self.rounds)
            due = builder.icmp_signed(
                "==", builder.and_(rounds, WORD(_ROUNDS_BETWEEN_POLLS - 1)), WORD(0)
            )
            with builder.if_then(due, likely=False):
                with cgutils.if_unlikely(builder, builder.call(self.poll, [])):
                    self.call_conv.return_exc(builder)

    @cached_property
    def poll(self) -> Any:
        """A function that calls `interrupts.check`, and says whether that raised."""
        function = llvm.Function(self.module, llvm.FunctionType(cgutils.bool_t, []), "tdlab_poll")
        function.linkage = "linkonce_odr"
        for attribute in "noinline", "cold":
            function.attributes.add(attribute)
        builder = llvm.IRBuilder(function.append_basic_block())
        python = self.context.get_python_api(builder)
        gil = python.gil_ensure()
        check = python.unserialize(python.serialize_object(interrupts.check))
        with builder.if_then(cgutils.is_not_null(builder, check)):
            python.decref(python.call_function_objargs(check, ()))
            python.decref(check)
        raised = cgutils.is_not_null(builder, python.err_occurred())
        python.gil_release(gil)
        builder.ret(raised)
        return function
