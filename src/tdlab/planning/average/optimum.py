"""The best gain, by multichain policy iteration (Howard, 1960), and a proof that none is higher.

For any values h, no policy that stays among some pairs gains more than the largest r + P h - h
among them. Applied to each end component, that bounds the optimal gain from above. The policy's
own gain bounds it from below.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tdlab.base.arrays import Flags, Floats, Offsets
from tdlab.planning.approximation import Approximator
from tdlab.planning.average.components import Components
from tdlab.planning.average.evaluation import FEW_STATES, LongRun, long_run
from tdlab.planning.average.process import Process
from tdlab.planning.average.relative import RelativeValues, TooSlowError
from tdlab.planning.backups import advantages, greedy
from tdlab.planning.equations import EPSILON, Equations
from tdlab.planning.graphs import can_reach, lowest_pairs, toward
from tdlab.planning.tolerance import largest

_FIRST_GAMMA = 1 - 1e-6  # the policy that is best at this discount is nearly best on average
_LAST_GAMMA = 1 - 1e-10
_MOST_POLICIES = 10_000


@dataclass(frozen=True, eq=False)
class BestAverage:
    """A policy and its evaluation. The optimal gain and the policy's are both within `bound`."""

    choice: Offsets
    evaluation: LongRun
    bound: float
    iterations: int


class Evaluated(NamedTuple):
    choice: Offsets
    evaluation: LongRun
    surplus: Equations  # its rewards are r + P h - h, for the policy's bias h


def best_average(process: Process, accuracy: float) -> BestAverage:
    """A policy whose gain is within `accuracy` of the best in every state, if rounding permits."""
    with np.errstate(all="ignore"):  # overflow fails the proofs
        choice, guess, sweeps = _first_policy(process, accuracy)
        [(count, last)] = deque(enumerate(policy_iteration(process, choice, guess, accuracy), 1), 1)
        return proven(process, last, accuracy, sweeps + count)


def proven(process: Process, policy: Evaluated, accuracy: float, iterations: int) -> BestAverage:
    """The policy with its bound, which is worked on until it is below `accuracy`, if it can be."""
    bound = policy.evaluation.gain_bound
    if not process.equations.is_chain:
        bound = max(bound, _shortfall(process, policy, accuracy))
    return BestAverage(policy.choice, policy.evaluation, bound, iterations)


def gain_changes(equations: Equations, gain: Floats, bound: float) -> Floats:
    """How much taking each pair once changes the gain; 0 if the gain's error could explain it."""
    nothing = np.zeros(equations.pair_count)
    if gain.min() == gain.max():
        return nothing
    change, _ = advantages(equations.with_rewards(nothing, nothing), np.append(gain, 0.0))
    rows = equations.rows
    own = np.repeat(gain[equations.owner], np.diff(rows.first_outcome))
    differing = equations.per_pair(np.add, rows.probability * (gain[rows.target] != own))
    doubt = 2 * bound * differing + change.slack
    return np.where(np.abs(change.rows.reward) > doubt, change.rows.reward, 0.0)


def _first_policy(process: Process, accuracy: float) -> tuple[Offsets, Floats | None, int]:
    """A nearly optimal policy, its relative values if sweeps found it, and the iterations made."""
    equations = process.equations
    if equations.is_chain:
        return np.arange(equations.end), np.zeros(equations.end + 1), 0
    relative = RelativeValues(np.zeros(equations.end + 1))
    if equations.end > FEW_STATES:
        try:
            return relative.optimise(process, accuracy / 8), relative.values, relative.sweeps
        except TooSlowError:
            pass
    # Discounting counts a restart as a step, which matters least if the rewards average to 0.
    typical = np.full(equations.end, np.median(equations.best_reward))
    _, choice, iterations = _discounted(process, typical, _FIRST_GAMMA)
    return choice, None, relative.sweeps + iterations


def _discounted(process: Process, gain: Floats, gamma: float) -> tuple[Floats, Offsets, int]:
    """Roughly the optimal values and policy at this discount, for the rewards less the gain."""
    equations = process.equations
    centred = equations.with_rewards(
        equations.rows.reward - process.per_pair(gain), equations.slack
    )
    centred = replace(centred, rows=centred.rows._replace(gamma=gamma))
    approximate = Approximator(centred)
    values, choice = approximate(centred, 1e-10 * largest(centred.best_reward))
    return values, greedy(centred, values) if choice is None else choice, approximate.iterations


def policy_iteration(
    process: Process, choice: Offsets, guess: Floats | None, accuracy: float
) -> Iterator[Evaluated]:
    """Each policy until one is stable. A `guess` at its bias says that sweeps are fast."""
    found = long_run(process.following(choice), accuracy, guess, try_sweeps=guess is not None)
    seen = {hash(choice.tobytes())}
    while True:
        surplus = process.equations
        for term in found.terms:
            surplus, _ = advantages(surplus, term)
        yield Evaluated(choice, found, surplus)
        better = _improved(surplus, choice, found, accuracy / 4)
        if (key := hash(better.tobytes())) in seen or len(seen) == _MOST_POLICIES:
            return
        seen.add(key)
        chain = process.following(better)
        after = long_run(chain, accuracy, found.bias, try_sweeps=found.swept)
        if not (after.gain + after.gain_bound >= found.gain - found.gain_bound).all():
            return  # the improvement was only rounding error
        choice, found = better, after


def _improved(surplus: Equations, choice: Offsets, found: LongRun, margin: float) -> Offsets:
    """Raise the gain where an action surely can. If none can, raise the bias and keep the gain."""
    change = gain_changes(surplus, found.gain, found.gain_bound)
    change[choice] = 0.0
    if (change > 0).any():
        best = lowest_pairs(surplus, -change, change > 0)
        # Send other states toward those now. Otherwise each iteration would fix only one more.
        arriving = can_reach(surplus, best >= 0, surplus.flags(choice))
        way = toward(surplus, np.flatnonzero(arriving), change == 0)
        return np.select([best >= 0, way >= 0], [best, way], choice)
    reward, slack = surplus.rows.reward, surplus.slack
    to_beat = reward[choice] + slack[choice] + np.maximum(margin, 4 * found.residual)
    best = lowest_pairs(surplus, -reward, (reward - slack > to_beat[surplus.owner]) & (change == 0))
    return np.where(best < 0, choice, best)


def _shortfall(process: Process, best: Evaluated, accuracy: float) -> float:
    """A bound on how far the optimal gain can lie above the policy's, in any state."""
    gain = best.evaluation.gain
    anywhere = float(_excess(process, best.surplus, np.full_like(gain, gain.min())).max())
    if anywhere <= max(accuracy, 1e-13 * largest(gain)):
        return anywhere
    components = Components.of(process.equations)
    within, level = components.highest(gain), gain.copy()
    level[components.states] = within[components.number]
    least = np.full(len(within), np.inf)
    for surplus in _certificates(process, best, components.inside, level, accuracy):
        excess = np.where(components.inside, _excess(process, surplus, level), 0.0)
        by_state = np.maximum.reduceat(excess, surplus.rows.first[:-1])
        least = np.minimum(least, components.highest(by_state))
        if least.max() <= max(accuracy, 1e-11 * largest(gain)):
            break
    if not np.isfinite(least).all():
        return anywhere
    highest, error = components.best_gains(within + least)
    return min(anywhere, float((highest - gain).max()) + error + 2 * EPSILON * largest(highest))


def _certificates(
    process: Process, best: Evaluated, inside: Flags, gain: Floats, accuracy: float
) -> Iterator[Equations]:
    """r + P h - h for several h that may prove the gain optimal, the cheapest first."""
    yield best.surplus
    # Rounding can be large in a state that is seldom visited. Taking it as a reward, and solving
    # again, weighs it by how often any policy can collect it.
    earned, highest = process.per_pair(gain), best.surplus.rows.reward + best.surplus.slack
    if np.isfinite(highest).all():
        errors = process.with_rewards(np.where(inside, highest - earned, 0.0))
        [(_, _, again)] = deque(policy_iteration(errors, best.choice, None, accuracy), 1)
        rounding = 2 * EPSILON * (np.abs(highest) + np.abs(earned) + np.abs(again.rows.reward))
        yield again.with_rewards(again.rows.reward + earned, again.slack + rounding)
    # A bias can be too large for floats to prove anything. Discounted values are bounded.
    yield advantages(process.equations, _discounted(process, gain, _LAST_GAMMA)[0])[0]


def _excess(process: Process, surplus: Equations, gain: Floats) -> Floats:
    """The most by which each pair can raise the average per step above `gain`."""
    excess = surplus.rows.reward - process.per_pair(gain)
    excess += surplus.slack
    excess[np.isnan(excess)] = np.inf
    return np.maximum(excess, 0.0) * (process.moves_per_step * (1 + 4 * EPSILON))
