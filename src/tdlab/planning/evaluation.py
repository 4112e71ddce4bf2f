"""`evaluate`: the values of a given policy, with a proven bound."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Floats
from tdlab.base.errors import Error
from tdlab.base.progress_bar import with_progress_bar
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.planning.average.answers import policy_average
from tdlab.planning.chains import chain_values, lacking_actions
from tdlab.planning.cycles import UndefinedError
from tdlab.planning.equations import EPSILON, Equations
from tdlab.planning.graphs import can_reach, trapped
from tdlab.planning.history import History, bellman_residual
from tdlab.planning.horizon import TimedPolicy, induct
from tdlab.planning.iteration import value_iteration
from tdlab.planning.named import MOST_ITERATIONS
from tdlab.planning.options import Objective, model_for
from tdlab.planning.solution import Evaluation, Found, start_value
from tdlab.planning.tolerance import DEFAULT_TOLERANCE, largest, wanted_bound
from tdlab.planning.work import WorkMeter
from tdlab.problems.loading import ProblemLike
from tdlab.problems.policies import PolicyLike, as_policy


@with_progress_bar("Evaluating")
def evaluate(
    problem: ProblemLike,
    policy: PolicyLike | None = None,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    sweeps: int | None = None,
    in_place: bool = False,
    history: bool = False,
    max_work: int | None = None,
    **options: Any,
) -> Evaluation:
    """Find the values of a given policy, with a proven bound on the error.

    Parameters
    ----------
    problem : str, path, DataFrame, gymnasium.Env or Model
        Anything that `load` turns into a `Model`.
    policy : Policy, table, array, dict or function, optional
        By default uniform. It may leave out states that it never reaches; their values are NaN.
    gamma : float, optional
        The discount, from 0 to 1. By default the problem's own, or else 0.99.
    horizon : int, optional
        Count only this many steps. The values are then those at the first step.
    average : bool, optional
        Use the long-run average per step, in which an ending restarts the episode. By default this
        is so if the model has ``average=True`` and neither `gamma` nor `horizon` is given.
    tolerance : float, default 1e-6
        The largest error to allow. It is scaled down if all values are below 1.
    sweeps : int, optional
        Give the values after this many sweeps of iterative policy evaluation from 0 (section 4.1).
    in_place : bool, default False
        With `sweeps` or `history`: let a sweep use each new value at once.
    history : bool, default False
        Keep the values, residual and time of each sweep of iterative policy evaluation.
    max_work : int, optional
        Raise `WorkLimitError` rather than visit more outcomes than this. By default no limit.
    **options
        Passed to `load`, such as ``start=`` or a built-in's own options.

    Returns
    -------
    Evaluation

    Raises
    ------
    UndefinedError
        At γ = 1, if the return from the start has no limit.

    Examples
    --------
    >>> tdlab.evaluate("gridworld").values[:4].round(6)  # Figure 4.1
    array([  0., -14., -20., -22.])
    >>> bold = tdlab.evaluate("gambler", lambda capital: min(capital, 100 - capital), start=50)
    >>> round(bold.start_value, 6)
    0.4
    """
    model = model_for(problem, options, evaluate)
    followed: Policy
    if isinstance(policy, TimedPolicy):
        if average:
            raise Error(
                "This policy changes with the time, so it has no long-run average. Evaluate one "
                "step's policy, such as policy.at(0), or leave out average."
            )
        followed, horizon = policy, policy.horizon if horizon is None else horizon
    else:
        followed = _on(model, "uniform" if policy is None else policy)
    objective, meter = Objective.of(model, gamma, horizon, average), WorkMeter(max_work)
    tolerance = checks.number("tolerance", tolerance, 0, above=True)
    sweeps = None if sweeps is None else checks.whole_number("sweeps", sweeps)
    iterative = checks.flag("history", history) or sweeps is not None
    if checks.flag("in_place", in_place) and not iterative:
        raise Error(
            "in_place has no effect on exact values. Give sweeps or history=True too, for "
            "iterative policy evaluation."
        )
    if objective.horizon and iterative:
        raise Error("A horizon is evaluated by backward induction: leave out sweeps and history.")
    if objective.average:
        if iterative:
            raise Error("Sweeps need a discount: give gamma, or leave out sweeps and history.")
        found = policy_average(model, followed, tolerance, meter)
        return found.result(Evaluation, model, objective, tolerance)
    whole = Equations.of(model, objective.gamma, meter)
    if objective.horizon is None:
        found = _for_ever(model, whole, followed, tolerance)
    else:
        found = _within(model, whole, followed, objective.horizon)
    if iterative:
        iterates = History(model) if history else None
        found = _swept(whole.mixing(followed.weights), found, sweeps, in_place, tolerance, iterates)
    return found.result(Evaluation, model, objective, tolerance)


def _on(model: Model, policy: Any) -> Policy:
    return as_policy(policy, model.pairs, model.looks_like)


def _for_ever(model: Model, whole: Equations, policy: Policy, tolerance: float) -> Found:
    chain = whole.mixing(policy.weights)
    unknown = lacking_actions(model, chain, policy.weights, None)
    answer = chain_values(chain, tolerance)
    values = answer.values
    values[:-1][unknown] = np.nan
    endless = can_reach(chain, trapped(chain)) if chain.rows.gamma == 1 else None
    if math.isnan(start_value(model, values)):
        raise UndefinedError.at(model, _undefined_cycle(model, chain, values))
    return Found(values, values, policy, answer.bound, answer.iterations, endless)


def _undefined_cycle(model: Model, chain: Equations, values: Floats) -> int:
    """A state on the cycle to blame: follow values that are not finite until one repeats."""
    doubt = 2 * np.isnan(values) + np.isinf(values)
    state, seen = int(np.argmax(doubt[:-1] * (model.start > 0))), set()
    while state not in seen:
        seen.add(state)
        following = chain.targets_of(state)
        state = int(following[np.argmax(doubt[following] + (following != state) / 2)])
    return state


def _swept(
    chain: Equations,
    exact: Found,
    sweeps: int | None,
    in_place: bool,
    tolerance: float,
    history: History | None,
) -> Found:
    """Iterative policy evaluation (section 4.1), judged against the exact values."""
    finite, wanted = np.isfinite(exact.values), wanted_bound(tolerance, largest(exact.values))
    start = partial(value_iteration, chain, in_place)
    for count, (values, _) in enumerate(start() if history is None else history.timed(start), 1):
        residual = math.nan if history is None else bellman_residual(chain, values)
        values[np.isnan(exact.values)] = np.nan
        if history is not None:
            history.add(values, exact.policy, residual)
        if count == (sweeps or MOST_ITERATIONS):
            break
        if sweeps is None and np.abs(values - exact.values)[finite].max() <= wanted:
            break
    if sweeps is None:
        return replace(exact, iterations=count, history=history)
    error = float(np.nanmax(np.abs(values - exact.values)))
    bound = error + exact.bound + EPSILON * largest(values)
    return Found(values, values, exact.policy, bound, count, stopped_at=sweeps, history=history)


def _within(model: Model, whole: Equations, policy: Policy, horizon: int) -> Found:
    stages: Any = [(policy, horizon)]
    if isinstance(policy, TimedPolicy):
        if horizon > policy.horizon:
            raise Error(f"The policy covers {policy.horizon:,} steps, not {horizon:,}.")
        stages = policy.stages(horizon)
    values, bound, iterations, to_go = np.zeros(whole.end + 1), 0.0, 0, 0
    unknown = np.zeros(whole.end, bool)
    for stage, length in stages:
        weights = _on(model, stage).weights
        chain, to_go = whole.mixing(weights), to_go + length
        unknown |= lacking_actions(model, chain, weights, horizon)
        error, swept = induct(chain, values, length - (to_go == horizon))
        bound, iterations = bound + error, iterations + swept
    later = values.copy()
    bound += induct(chain, values, 1)[0]
    values[:-1][unknown] = later[:-1][unknown] = np.nan
    return Found(values, later, policy, bound, iterations + 1)
