"""How a step size, an exploration rate or a temperature changes during a run."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tdlab.base.arrays import Floats, frozen
from tdlab.base.budget import Budget
from tdlab.base.checks import number, whole_number
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.jit.part import Constant, Part
from tdlab.jit.primitives import bit_length
from tdlab.parts.rows import Cells


@dataclass(frozen=True, repr=False)
class _Decay:
    start: float
    end: float
    steps: int | None = None
    episodes: int | None = None

    def span(self, budget: Budget) -> Budget:
        span = Budget(self.steps, self.episodes) or budget
        if not span:
            raise Error(f"{self} needs steps= or episodes=, since this run has no budget to span.")
        return span

    def __post_init__(self) -> None:
        for name in "start", "end":
            what = f"The {name} of a {type(self).__name__} schedule"
            value = number(what, getattr(self, name), 0, above=isinstance(self, Exponential))
            object.__setattr__(self, name, value)
        own = Budget(self.steps, self.episodes)
        if own.steps and own.episodes:
            raise Error("A schedule spans steps or episodes, not both.")

    def __str__(self) -> str:
        span = Budget(self.steps, self.episodes)
        over = f":{span.length}{'episodes' if span.in_episodes else ''}" if span else ""
        return f"{type(self).__name__.lower()}:{self.start:g}:{self.end:g}{over}"

    def __repr__(self) -> str:
        span = "".join(f", {name}={n}" for name, n in vars(self).items() if isinstance(n, int))
        return f"{type(self).__name__}({self.start:g}, {self.end:g}{span})"


@stored("Linear")
class Linear(_Decay):
    """A schedule that goes from `start` to `end` in equal differences, and then stays there.

    Parameters
    ----------
    start, end : float
    steps, episodes : int, default None
        How long it takes. With neither, it spans the run's budget.

    Examples
    --------
    >>> tdlab.Sarsa(epsilon=tdlab.Linear(1, 0.1, episodes=50))
    Sarsa(epsilon=linear:1:0.1:50episodes)
    """


@stored("Exponential")
class Exponential(_Decay):
    """A schedule that goes from `start` to `end` in equal ratios, and then stays there.

    Parameters
    ----------
    start, end : float
        Both above 0.
    steps, episodes : int, default None
        How long it takes. With neither, it spans the run's budget.

    Examples
    --------
    >>> tdlab.Sarsa(epsilon=tdlab.Exponential(1, 0.01, steps=5000))
    Sarsa(epsilon=exponential:1:0.01:5000)
    """


@stored("Visits")
@dataclass(frozen=True)
class Visits:
    """A schedule that falls with visits: start · (1 + earlier visits / delay)^−power.

    A step size counts the updates of each estimate. ε and a temperature count visits to the state.

    Parameters
    ----------
    power : float, default 0.7
        With 1, and the other defaults, estimates are sample averages.
    delay : int, default 1
        About how many visits pass before it begins to fall.
    start : float, default 1.0

    Examples
    --------
    >>> tdlab.QLearning(alpha=tdlab.Visits(0.8, delay=10))
    QLearning(alpha=visits:0.8:10)
    """

    power: float = 0.7
    delay: int = 1
    start: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", number("The power of Visits", self.power, 0, 2))
        object.__setattr__(self, "delay", whole_number("The delay", self.delay, 1, 10**12))
        object.__setattr__(self, "start", number("The start of Visits", self.start, 0))

    def __str__(self) -> str:
        rest = f":{self.delay}:{self.start:g}".removesuffix(":1").removesuffix(":1")
        return f"visits:{self.power:g}{rest}"


Schedule = float | Linear | Exponential | Visits


def checked(name: str, schedule: object, high: float, *, positive: bool = False) -> Schedule:
    """A schedule that stays from 0 to `high`. Text such as "linear:1:0" is read as one."""
    if isinstance(schedule, str):
        schedule = _parsed(name, schedule)
    if not isinstance(schedule, Linear | Exponential | Visits):
        return number(name, schedule, 0, high, above=positive)
    for value in schedule.start, getattr(schedule, "end", schedule.start):
        number(name, value, 0, high, above=positive)
    return schedule


def _parsed(name: str, text: str) -> object:
    kind, *fields = text.strip().lower().split(":")
    try:
        if kind == "visits":
            return Visits(*map(float, fields))  # type: ignore[arg-type]
        if kind in ("linear", "exponential") and len(fields) in (2, 3):
            unit = "episodes" if fields[-1].endswith("episodes") else "steps"
            span = {unit: int(float(fields[2].removesuffix(unit)))} if fields[2:] else {}
            decay = Linear if kind == "linear" else Exponential
            return decay(float(fields[0]), float(fields[1]), **span)
        return float(text)
    except (ValueError, TypeError, OverflowError):
        raise Error(
            f"{name} must be a number or a schedule such as linear:1:0.1, exponential:1:0.01 or "
            f"visits:0.7, not {text!r}."
        ) from None


class Rate(Part):
    """A schedule in motion. This one is constant."""

    def __init__(self, value: float) -> None:
        self.value = value

    def __call__(self, S: int, A: int = 0) -> float:
        """The rate for one more update of (S, A)."""
        rate = self.now(S, A)
        self.visit(S, A)
        return rate

    def now(self, S: int, A: int) -> float:
        return self.value

    def visit(self, S: int, A: int) -> None:
        pass

    def tick(self, episode_over: bool) -> None:
        pass


class _DecayingRate(Rate):
    saved = ("value",)

    def __init__(self, schedule: Linear | Exponential, span: Budget) -> None:
        start, end, linear = schedule.start, schedule.end, isinstance(schedule, Linear)
        self.value, self.low, self.high = start, min(start, end), max(start, end)
        self.every_step = Constant(not span.in_episodes)
        self.difference = (end - start) / span.length if linear else 0.0
        self.ratio = 1.0 if linear else float((end / start) ** (1 / span.length))

    def tick(self, episode_over: bool) -> None:
        if self.every_step or episode_over:
            self.value = min(max(self.value * self.ratio + self.difference, self.low), self.high)


_HEAD_BITS = 10


class _VisitRate(Rate, trusted=True):
    """n^−p to 14 digits, ten times faster than `pow`.

    With n = head · 2^shift · (1 + x), two factors come from tables, and x < 2^−9 needs four terms.
    """

    saved = ("counts",)

    def __init__(self, schedule: Visits, rows: Cells) -> None:
        self.rows = rows
        self.counts = np.full(rows.size, schedule.delay, np.int64)
        self.heads, self.shifts = _power_tables(schedule)
        p = schedule.power
        self.series = tuple(np.cumprod([-(p + k) / (k + 1) for k in range(4)]).tolist())

    def now(self, S: int, A: int) -> float:
        n = int(self.counts[self.rows.cell(S, A)])
        shift = bit_length(n >> _HEAD_BITS)
        head = n >> shift
        x = (n - (head << shift)) / (head << shift)
        a, b, c, d = self.series
        tail = 1 + x * (a + x * (b + x * (c + x * d)))
        return float(self.heads[head] * self.shifts[shift] * tail)

    def visit(self, S: int, A: int) -> None:
        self.counts[self.rows.cell(S, A)] += 1


@cache
def _power_tables(schedule: Visits) -> tuple[Floats, Floats]:
    heads = np.maximum(np.arange(1 << _HEAD_BITS), 1) / schedule.delay
    shifts = 2.0 ** np.arange(64)
    return frozen(schedule.start * heads**-schedule.power), frozen(shifts**-schedule.power)


def rate(schedule: Schedule, budget: Budget, rows: Cells) -> Rate:
    """Set a schedule in motion, for a run of this budget and estimates in these rows."""
    if isinstance(schedule, Visits):
        return _VisitRate(schedule, rows)
    if isinstance(schedule, Linear | Exponential):
        return _DecayingRate(schedule, schedule.span(budget))
    return Rate(schedule)
