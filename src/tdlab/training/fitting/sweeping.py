"""A chain's values and visits, only as exactly as a log's noise makes worthwhile.

Both are the fixed point of a Gauss-Seidel sweep, found by BiCGSTAB. A chain that is small or slow
to mix is solved by elimination instead.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tdlab.core.arrays import Floats
from tdlab.core.compilation import kernel
from tdlab.planning.equations import Equations, Rows, span
from tdlab.planning.linear import SMALL_SYSTEM, SparseSystem, linear_solver
from tdlab.planning.optimum import optimum
from tdlab.planning.pace import Pace
from tdlab.planning.tolerance import DEFAULT_TOLERANCE

_STEPS = 60  # of BiCGSTAB, before elimination is considered
_WINDOW = 15  # steps, over which to judge whether it is too slow to go on with


def values_of(chain: Equations, tolerance: float, guess: Floats | None) -> Floats:
    """With a last 0 for the end. No step errs by over `tolerance` of the rewards' spread."""
    rows = chain.rows

    def swept(values: Floats, paid: float) -> Floats:
        values = values.copy()
        _pull(rows, paid, values)
        return values

    def largest_error(error: Floats) -> Any:
        return np.abs(error).max()

    goal = tolerance * (rows.reward.std() + 0.01 * np.abs(rows.reward).max())
    begin = np.zeros(chain.end + 1) if guess is None else guess
    found = _fixed_point(swept, begin, largest_error, goal, _STEPS)
    if found is None and chain.end > SMALL_SYSTEM:
        with np.errstate(all="ignore"):  # a sweep checks the result
            direct = np.append(linear_solver(chain)(rows.reward), 0.0)
        found = _fixed_point(swept, direct, largest_error, goal, 1)
    return optimum(chain, DEFAULT_TOLERANCE).values if found is None else found


def visits_of(chain: Equations, start: Floats, tolerance: float) -> Floats:
    """The discounted number of visits to each state: d = start + γPᵀd.

    At most a share `tolerance` of the episodes have their later steps misplaced.
    """
    visits = np.empty(chain.end)
    starting: Floats = np.append(start, 0.0)

    def swept(waiting: Floats, started: float) -> Floats:
        waiting = waiting + started * starting
        _push(chain.rows, waiting, visits)
        return waiting

    def total_error(error: Floats) -> Any:
        return np.abs(error).sum()

    def iterated(steps: int) -> bool:
        return _fixed_point(swept, 0 * starting, total_error, tolerance, steps) is not None

    def fills() -> bool:
        """Whether elimination could exhaust memory."""
        return chain.end > SMALL_SYSTEM and SparseSystem(chain).iterating

    done = iterated(_STEPS) or (fills() and iterated(10 * _STEPS))
    return np.maximum(visits if done else _eliminated_visits(chain, start), 0.0)


def _eliminated_visits(chain: Equations, start: Floats) -> Any:
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import spsolve

    rows, size = chain.rows, chain.end
    entries = rows.probability, rows.target.view(np.int32), rows.first_outcome
    back = csc_array(entries, (size + 1, size))[:-1]
    return spsolve(eye_array(size, format="csc") - rows.gamma * back, start)


def _fixed_point(
    swept: Callable[[Floats, float], Floats],
    found: Floats,
    size: Callable[[Floats], Any],
    goal: float,
    most_steps: int,
) -> Floats | None:
    """x = swept(x, 1), where swept(x, 0) is the linear part. The last sweep made is that of x."""
    if len(found) <= SMALL_SYSTEM:
        return None
    # Progress comes in fits and starts, so the pace is judged leniently, and a last resort's never.
    pace, least = Pace(2 * _STEPS if most_steps <= _STEPS else np.inf), np.inf
    with np.errstate(all="ignore"):  # it can overflow, and its running residual can drift
        while most_steps > 0 and np.isfinite(found).all():
            result = swept(found, 1.0)
            shadow = direction = residual = result - found
            if size(residual) <= goal:
                return result
            rho = dot(shadow, residual)
            while most_steps > 0 and not (error := size(residual)) <= goal:
                least = min(least, error)
                if most_steps % _WINDOW == 0 and not pace.promises(least, goal, _WINDOW):
                    return None
                most_steps -= 1
                pushed = direction - swept(direction, 0.0)
                alpha = rho / dot(shadow, pushed)
                halfway = residual - alpha * pushed
                smoothed = halfway - swept(halfway, 0.0)
                omega = dot(smoothed, halfway) / (dot(smoothed, smoothed) or 1.0)
                found = found + alpha * direction + omega * halfway
                residual = halfway - omega * smoothed
                before, rho = rho, dot(shadow, residual)
                if not np.isfinite(beta := rho / before * alpha / omega):
                    break  # it broke down, and starts afresh
                direction = residual + beta * (direction - omega * pushed)
    return None


def dot(first: Floats, second: Floats) -> Any:
    """Not by BLAS, as in SciPy's solver: its threads make a busy machine several times slower."""
    return np.einsum("i,i", first, second)


@kernel
def _pull(rows: Rows, paid: float, values: Floats) -> None:
    for state in range(len(rows.reward)):
        later = 0.0
        for outcome in span(rows.first_outcome, state):
            later += rows.probability[outcome] * values[rows.target[outcome]]
        values[state] = paid * rows.reward[state] + rows.gamma * later


@kernel
def _push(rows: Rows, waiting: Floats, visits: Floats) -> None:
    """Each state in turn passes on the visits that wait there."""
    for state in range(len(visits)):
        visits[state], waiting[state] = waiting[state], 0.0
        going = rows.gamma * visits[state]
        for outcome in span(rows.first_outcome, state):
            waiting[rows.target[outcome]] += rows.probability[outcome] * going
    waiting[-1] = 0.0
