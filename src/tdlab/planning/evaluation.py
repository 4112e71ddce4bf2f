"""`evaluate`: the values of a given policy, with a proven bound."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.core import checks
from tdlab.core.arrays import Flags, Floats
from tdlab.core.errors import Error
from tdlab.core.model import Model
from tdlab.core.policy import Policy
from tdlab.planning import notes
from tdlab.planning.chains import chain_values, unanswered
from tdlab.planning.cycles import UndefinedError
from tdlab.planning.equations import EPSILON, Equations
from tdlab.planning.graphs import can_reach, trapped
from tdlab.planning.horizon import LONGEST_HORIZON, TimedPolicy, induct
from tdlab.planning.iteration import value_iteration
from tdlab.planning.named import MOST_ITERATIONS
from tdlab.planning.solution import Evaluation, History, in_user_units, start_value
from tdlab.planning.tolerance import DEFAULT_TOLERANCE, largest, wanted_bound
from tdlab.planning.work import WorkMeter
from tdlab.problems.loading import load_model
from tdlab.problems.policies import as_policy


@dataclass
class _Found:
    values: Floats
    later: Floats
    bound: float
    iterations: int
    endless: Flags | None = None


def evaluate(
    problem: Any,
    policy: Any = None,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    sweeps: int | None = None,
    in_place: bool = False,
    history: bool = False,
    max_work: int | None = None,
    **options: Any,
) -> Evaluation:
    """The values of a policy: a result's, a table, an array, a dict or a function; else uniform.

    With `sweeps`, they are those after that many sweeps of iterative policy evaluation from 0,
    which may be `in_place`. `history` keeps the values after each sweep.
    Past `max_work` visits to outcomes, it raises `WorkLimitError`.
    """
    model = load_model(problem, **options)
    whole = Equations.of(model, checks.discount(gamma, model.gamma), WorkMeter(max_work))
    tolerance = checks.number("tolerance", tolerance, 0, above=True)
    sweeps = None if sweeps is None else checks.whole_number("sweeps", sweeps)
    if isinstance(policy, TimedPolicy):
        horizon = policy.horizon if horizon is None else horizon
    else:
        policy = _on(model, policy)
    iterates = History(model)
    if horizon is None:
        found = _for_ever(model, whole, policy, tolerance)
        if sweeps or history:
            chain, record = whole.mixing(policy.weights), iterates if history else None
            found = _swept(chain, found, sweeps, in_place, tolerance, record, policy)
    elif sweeps or history:
        raise Error("A horizon is evaluated by backward induction: leave out sweeps and history.")
    else:
        horizon = checks.whole_number("horizon", horizon, 1, LONGEST_HORIZON)
        found = _within(model, whole, policy, horizon)
    converged, on_accuracy = notes.accuracy(model, found.values, found.bound, tolerance, sweeps)
    return Evaluation(
        model=model,
        gamma=whole.rows.gamma,
        horizon=horizon,
        values=in_user_units(model, found.values),
        policy=policy,
        error_bound=found.bound,
        converged=converged,
        iterations=found.iterations,
        notes=(*on_accuracy, *notes.about_states(model, found.values, found.endless)),
        history=tuple(iterates),
        _later=found.later,
    )


def _on(model: Model, policy: Any) -> Policy:
    if policy is None:
        return Policy.uniform(model.pairs)
    return as_policy(policy, model.pairs, model.looks_like)


def _for_ever(model: Model, whole: Equations, policy: Policy, tolerance: float) -> _Found:
    chain = whole.mixing(policy.weights)
    unknown = unanswered(model, chain, policy.weights, None)
    answer = chain_values(chain, tolerance)
    values = answer.values
    values[:-1][unknown] = np.nan
    endless = can_reach(chain, trapped(chain)) if chain.rows.gamma == 1 else None
    if math.isnan(start_value(model, values)):
        raise UndefinedError.at(model, _undefined_cycle(model, chain, values))
    return _Found(values, values, answer.bound, answer.iterations, endless)


def _undefined_cycle(model: Model, chain: Equations, values: Floats) -> int:
    """A state on the cycle to blame: follow values that are not finite until one repeats."""
    doubt = 2 * np.isnan(values) + np.isinf(values)
    state, seen = int(np.argmax(doubt[:-1] * (model.start > 0))), set()
    while state not in seen:
        seen.add(state)
        following = chain.rows.target[slice(*chain.rows.first_outcome[state : state + 2])]
        state = int(following[np.argmax(doubt[following] + (following != state) / 2)])
    return state


def _swept(
    chain: Equations,
    exact: _Found,
    sweeps: int | None,
    in_place: bool,
    tolerance: float,
    history: History | None,
    policy: Policy,
) -> _Found:
    """Iterative policy evaluation (section 4.1), judged against the exact values."""
    finite, wanted = np.isfinite(exact.values), wanted_bound(tolerance, exact.values)
    for count, (values, _) in enumerate(value_iteration(chain, in_place), 1):
        values[np.isnan(exact.values)] = np.nan
        if history is not None:
            history.add(values, policy)
        if count == (sweeps or MOST_ITERATIONS):
            break
        if sweeps is None and np.abs(values - exact.values)[finite].max() <= wanted:
            break
    if sweeps is None:
        return _Found(exact.values, exact.values, exact.bound, count, exact.endless)
    error = float(np.nanmax(np.abs(values - exact.values)))
    return _Found(values, values, error + exact.bound + EPSILON * largest(values), count)


def _within(model: Model, whole: Equations, policy: Policy, horizon: int) -> _Found:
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
        unknown |= unanswered(model, chain, weights, horizon)
        error, swept = induct(chain, values, length - (to_go == horizon))
        bound, iterations = bound + error, iterations + swept
    later = values.copy()
    bound += induct(chain, values, 1)[0]
    values[:-1][unknown] = later[:-1][unknown] = np.nan
    return _Found(values, later, bound, iterations + 1)
