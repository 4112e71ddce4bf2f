"""`fit`: learn from a log of experience."""

import math
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tdlab.base import checks
from tdlab.base.arrays import Flags, Floats
from tdlab.base.errors import Error
from tdlab.base.progress_bar import with_progress_bar
from tdlab.logs.estimation import improvement
from tdlab.logs.estimation.choices import Estimator
from tdlab.logs.estimation.counts import Counts
from tdlab.logs.estimation.given import weights_on
from tdlab.logs.estimation.intervals import Start
from tdlab.logs.log import Log
from tdlab.logs.reading.table import read_log
from tdlab.logs.replay import is_random, replayed
from tdlab.logs.report import report
from tdlab.logs.result import Fit
from tdlab.mdp.bins import BinsLike, as_bins
from tdlab.mdp.policy import Policy
from tdlab.mdp.settings import DEFAULT_GAMMA
from tdlab.mdp.starts import ROUNDING, start_distribution
from tdlab.methods.method import Method
from tdlab.problems.policies import PolicyLike
from tdlab.training.task import as_method

_MIN_COUNT = 10

States = Hashable | Iterable[Hashable]


@with_progress_bar("Fitting")
def fit(
    log: str | os.PathLike[str] | pd.DataFrame,
    method: Method | type[Method] | str | None = None,
    *,
    gamma: float | None = None,
    policy: PolicyLike | None = None,
    greedy: bool = False,
    min_count: int | None = None,
    passes: int | None = None,
    start: States | Mapping[Hashable, float] | None = None,
    terminal: States | None = None,
    endings: bool | None = None,
    done_at_limit: bool | None = None,
    state_bins: BinsLike | None = None,
    seed: int | None = None,
    progress: Callable[[float], object] | None = None,
    **columns: str | list[str] | tuple[str, ...] | bool | None,
) -> Fit:
    """Learn a policy from a log of experience, and estimate its value.

    By default, some of the rows choose changes to the logged behaviour, and the other rows test
    them. The policy gives an action only in the states that it changes. Elsewhere it gives None,
    which means "go on as before". An option that could have no effect is refused.

    Parameters
    ----------
    log : path or DataFrame
        A row for each step: the state, the action, the reward or cost, and the next state, an
        episode id or an ending flag.
    method : Method or str, optional
        Replay the log through this learner, in place of solving the counted model.
    gamma : float, default 0.99
        The discount.
    policy : policy or "behaviour", optional
        Choose nothing, and estimate the value of this policy. It takes any form that `evaluate`
        takes. Where it gives no action, it goes on as before.
    greedy : bool, default False
        Take the counted model's best actions, however few rows they rest on.
    min_count : int, default 10
        The rows that an action needs in a state before the default policy may change to it.
    passes : int, optional
        How many times `method` replays the log. By default, until it converges.
    start : state, states or {state: probability}, optional
        Where the estimates start from. By default, where the logged episodes began.
    terminal : state or states, optional
        Entering one of these ends an episode.
    endings : bool, optional
        Whether the states that no row leaves end episodes. `fit` asks when it needs to know.
    done_at_limit : bool, optional
        Whether the ending flag is also set where a time limit cut an episode. `fit` asks when the
        log looks that way.
    state_bins : Bins, int, list or dict, optional
        Cut columns of the state that hold measured numbers into `Bins`, as in ``{"wear": 8}``.
        The next state gets the same bins, and the policy takes raw measurements.
    seed : int, default 0
        Decides which rows are held out.
    progress : callable, optional
        Called with the fraction of the work that is done.
    **columns : str or list of str
        The column of any role whose header is unusual: `state`, `action`, `reward`, `cost`,
        `next_state`, `terminated`, `truncated`, `episode`, `step` or `behaviour_probability`.
        Also the `sheet` of a workbook, and the `decimal` mark.

    Returns
    -------
    Fit

    Examples
    --------
    >>> fitted = tdlab.fit("examples/maintenance_log.csv", gamma=0.95)
    >>> fitted.policy("worn")
    'service'
    >>> fitted.improves
    True
    """
    for name in columns.keys() & {"alpha", "n", "target"}:
        raise Error(f"{name} is a setting of the method: fit(log, tdlab.Sarsa({name}=...)).")
    _refuse_idle_options(method, policy, checks.flag("greedy", greedy), min_count, passes, seed)
    gamma = checks.discount(gamma, DEFAULT_GAMMA)
    min_count = _MIN_COUNT if min_count is None else checks.whole_number("min_count", min_count, 2)
    passes = None if passes is None else checks.whole_number("passes", passes, 1, 10**9)
    progress = progress or (lambda _: None)

    bins = None if state_bins is None else as_bins(state_bins)
    read = read_log(log, terminal, endings, done_at_limit, bins, **columns)
    counts = Counts.of(read, gamma)
    estimator = Estimator(counts, _start(read, start), checks.seed(seed or 0))
    if gamma == 1 and not read.terminated.any() and estimator.behaviour.unsupported > 1 - ROUNDING:
        raise Error(f"No episode of {read.name} ends, so it has no total. Use a gamma below 1.")
    if method is not None:
        learner = _with_target(as_method(method, read.own_pairs), policy, counts)
        if seed is not None and not is_random(learner, read):
            raise Error(f"{learner.name} replays this log in one way only. Leave out the seed.")
        fitted = _replay(estimator, learner, passes, progress)
    elif policy is not None:
        fitted = report(estimator, estimator.given(*_weights(counts, policy)), "given", min_count)
    elif greedy:
        choice = estimator.fitted_on_all(improvement.greedy(counts).weights, improvement.greedy)
        fitted = report(estimator, choice, "greedy", min_count)
    else:
        fitted = report(estimator, estimator.safe(min_count), "safe", min_count)
    progress(1.0)
    return fitted


def _refuse_idle_options(
    method: Any, policy: Any, greedy: bool, min_count: Any, passes: Any, seed: Any
) -> None:
    replays, is_given = method is not None, policy is not None
    if greedy and (replays or is_given):
        raise Error("greedy chooses from the counted model. Leave out the method and the policy.")
    if passes is not None and not replays:
        raise Error("passes counts replays of the log, so it needs a method, such as q-learning.")
    if min_count is not None and (greedy or replays or is_given):
        raise Error(
            "min_count (--min-count) limits only the default policy. Leave it out, or leave out "
            "greedy, the method and the policy."
        )
    if seed is not None and is_given and not replays:
        raise Error("Every row judges a given policy, so a seed has no effect. Leave it out.")


def _start(log: Log, given: Any) -> Start:
    """If every episode began in the same state, that is taken to be the start."""
    if given is None:
        shares = np.bincount(log.starts, minlength=log.end) / len(log.starts)
        return Start(shares, math.inf if shares.max() == 1 else len(log.starts))
    shares = np.pad(start_distribution(log.states, given), (0, int(log.has_placeholder)))
    for state in np.flatnonzero((shares > 0) & (log.pairs.counts == 0))[:1]:
        raise Error(
            f"State {log.states[state]!r} cannot be the start: no row of the log leaves it."
        )
    return Start(shares, math.inf)


def _weights(counts: Counts, policy: Any) -> tuple[Floats, Flags]:
    """A given policy's probability for each logged pair, and the states in which it acts."""
    pairs = counts.log.own_pairs
    if isinstance(policy, str) and policy in ("behaviour", "behavior"):
        return counts.frequencies, pairs.counts > 0
    return weights_on(pairs, policy)


def _with_target(method: Method, policy: Any, counts: Counts) -> Method:
    """The method with the policy to be judged as its target, on the log's pairs."""
    pairs, own = counts.log.own_pairs, getattr(method, "target", None)
    if policy is not None and own is not None:
        raise Error("Give the policy to judge once: as policy, or as the method's target.")
    if (policy := own if policy is None else policy) is None:
        return method
    if "target" not in method.setting_names():
        raise Error(f"{method.name} cannot judge a given policy. Use tree-backup, or no method.")
    if isinstance(policy, str) and policy == "greedy":
        return replace(method, target="greedy")  # type: ignore[call-arg]
    weights, _ = _weights(counts, policy)
    for state in np.flatnonzero((pairs.total(weights) < 1 - ROUNDING) & (pairs.counts > 0))[:1]:
        raise Error(
            f"In state {pairs.states[state]!r} the policy has no action, or one that was never "
            "logged there, so a replay cannot judge it. Leave out the method."
        )
    return replace(method, target=Policy(pairs, weights))  # type: ignore[call-arg]


def _replay(
    estimator: Estimator, method: Method, passes: int | None, progress: Callable[[float], object]
) -> Fit:
    seed = estimator.seed
    replay = replayed(estimator.counts, method, passes, seed, lambda done: progress(done / 2))

    def refit(half: Counts) -> Any:
        again = replayed(half, method, passes, seed, lambda done: progress((1 + done) / 2))
        return again.learned.policy

    weights = replay.learned.policy.weights
    if replay.predicts:
        return report(estimator, estimator.given(weights), method.name, _MIN_COUNT, replay)
    choice = estimator.fitted_on_all(weights, refit)
    return report(estimator, choice, method.name, _MIN_COUNT, replay)
