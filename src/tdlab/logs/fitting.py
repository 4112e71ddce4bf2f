"""`fit`: learn from a log of experience."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.logs import improvement
from tdlab.logs.choices import Judge
from tdlab.logs.counts import Counts
from tdlab.logs.estimation import Start
from tdlab.logs.given import weights_on
from tdlab.logs.log import Log
from tdlab.logs.log_files import read_log
from tdlab.logs.replaying import replayed
from tdlab.logs.reporting import report
from tdlab.logs.result import Fit
from tdlab.mdp.model import DEFAULT_GAMMA
from tdlab.mdp.policy import Policy
from tdlab.mdp.starts import ROUNDING, start_distribution
from tdlab.methods.method import Method
from tdlab.training.task import as_method

MIN_COUNT = 10


def fit(
    log: Any,
    method: Any = None,
    *,
    gamma: float | None = None,
    policy: Any = None,
    greedy: bool = False,
    min_count: int = MIN_COUNT,
    passes: int | None = None,
    start: Any = None,
    seed: int | None = None,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> Fit:
    """A policy that a log (a path or a DataFrame) supports, and its value on held-out rows.

    method:    replay the log through this learner, for so many `passes` or else to convergence.
    policy:    estimate the value of this one, or of the logged "behaviour", and choose nothing.
    greedy:    take the counted model's best actions, however few rows they rest on.
    min_count: the rows that an action needs in a state before the policy may change to it.
    start:     a state, some states or {state: probability}. By default, where the episodes began.
    seed:      decides which rows are held out.
    options:   `endings`, `terminal`, `sheet`, `decimal`, and the column of any role, as `state=`.
    """
    gamma, seed = checks.discount(gamma, DEFAULT_GAMMA), checks.seed(seed or 0)
    min_count = checks.whole_number("min_count", min_count, 2)
    passes = None if passes is None else checks.whole_number("passes", passes, 1, 10**9)
    for name in options.keys() & {"alpha", "n", "target"}:
        raise Error(f"{name} is a setting of the method: fit(log, tdlab.Sarsa({name}=...)).")
    if checks.flag("greedy", greedy) and (method is not None or policy is not None):
        raise Error("greedy chooses from the counted model. Leave out the method and the policy.")
    if passes is not None and method is None:
        raise Error("passes counts replays of the log, so it needs a method, such as q-learning.")
    read = read_log(log, **options)
    with ThreadPoolExecutor(1) as helper:
        judge = Judge(read, gamma, _start(read, start), seed, helper)
        unended = gamma == 1 and not read.terminated.any()
        if unended and judge.behaviour.result().blind > 1 - ROUNDING:
            raise Error(f"No episode of {read.name} ends, so it has no total. Use a gamma below 1.")
        if method is not None:
            learner = _aimed(as_method(method, read.pairs), policy, judge.counts)
            return _replay(judge, learner, passes, min_count, progress or (lambda _: None))
        if policy is not None:
            return report(judge, judge.fixed(_weights(judge.counts, policy)), "given", min_count)
        if greedy:
            weights = improvement.greedy(judge.counts).weights
            return report(
                judge, judge.fitted_on_all(weights, improvement.greedy), "greedy", min_count
            )
        return report(judge, judge.safe(min_count), "safe", min_count)


def _start(log: Log, given: Any) -> Start:
    """If every episode began in the same state, that is taken to be the start."""
    if given is None:
        shares = np.bincount(log.starts, minlength=len(log.states)) / len(log.starts)
        return Start(shares, math.inf if shares.max() == 1 else len(log.starts))
    shares = start_distribution(log.states, given)
    for state in np.flatnonzero((shares > 0) & (log.pairs.counts == 0))[:1]:
        raise Error(
            f"State {log.states[state]!r} cannot be the start: no row of the log leaves it."
        )
    return Start(shares, math.inf)


def _weights(counts: Counts, policy: Any) -> Any:
    if isinstance(policy, str) and policy in ("behaviour", "behavior"):
        return counts.frequencies
    return weights_on(counts.log.pairs, policy)


def _aimed(method: Method, policy: Any, counts: Counts) -> Method:
    """The method with the policy to be judged as its target, on the log's pairs."""
    pairs, own = counts.log.pairs, getattr(method, "target", None)
    if policy is not None and own is not None:
        raise Error("Give the policy to judge once: as policy, or as the method's target.")
    policy = own if policy is None else policy
    if policy is None or (isinstance(policy, str) and policy == "greedy"):
        return method
    if "target" not in method.setting_names():
        raise Error(f"{method.name} cannot judge a given policy. Use tree-backup, or no method.")
    weights = _weights(counts, policy)
    for state in np.flatnonzero((pairs.total(weights) < 1 - ROUNDING) & (pairs.counts > 0))[:1]:
        raise Error(
            f"In state {pairs.states[state]!r} the policy has no action, or one that was never "
            "logged there, so a replay cannot judge it. Leave out the method, to get bounds."
        )
    return replace(method, target=Policy(pairs, weights))  # type: ignore[call-arg]


def _replay(judge: Judge, method: Method, passes: int | None, min_count: int, progress: Any) -> Fit:
    replay = replayed(judge.counts, method, passes, judge.seed, lambda done: progress(done / 2))

    def refit(half: Counts) -> Any:
        again = replayed(half, method, passes, judge.seed, lambda done: progress((1 + done) / 2))
        return again.learned.policy

    weights = replay.learned.policy.weights
    choice = judge.fixed(weights) if replay.predicts else judge.fitted_on_all(weights, refit)
    return report(judge, choice, method.name, min_count, replay)
