"""The methods of NumPy's `Generator` that Numba lacks, with the same draws as NumPy's."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload_method
from numba.np.random.generator_core import next_uint32, next_uint64
from numba.np.random.random_methods import buffered_bounded_lemire_uint32

from tdlab.jit.backend.arrays import compiled_by_type, dtype_of, is_vector, uniform
from tdlab.jit.backend.part_types import refuse
from tdlab.jit.primitives import wide_multiply

# What `rewriting.py` renames `integers` to. A part with such a method ignores the mark.
INTEGERS = "integers^"
_as_int64: Any = np.int64
_Generator = types.NumPyRandomGeneratorType
_SUM_TOLERANCE = float(np.sqrt(np.finfo(float).eps))
_LARGEST_FOR_FLOYD = 10_000  # NumPy samples larger populations in another way
_HOW: dict[str, Any] = {"strict": False, "jit_options": {"forceinline": True}}


def _is_missing(argument: Any) -> bool:
    return argument is None or argument == types.none or isinstance(argument, types.Omitted)


@compiled_by_type
def _up_to(rng: Any, highest: Any) -> Any:
    """An integer from 0 to `highest`, by Lemire's method as NumPy uses it."""

    def draw(rng: Any, highest: int) -> int:
        if highest == 0:
            return 0
        if highest < 0xFFFFFFFF:
            return int(
                np.int64(buffered_bounded_lemire_uint32(rng.bit_generator, np.uint32(highest)))
            )
        if highest == 0xFFFFFFFF:
            return int(np.int64(next_uint32(rng.bit_generator)))
        count = highest + 1
        high, low = wide_multiply(_as_int64(next_uint64(rng.bit_generator)), count)
        while np.uint64(low) < np.uint64(-count) % np.uint64(count):
            high, low = wide_multiply(_as_int64(next_uint64(rng.bit_generator)), count)
        return high

    return draw


@overload_method(_Generator, INTEGERS, **_HOW)
def _integers(
    rng: Any, low: Any, high: Any = None, size: Any = None, dtype: Any = None, endpoint: Any = False
) -> Any:
    """Numba's own needs both ends, and is slower."""
    if not _is_missing(dtype):
        if _is_missing(high):
            return lambda rng, low, high=None, size=None, dtype=None, endpoint=False: rng.integers(
                0, low, size, dtype, endpoint
            )
        return lambda rng, low, high=None, size=None, dtype=None, endpoint=False: rng.integers(
            low, high, size, dtype, endpoint
        )

    def integers(
        rng: Any,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = None,
        endpoint: Any = False,
    ) -> Any:
        if high is None:
            first, last = _as_int64(0), _as_int64(low)
        else:
            first, last = _as_int64(low), _as_int64(high)
        last -= 0 if endpoint else 1
        if last < first or last - first < 0:
            raise ValueError("rng.integers needs low < high, and a range that fits in 63 bits")
        if size is None:
            return first + _up_to(rng, last - first)
        result = np.empty(size, np.int64)
        flat = result.reshape(-1)
        for at in range(len(flat)):
            flat[at] = first + _up_to(rng, last - first)
        return result

    return integers


@compiled_by_type
def _count(population: Any) -> Any:
    if isinstance(population, types.Integer):
        return lambda population: np.int64(population)
    return lambda population: len(population)


@compiled_by_type
def _member(population: Any, at: Any) -> Any:
    if isinstance(population, types.Integer):
        return lambda population, at: at
    return lambda population, at: uniform(population)[at]


@compiled_by_type
def _draw_place(rng: Any, count: Any, p: Any) -> Any:
    def weighted(rng: Any, count: int, p: Any) -> int:
        chances, total = uniform(p), 0.0
        if len(chances) != count:
            raise ValueError("rng.choice needs as many probabilities as choices")
        for at in range(count):
            if not chances[at] >= 0:
                raise ValueError("rng.choice was given a probability that is negative, or NaN")
            total += chances[at]
        if abs(total - 1) > _SUM_TOLERANCE:
            raise ValueError("the probabilities of rng.choice do not sum to 1")
        drawn, so_far = rng.random(), 0.0
        for at in range(count - 1):
            so_far += chances[at]
            if drawn < so_far / total:
                return at
        return count - 1

    return (lambda rng, count, p: _up_to(rng, count - 1)) if _is_missing(p) else weighted


@compiled_by_type
def _distinct_places(rng: Any, count: Any, size: Any) -> Any:
    def floyd(rng: Any, count: int, size: int) -> Any:
        if size > count or count > _LARGEST_FOR_FLOYD:
            raise ValueError("without replacement, rng.choice needs size <= choices <= 10,000")
        places = np.empty(size, np.int64)
        for at in range(size):
            highest = count - size + at
            places[at] = _up_to(rng, highest)
            for earlier in range(at):
                if places[earlier] == places[at]:
                    places[at] = highest
        for at in range(size - 1, 0, -1):
            other = _up_to(rng, at)
            places[at], places[other] = places[other], places[at]
        return places

    return floyd


@overload_method(_Generator, "choice", **_HOW)
def _choice(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    weighted = not _is_missing(p)

    def one(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        if _count(a) <= 0:
            raise ValueError("rng.choice has nothing to choose from")
        if weighted and not replace:
            raise ValueError("rng.choice with both p and replace=False does not compile")
        return _member(a, _draw_place(rng, _count(a), p))

    if _is_missing(size):
        return one
    if not isinstance(size, types.Integer) or not (is_vector(a) or isinstance(a, types.Integer)):
        raise refuse(
            "with a size, rng.choice needs one integer for it, and numbers to choose from."
        )
    dtype = np.int64 if isinstance(a, types.Integer) else dtype_of(a)

    def several(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        result = np.empty(size, dtype)
        if replace or weighted:
            for at in range(size):
                result[at] = rng.choice(a, None, replace, p)
        else:
            places = _distinct_places(rng, _count(a), size)
            for at in range(size):
                result[at] = _member(a, places[at])
        return result

    return several


@overload_method(_Generator, "multinomial", **_HOW)
def _multinomial(rng: Any, n: Any, pvals: Any) -> Any:
    def multinomial(rng: Any, n: int, pvals: Any) -> Any:
        chances, total, last = uniform(pvals), 0.0, len(pvals) - 1
        for at in range(last + 1):
            total += chances[at] if at < last else 0.0
            if not 0 <= chances[at] <= 1 or total > 1 + 1e-12:
                raise ValueError("rng.multinomial needs probabilities that sum to at most 1")
        if n < 0 or last < 0:
            raise ValueError("rng.multinomial needs n >= 0, and at least one probability")
        counts, left, share = np.zeros(last + 1, np.int64), np.int64(n), 1.0
        for at in range(last):
            counts[at] = rng.binomial(left, chances[at] / share)
            left, share = left - counts[at], share - chances[at]
            if left <= 0:
                break
        counts[last] = left
        return counts

    return multinomial if is_vector(pvals) else None


@overload_method(_Generator, "dirichlet", **_HOW)
def _dirichlet(rng: Any, alpha: Any) -> Any:
    def dirichlet(rng: Any, alpha: Any) -> Any:
        shapes, result, total, largest = uniform(alpha), np.empty(len(alpha)), 0.0, 0.0
        for at in range(len(result)):
            if not shapes[at] >= 0:
                raise ValueError("rng.dirichlet needs alpha >= 0")
            result[at] = rng.standard_gamma(shapes[at])
            total, largest = total + result[at], max(largest, shapes[at])
        if largest < 0.1:  # NumPy then draws in another way
            raise ValueError("compiled, rng.dirichlet needs some alpha to be at least 0.1")
        return result * (1 / total)

    return dirichlet if is_vector(alpha) else None
