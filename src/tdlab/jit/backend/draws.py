"""The methods of NumPy's `Generator` that Numba lacks, with the same draws as NumPy's."""

from typing import Any


_ANY: list[tuple[str, Any]] = []
_POSITIVE, _NOT_NEGATIVE = [(">", 0)], [(">=", 0)]
_SHIFTED = {"loc": _ANY, "scale": _NOT_NEGATIVE}
# What NumPy requires of each distribution's parameters, in their order.
PARAMETERS: dict[str, dict[str, list[tuple[str, Any]]]] = {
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
