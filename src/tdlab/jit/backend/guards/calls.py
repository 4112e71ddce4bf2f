"""Calls of `math`, of built-in functions and of random generators."""

import math
from typing import Any

from numba.core import types

from tdlab.jit.backend.conversions import SCALARS, require_integer_range
from tdlab.jit.backend.guards.arithmetic import DOUBLE, ArithmeticGuards
from tdlab.jit.backend.part_types import refuse
from tdlab.jit.user_code import GLOBAL_RANDOMNESS, is_global_randomness

_TO_INTEGER = math.floor, math.ceil, math.trunc, round
_ALWAYS_FINITE = math.sin, math.cos, math.tanh, math.atan, math.atan2, math.fabs, math.copysign

Limits = list[tuple[str, float | str]]  # comparisons with a number, or with another parameter
_ANY: Limits = []
_POSITIVE: Limits = [(">", 0)]
_NOT_NEGATIVE: Limits = [(">=", 0)]
_SHIFTED = {"loc": _ANY, "scale": _NOT_NEGATIVE}
# What NumPy requires of each distribution's parameters, in their order.
_PARAMETERS: dict[str, dict[str, Limits]] = {
    "beta": {"a": _POSITIVE, "b": _POSITIVE},
    "binomial": {"n": _NOT_NEGATIVE, "p": [(">=", 0), ("<=", 1)]},
    "chisquare": {"df": _POSITIVE},
    "exponential": {"scale": _NOT_NEGATIVE},
    "f": {"dfnum": _POSITIVE, "dfden": _POSITIVE},
    "gamma": {"shape": _NOT_NEGATIVE, "scale": _NOT_NEGATIVE},
    "geometric": {"p": [(">", 0), ("<=", 1)]},
    "laplace": _SHIFTED,
    "logistic": _SHIFTED,
    "lognormal": {"mean": _ANY, "sigma": _NOT_NEGATIVE},
    "logseries": {"p": [(">=", 0), ("<", 1)]},
    "negative_binomial": {"n": _POSITIVE, "p": [(">", 0), ("<=", 1)]},
    "noncentral_chisquare": {"df": _POSITIVE, "nonc": _NOT_NEGATIVE},
    "noncentral_f": {"dfnum": _POSITIVE, "dfden": _POSITIVE, "nonc": _NOT_NEGATIVE},
    "normal": _SHIFTED,
    "pareto": {"a": _POSITIVE},
    "poisson": {"lam": [(">=", 0), ("<=", 9.2e18)]},
    "power": {"a": _POSITIVE},
    "rayleigh": {"scale": _NOT_NEGATIVE},
    "standard_gamma": {"shape": _NOT_NEGATIVE},
    "standard_t": {"df": _POSITIVE},
    "triangular": {
        "left": _ANY,
        "mode": [(">=", "left")],
        "right": [(">=", "mode"), (">", "left")],
    },
    "uniform": {"low": _ANY, "high": [(">=", "low")]},
    "wald": {"mean": _POSITIVE, "scale": _POSITIVE},
    "weibull": {"a": _NOT_NEGATIVE},
    "zipf": {"a": [(">", 1)]},
}


class CallGuards(ArithmeticGuards):
    def lower_call(self, resty: Any, expr: Any) -> Any:
        callee = self.typeof(expr.func.name)
        function: Any = getattr(callee, "typing_key", None)
        if is_global_randomness(function):
            raise refuse(f"it calls what {GLOBAL_RANDOMNESS}.")
        scalars = all(isinstance(self.type_of(it), SCALARS) for it in expr.args) and len(expr.args)
        if isinstance(getattr(callee, "this", None), types.NumPyRandomGeneratorType):
            self._guard_draw(function[1], expr)
        elif scalars == 2 and function in (divmod, pow):
            self.guard_operands(function, *expr.args)
        elif scalars == 1 and function in _TO_INTEGER:
            number = self.value_as(expr.args[0], types.float64)
            require_integer_range(self.context, self.builder, number)
        result = super().lower_call(resty, expr)
        in_math = getattr(function, "__module__", None) == "math" or function is pow
        if (
            scalars
            and in_math
            and isinstance(resty, types.Float)
            and function not in _ALWAYS_FINITE
        ):
            self.require_finite(result, expr.args)
        return result

    def _guard_draw(self, method: str, expr: Any) -> None:
        """Numba draws from any distribution, even one whose parameters NumPy refuses."""
        builder, limits = self.builder, _PARAMETERS.get(method, {})
        given = dict(zip(limits, expr.args, strict=False)) | dict(expr.kws)
        numbers = {
            name: self.value_as(given[name], types.float64)
            for name in limits
            if name in given and isinstance(self.type_of(given[name]), SCALARS)
        }
        for name, value in numbers.items():
            for comparison, bound in limits[name]:
                limit = numbers.get(bound, DOUBLE(0)) if isinstance(bound, str) else DOUBLE(bound)
                outside = builder.not_(builder.fcmp_ordered(comparison, value, limit))
                self.fail_if(outside, ValueError, f"rng.{method} needs {name} {comparison} {bound}")
