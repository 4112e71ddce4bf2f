"""A log played through any learner, for some passes or until its estimates converge."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Indices, Offsets, offsets_of, owners_of
from tdlab.base.budget import Budget
from tdlab.base.errors import DivergenceError, Error
from tdlab.jit.machine import Machine
from tdlab.logs.estimation.counts import Counts
from tdlab.logs.log import Log
from tdlab.mdp.policy import Policy
from tdlab.methods.expected_sarsa import ExpectedSarsa
from tdlab.methods.method import Method
from tdlab.methods.setup import Setup
from tdlab.parts.schedules import Visits
from tdlab.training.experience import Experience
from tdlab.training.failures import FAILURES, explained
from tdlab.training.learned import Learned
from tdlab.training.learner import Observer
from tdlab.training.pacing import in_chunks
from tdlab.training.replay import replay_loop
from tdlab.training.task import make_setup

_CONVERGED = 1e-4  # of the largest estimate: the change that doubling the passes may still make
_LEAST_UPDATES, _MOST_UPDATES = 2_000_000, 200_000_000
_LEAST_ALLOWED_PASSES = 64


@dataclass(frozen=True)
class Replay:
    learned: Learned
    predicts: bool
    passes: int
    last_change: float | None  # in an estimate, if the passes ran out before convergence


def replayed(
    counts: Counts, method: Method, passes: int | None, seed: int, progress: Callable[[float], Any]
) -> Replay:
    """Any expectation is taken under the logged frequencies, unless the method explores itself."""
    log, pairs = counts.log, counts.log.own_pairs
    behaviour = Policy(pairs, counts.frequencies)
    stops = [passes] if passes else _doublings(len(log) * (1 + getattr(method, "planning", 0)))
    explores = _has_own_exploration(method)
    if not explores and (not method.learns_q or pairs.counts.max() == 1):
        method = replace(method, policy=behaviour)
    method = method if passes else _converging(method, counts)
    facts: dict[str, Any] = {
        "sign": log.sign,
        "longest_episode": log.longest_episode,
        "outcomes": len(log),
    }
    setup = make_setup(method, pairs, counts.gamma, Budget(stops[-1] * len(log)), {}, **facts)
    acting = setup if explores else replace(setup, policy=behaviour)
    loop = replay_loop(acting, _experience(counts, seed), seed, Observer())
    rule, machine = loop.learner.rule, Machine(loop)
    run = machine.method("run", int, bool, long=True)
    before: Any = math.inf
    steps, change = 0, math.inf

    def work(size: int, _: bool) -> bool:
        nonlocal steps
        left = stop * len(log) - steps
        if run((min(size, left), size >= left)):
            raise DivergenceError
        steps += min(size, left)
        return size >= left

    try:
        for stop in stops:
            for _ in in_chunks(work):
                progress(steps / (stops[-1] * len(log)))
            machine.sync()
            now = _estimates(learned := Learned(rule, setup, pairs), setup)
            before, change = now, float(np.abs(now - before).max())
            if passes or change <= _CONVERGED * np.abs(now).max():
                return Replay(learned, setup.predicts, stop, None)
    except FAILURES as failure:
        raise explained(failure, setup, rule) from None
    return Replay(learned, setup.predicts, stops[-1], change)


def _has_own_exploration(method: Method) -> bool:
    """Refuses the settings that only choose actions, since a replay takes the logged ones."""
    if method.policy is not None:
        raise Error(
            "A replay takes the logged actions, so the method cannot follow a policy. To estimate "
            "that policy's value, give it as fit(log, policy=...)."
        )
    names = "epsilon", "temperature", "exploring_starts"
    given = [name for name in names if name in method.settings()]
    averages = isinstance(method, ExpectedSarsa) and method.target is None
    if given and (given[-1] == "exploring_starts" or not (averages or _is_users(method))):
        raise Error(
            f"A replay takes the logged actions, so {given[-1]} has no effect on {method.name}. "
            "Leave it out."
        )
    return bool(given)


def is_random(method: Method, log: Log) -> bool:
    """Whether the seed can matter to a replay, or to how its policy is judged."""
    return method.learns_q or log.has_placeholder or _is_users(method)


def _is_users(method: Method) -> bool:
    """A user's rule may use any setting, and random numbers."""
    return not type(method).__module__.startswith("tdlab.")


def _doublings(updates_in_a_pass: int) -> list[int]:
    stops = [max(_LEAST_UPDATES // updates_in_a_pass, 1)]
    while 2 * stops[-1] <= max(_MOST_UPDATES // updates_in_a_pass, _LEAST_ALLOWED_PASSES):
        stops.append(2 * stops[-1])
    return stops


def _converging(method: Method, counts: Counts) -> Method:
    """The method with a step size that falls, since with a constant one it never converges.

    α = D / (D + visits) forgets the first estimates quickly only if D exceeds the horizon.
    """
    alpha = method.alpha
    if not isinstance(alpha, float | Visits | None):
        raise Error(f"The step size {alpha} needs a length to span. Give the number of passes.")
    averages = method.suitable_defaults().alpha == Visits(1)
    if isinstance(alpha, Visits) or (alpha is None and (averages or "alpha" not in method.gaps())):
        return method
    log, start = counts.log, alpha or 1.0
    horizon = len(log) / (len(log) - counts.gamma * np.count_nonzero(~log.terminated) or 1.0)
    horizon = min(max(horizon, log.longest_episode), 1 / (1 - counts.gamma or 1e-12))
    return replace(method, alpha=Visits(1, math.ceil(min(2 * horizon / start, 1e12)), start))


def _estimates(learned: Learned, setup: Setup) -> Floats:
    estimates: Any = learned.pair_q if setup.method.learns_q else learned.values
    return np.asarray(estimates)


def _experience(counts: Counts, seed: int) -> Experience:
    """Entering an unknown state ends the episode, at the pessimistic value, as in the model."""
    log, random = counts.log, np.random.default_rng(seed)
    shuffled, pair = random.permutation(len(log)), np.empty(len(log), np.int64)
    pair[log.grouped.row] = owners_of(log.grouped.first)
    next_state = _imputed(log, pair, random) if log.has_placeholder else log.next_state
    unknown = log.unknown[next_state] & ~log.terminated
    terminated = log.terminated | unknown
    next_state = np.where(next_state < len(log.states), next_state, log.state)  # no placeholder
    # After a cut, a rule still needs an action to bootstrap from: that of any row of the state.
    after = np.arange(1, len(log) + 1)
    example = np.zeros(log.end, np.int64)
    example[log.state[shuffled]] = shuffled
    after[log.over] = example[next_state[log.over]]
    action = pair - log.pairs.first[log.state]
    chance = np.zeros(len(log)) if log.probability is None else log.probability
    return Experience(
        state=log.state.astype(np.int64),
        action=action,
        probability=chance,
        reward=log.reward + unknown * (counts.gamma * counts.returns.pessimistic),
        next_state=next_state.astype(np.int64),
        next_action=np.where(terminated, 0, action[after]),
        next_probability=chance[after],
        terminated=terminated,
        truncated=log.over & ~terminated,
    )


def _imputed(log: Log, pair: Offsets, random: np.random.Generator) -> Indices:
    """The next states, where a censored row takes that of a random continuing row of its pair."""
    placeholder, grouped = len(log.states), log.grouped
    shown = grouped.target < placeholder
    first = offsets_of(shown)[grouped.first]
    rows = np.flatnonzero((log.target == placeholder) & (np.diff(first)[pair] > 0))
    donors = random.integers(first[pair[rows]], first[pair[rows] + 1])
    next_state = log.next_state.copy()
    next_state[rows] = grouped.target[shown][donors]
    return next_state
