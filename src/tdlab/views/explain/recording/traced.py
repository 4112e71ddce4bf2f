"""Numbers that remember where they came from, and otherwise act exactly as plain ones do."""

import math
import operator
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, Self

from tdlab.base.stored import stored

MOST_TERMS = 32  # rewards, and estimates, that a target lists; the rest are pooled
_CANCELLED = 1e-12


@stored("Source")
class Source(NamedTuple):
    """A number that a rule was given, or read from its estimates.

    `kind` is "reward"; "value", "max" or "mean" for a read; "share" for one action's part in an
    expectation; "average" for R̄; and "rewards" or "estimates" for a pool of those that are too
    many to list.
    """

    kind: str
    value: float
    moment: int | None = None  # None for what the rule recalled by itself
    table: str = ""
    state: int | None = None
    action: int | None = None

    @property
    def is_reward(self) -> bool:
        return self.kind in ("reward", "rewards")

    @property
    def is_estimate(self) -> bool:
        return not self.is_reward and self.kind != "average"


Terms = dict[Source, float]  # each source with its weight


class Visit(int):
    """A state, at a `moment` of the experience."""

    moment: int

    @classmethod
    def at(cls, state: int, moment: int) -> Self:
        visit = cls(state)
        visit.moment = moment
        return visit


class ScaledError(NamedTuple):
    """A number that was made as factor · (target − estimate)."""

    target: float
    estimate: float
    factor: float


class Traced(float):
    """A float with the weighted `terms` that were added up to make it.

    Whatever is not linear gives a plain float, so the terms may not explain all of the value.
    `error` is set if it was made from a TD error, alone or added to an estimate.
    """

    __slots__ = "error", "terms"
    __array_priority__ = -1.0  # NumPy's scalars defer to this class, and its arrays do not
    terms: Terms
    error: ScaledError | None

    @classmethod
    def of(cls, value: float, terms: Terms, error: ScaledError | None = None) -> Self:
        traced = cls(value)
        traced.terms = terms if len(terms) <= 4 * MOST_TERMS else _shortened(terms)
        traced.error = error
        return traced

    @classmethod
    def source(cls, source: Source) -> Self:
        return cls.of(source.value, {source: 1.0})

    def __add__(self, other: Any) -> Any:
        return _sum(self, other, operator.add)

    def __radd__(self, other: Any) -> Any:
        return _sum(other, self, operator.add)

    def __sub__(self, other: Any) -> Any:
        return _sum(self, other, operator.sub)

    def __rsub__(self, other: Any) -> Any:
        return _sum(other, self, operator.sub)

    def __mul__(self, other: Any) -> Any:
        return self._scaled(other, operator.mul)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return self._scaled(other, operator.truediv)

    def __neg__(self) -> Any:
        return self * -1.0

    def _scaled(self, other: Any, scale: Callable[[Any, Any], Any]) -> Any:
        value = scale(float(self), _plain(other))
        if isinstance(other, Traced) or not isinstance(value, float):
            return value
        factor = float(scale(1.0, other))
        terms = {source: weight * factor for source, weight in self.terms.items()}
        error = self.error and self.error._replace(factor=self.error.factor * factor)
        return Traced.of(value, terms, error)


class Deferred(float):
    """A float that is seldom a target, so its terms are worked out only if it becomes one."""

    find_terms: Callable[[], Terms]


def _plain(number: Any) -> Any:
    return float(number) if isinstance(number, Traced) else number


def _terms_of(number: float) -> Terms:
    return number.terms if isinstance(number, Traced) else {}


def _is_estimate(number: Any) -> bool:
    """Whether this is a single read of an estimate, or the 0 that replaces one at an ending."""
    terms = _terms_of(number)
    return len(terms) == 1 and next(iter(terms)).is_estimate if terms else number == 0


def _sum(left: Any, right: Any, combine: Callable[[Any, Any], Any]) -> Any:
    value = combine(_plain(left), _plain(right))
    if not isinstance(value, Real):
        return value
    terms = dict(_terms_of(left))
    for source, weight in _terms_of(right).items():
        terms[source] = combine(terms.get(source, 0.0), weight)
    error = None
    if combine is operator.sub and _is_estimate(right):
        error = ScaledError(left, right, 1.0)
    elif combine is operator.add and _is_estimate(left):
        error = error_in(right)
    return Traced.of(float(value), terms, error)


def error_in(number: float) -> ScaledError | None:
    return number.error if isinstance(number, Traced) else None


def source_of(estimate: float) -> Source | None:
    """Where an estimate was read, if it is a single read."""
    terms = _terms_of(estimate)
    return next(iter(terms)) if list(terms.values()) == [1.0] else None


def final_terms(number: float) -> Terms:
    """A target's terms in time order, without the estimates that cancel out."""
    terms = number.find_terms() if isinstance(number, Deferred) else dict(_terms_of(number))
    for source in [source for source in terms if source.kind == "value"]:
        if (share := source._replace(kind="share")) in terms:
            weight = terms.pop(source)
            left = terms[share] + weight
            terms[share] = left if abs(left) > _CANCELLED * abs(weight) else 0.0
    used = {source: weight for source, weight in terms.items() if weight or source.is_reward}
    return dict(sorted(_shortened(used).items(), key=lambda term: _place(term[0])))


def remainder(total: float, terms: Terms, scale: float = 0.0) -> float:
    """The total minus the terms; 0 if that is only rounding error beside them or `scale`."""
    parts = [source.value * weight for source, weight in terms.items()]
    rest = total - sum(parts)
    return rest if abs(rest) > 1e-9 * sum(map(abs, [*parts, scale])) else 0.0


def pooled(terms: Terms) -> tuple[float, float]:
    """One weight and one value, whose product is the sum of these terms."""
    if len(terms) == 1:
        ((source, weight),) = terms.items()
        return weight, source.value
    weight = sum(terms.values())
    total = sum(source.value * weight for source, weight in terms.items())
    cancels = abs(weight) <= 1e-6 * sum(map(abs, terms.values()))
    return (float(total != 0), total) if cancels else (weight, total / weight)


def _place(source: Source) -> tuple[float, bool, bool]:
    moment = math.inf if source.moment is None else source.moment
    return moment, source.is_estimate, not source.is_reward


def _shortened(terms: Terms) -> Terms:
    """The earliest rewards, the estimates of largest weight, a pool of each, and one term for R̄."""
    rewards = sorted((source for source in terms if source.is_reward), key=_place)
    estimates = [source for source in terms if source.is_estimate]
    estimates.sort(key=lambda source: (source.kind == "estimates", -abs(terms[source])))
    kept = {source: terms[source] for source in rewards[:MOST_TERMS] + estimates[:MOST_TERMS]}
    for kind, rest in ("rewards", rewards[MOST_TERMS:]), ("estimates", estimates[MOST_TERMS:]):
        if rest:
            weight, value = pooled({source: terms[source] for source in rest})
            kept[Source(kind, value, rest[-1].moment if kind == "rewards" else None)] = weight
    if averages := {source: it for source, it in terms.items() if source.kind == "average"}:
        weight, value = pooled(averages)
        kept[max(averages, key=_place)._replace(value=value)] = weight
    return kept
