"""Operators on numbers: overflow, division by zero, shifts and powers."""

import operator
from functools import cached_property, reduce
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import cgutils, ir, ir_utils, types
from numba.np.numpy_support import as_dtype

from tdlab.jit.backend.conversions import SCALARS
from tdlab.jit.backend.guards.base import NotingLower
from tdlab.jit.backend.part_types import WORD, ListType, refuse

DOUBLE = llvm.DoubleType()
_OVERFLOW = "the result does not fit in 64 bits. Use floats, or reduce it with % first"
_WITH_OVERFLOW = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
_WHOLE = types.Integer, types.Boolean
_DIVISIONS = operator.truediv, operator.floordiv, operator.mod, divmod


class ArithmeticGuards(NotingLower):
    def lower_expr(self, resty: Any, expr: Any) -> Any:
        is_operator = expr.op.endswith("binop") and expr.fn is not operator.contains
        if is_operator or (expr.op == "arrayexpr" and not isinstance(expr.expr[0], np.ufunc)):
            # Beside an array a list acts as one. Alone, it would repeat, join or compare whole.
            kinds = [self.type_of(variable) for variable in expr.list_vars()]
            if any(isinstance(it, ListType) for it in kinds) and not any(map(_is_array, kinds)):
                raise refuse("it applies an operator to a whole list. Use a NumPy array.")
        if expr.op == "unary" and expr.fn is operator.invert:
            self._guard_inversion(expr.value)
        return super().lower_expr(resty, expr)

    def _guard_inversion(self, operand: Any) -> None:
        """Python's ~True is -2, which counts as true. NumPy's and Numba's is False."""
        if self.type_of(operand) == types.boolean and not self.is_numpy(operand):
            message = "~True is -2 in Python, which counts as true. Use `not`"
            self.fail_if(self.value_as(operand, types.boolean), ValueError, message)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        operation = expr.immutable_fn if expr.op == "inplace_binop" else expr.fn
        operands, result_type = (expr.lhs, expr.rhs), types.unliteral(resty)
        if not all(isinstance(self.type_of(it), SCALARS) for it in operands):
            return super().lower_binop(resty, expr, op)
        self.guard_operands(operation, *operands)
        result = super().lower_binop(resty, expr, op)
        if isinstance(result_type, types.Float):
            if operation is operator.pow and not any(map(self.is_numpy, operands)):
                self.require_finite(result, operands)
        elif isinstance(result_type, types.Integer) and not self.wraps:
            self._guard_narrow_integers(operands, result, result_type)
        return result

    def guard_operands(self, operation: Any, left: Any, right: Any) -> None:
        builder, kinds = self.builder, (self.type_of(left), self.type_of(right))
        if operation in _DIVISIONS and not (self.is_numpy(left) or self.is_numpy(right)):
            zero = builder.not_(self.value_as(right, types.boolean))
            self.fail_if(zero, ZeroDivisionError, "division by zero")
        if self.wraps or any(isinstance(it, types.Float) or it == types.uint64 for it in kinds):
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
            self._guard_integer_power(a, b)

    def _guard_integer_power(self, base: Any, exponent: Any) -> None:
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
            power = builder.module.declare_intrinsic("llvm.pow", [DOUBLE])
            result = builder.call(power, [builder.uitofp(it, DOUBLE) for it in (size, exponent)])
            too_large = builder.fcmp_ordered(">=", result, DOUBLE(2.0**63))
            self.fail_if(too_large, OverflowError, _OVERFLOW)

    def _guard_narrow_integers(self, operands: Any, result: Any, of: Any) -> None:
        """NumPy keeps to the type of its own integers, where Numba moves to int64."""
        dtype = self._dtype_of_result(operands)
        if dtype.kind in "iu" and dtype != as_dtype(of):
            self.require_fit(result, of, dtype)
        elif dtype.kind == "b":
            message = "NumPy's True + True is True, not 2. Put int() around each comparison"
            self.fail_if(self.builder.icmp_signed(">", result, result.type(1)), ValueError, message)

    def _dtype_of_result(self, operands: Any) -> np.dtype[Any]:
        """The type that NumPy would give to an operation on these integers or bools."""
        sized = [it for it in map(self._dtype_in_python, operands) if it is not None]
        if np.dtype(np.uint64) in sized:
            return np.dtype(np.uint64)
        dtype = np.result_type(*sized or [np.dtype(int)])
        numpy_bools = len(sized) == len(operands) and any(map(self.is_numpy, operands))
        return np.dtype(int) if dtype.kind == "b" and not numpy_bools else dtype

    def _dtype_in_python(self, variable: Any) -> np.dtype[Any] | None:
        """None for a literal. A result keeps its narrow type, though Numba has widened it."""
        of, found = self.typeof(variable.name), self._definitions[variable.name]
        if isinstance(of, types.Literal):
            return None
        if variable.name not in self._dtypes:
            is_result = len(found) == 1 and getattr(found[0], "op", None) == "binop"
            operands = (found[0].lhs, found[0].rhs) if is_result else ()
            whole = all(isinstance(self.type_of(it), _WHOLE) for it in operands)
            follows = operands and whole and isinstance(of, types.Integer)
            dtype = self._dtype_of_result(operands) if follows else np.dtype(as_dtype(of))
            self._dtypes[variable.name] = dtype
        return self._dtypes[variable.name]

    @cached_property
    def _dtypes(self) -> dict[str, np.dtype[Any]]:
        return {}

    def require_finite(self, result: Any, operands: Any) -> None:
        """Python's rule for `math` and powers: finite numbers give a finite one, or an error."""
        builder = self.builder

        def is_finite(value: Any) -> Any:
            return builder.fcmp_ordered("ord", builder.fsub(value, value), value.type(0))

        with builder.if_then(builder.not_(is_finite(result)), likely=False):
            finite = [is_finite(self.value_as(it, types.float64)) for it in operands]
            message = "the result is not a finite real number"
            self.fail_if(reduce(builder.and_, finite), ValueError, message)

    @cached_property
    def _definitions(self) -> Any:
        return ir_utils.build_definitions(self.func_ir.blocks)

    @cached_property
    def _from_numpy(self) -> dict[str, bool]:
        return {}

    def is_numpy(self, variable: Any) -> bool:
        """Whether Python would surely hold a NumPy scalar here, which divides by zero quietly."""
        if variable.name not in self._from_numpy:
            self._from_numpy[variable.name] = False  # for a variable that a loop feeds back
            found = self._definitions[variable.name]
            self._from_numpy[variable.name] = bool(found) and all(map(self._gives_numpy, found))
        return self._from_numpy[variable.name]

    def _gives_numpy(self, value: Any) -> bool:
        if isinstance(value, ir.Var):
            return self.is_numpy(value)
        operation = getattr(value, "op", None)
        if operation in ("getitem", "static_getitem"):
            return _is_array(self.type_of(value.value))
        if operation in ("binop", "inplace_binop", "unary"):
            return any(map(self.is_numpy, value.list_vars()))
        if operation != "call":
            return False
        callee = self.typeof(value.func.name)
        function = getattr(callee, "typing_key", None)
        function = getattr(function, "stands_for", function)
        if function is abs or function is sum:
            return any(self.is_numpy(it) or _is_array(self.type_of(it)) for it in value.args)
        in_numpy = str(getattr(function, "__module__", "")).startswith("numpy")
        is_method = _is_array(getattr(callee, "this", None))
        return in_numpy or is_method or isinstance(function, np.ufunc)


def _is_array(of: Any) -> bool:
    return isinstance(of, types.Array) and not isinstance(of, ListType)
