"""The Bellman backup: plain, for sweeps, and with its rounding error, for proofs."""

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.jit.compilation import inline, kernel
from tdlab.jit.single_pass import single_pass_kernel
from tdlab.planning.equations import EPSILON, Equations, TransitionRows, span
from tdlab.planning.parallel import in_parts

VISITS_PER_CALL = 10_000_000  # keeps compiled calls short, so that Ctrl-C works
_SMALLEST = 2.0**-1022  # below this, rounding is absolute and not relative


def sweep(
    equations: Equations, values: Floats, times: int = 1, *, in_place: bool = False
) -> tuple[Offsets, float, float]:
    """Apply V(s) ← max_a Σ p(s', r | s, a) [r + γ V(s')] to every state, `times` over.

    Gives the last sweep's best pairs, and the lowest and highest change that it made.
    """
    if times == 1 and not in_place:
        return _sweep_on_all_cores(equations, values)
    choice = np.empty(equations.end, np.int64)
    updated = values if in_place else np.empty_like(values)
    updated[-1] = 0.0
    most = max(1, VISITS_PER_CALL // len(equations.rows.target))
    for done in range(0, times, most):
        now = min(most, times - done)
        equations.charge(now)
        low, high, _ = _sweep(equations.rows, values, updated, choice, now, 0, equations.end)
        if now % 2 and not in_place:
            values[:] = updated
    return choice, low, high


def _sweep_on_all_cores(equations: Equations, values: Floats) -> tuple[Offsets, float, float]:
    equations.charge()
    rows, updated, choice = equations.rows, np.empty_like(values), np.empty(equations.end, np.int64)
    parts = in_parts(_sweep, equations.end, len(rows.target), rows, values, updated, choice, 1)
    values[:-1] = updated[:-1]
    lows, highs, _ = zip(*parts, strict=True)
    return choice, min(lows), max(highs)


def sweep_until_stable(equations: Equations, values: Floats, most: int) -> tuple[int, float]:
    """Sweep in place until nothing changes, or `most` times. Gives the count and last change."""
    equations.charge(most)
    choice = np.empty(equations.end, np.int64)
    low, high, count = _sweep(equations.rows, values, values, choice, most, 0, equations.end)
    return count, max(-low, high)


def greedy(equations: Equations, values: Floats | None = None) -> Offsets:
    """Each state's best pair, given these values or else values of 0."""
    values = np.zeros(equations.end + 1) if values is None else values
    return sweep(equations, values.copy())[0]


def advantages(equations: Equations, values: Floats) -> tuple[Equations, Offsets]:
    """The equations for the error of `values`, and each state's best pair.

    Their rewards are q(s, a) - v(s), so every policy's value in them is its value in `equations`
    less `values`. Solving them corrects `values` to more digits than one float holds.
    """
    equations.charge(2)
    advantage, slack = np.empty_like(equations.slack), np.empty_like(equations.slack)
    choice = np.empty(equations.end, np.int64)
    arrays = equations.rows, equations.slack, values, advantage, slack, choice
    in_parts(_advantages, equations.end, len(equations.rows.target), *arrays)
    return equations.with_rewards(advantage, slack), choice


def action_values(equations: Equations, values: Floats) -> Floats:
    """q for each pair. Values may be infinite."""
    rows = equations.rows
    with np.errstate(invalid="ignore", over="ignore"):
        later: Floats = equations.per_pair(np.add, rows.probability * values[rows.target])
        return rows.reward + rows.gamma * later


@inline
def backup(rows: TransitionRows, pair: int, values: Floats) -> float:
    later = 0.0
    if len(rows.target) == len(rows.reward):  # deterministic, so the loop would be most of the cost
        later = rows.probability[pair] * values[rows.target[pair]]
    else:
        # No row is empty, so the test can come last. On short rows that is a fifth faster.
        outcome = np.uint64(rows.first_outcome[pair])
        last = np.uint64(rows.first_outcome[1:][pair])
        while True:
            later += rows.probability[outcome] * values[rows.target[outcome]]
            outcome += np.uint64(1)
            if outcome >= last:
                break
    q: float = rows.reward[pair] + rows.gamma * later
    return q


@inline
def best_backup(rows: TransitionRows, state: int, values: Floats) -> tuple[float, np.uint64]:
    """The state's highest q, and the first pair that has it."""
    if len(rows.reward) + 1 == len(rows.first):  # a chain, where the loop would take half the time
        return backup(rows, state, values), np.uint64(state)
    best, best_pair = -np.inf, np.uint64(rows.first[state])
    for pair in span(rows.first, state):
        q = backup(rows, pair, values)
        best_pair = np.uint64(pair) if q > best else best_pair
        best = q if q > best else best
    return best, best_pair


@kernel
def _sweep(
    rows: TransitionRows,
    values: Floats,
    updated: Floats,
    choice: Offsets,
    times: int,
    begin: int,
    end: int,
) -> tuple[float, float, int]:
    """The two arrays swap roles after each sweep. A sweep that changes nothing is the last."""
    low = high = 0.0
    for count in range(1, times + 1):
        low, high = np.inf, -np.inf
        for state in range(np.uint64(begin), np.uint64(end)):
            best, best_pair = best_backup(rows, state, values)
            change = best - values[state]
            low = change if change < low else low
            high = change if change > high else high
            updated[state], choice[state] = best, best_pair
        if low == 0 and high == 0:
            return low, high, count
        values, updated = updated, values
    return low, high, times


@single_pass_kernel
def _advantages(
    rows: TransitionRows,
    old_slack: Floats,
    values: Floats,
    advantage: Floats,
    slack: Floats,
    choice: Offsets,
    begin: int,
    end: int,
) -> None:
    """q - v as r + γ Σ p (v' - v) - (1 - γ) v.

    In this form rounding scales with the differences between values, not with the values, and it
    does no harm that a row's probabilities sum to 1 only to the last bit.
    """
    for state in range(begin, end):
        here = values[state]
        decay = (1 - rows.gamma) * here
        best, best_pair = -np.inf, np.uint64(rows.first[state])
        for pair in span(rows.first, state):
            rise = size = 0.0
            for outcome in span(rows.first_outcome, pair):
                share = rows.probability[outcome] * (values[rows.target[outcome]] - here)
                rise += share
                size += abs(share)
            surplus = rows.reward[pair] + rows.gamma * rise - decay
            terms = rows.first_outcome[1:][pair] - rows.first_outcome[pair]
            size = (terms + 3) * (size + _SMALLEST) + 2 * (abs(rows.reward[pair]) + abs(decay))
            advantage[pair] = surplus
            slack[pair] = old_slack[pair] + EPSILON * size
            if surplus > best:
                best, best_pair = surplus, np.uint64(pair)
        choice[state] = best_pair
