"""`solve`: the optimal values of a model, with a proven bound."""

from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.base.progress_bar import with_progress_bar
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.planning.average.answers import optimal_average
from tdlab.planning.backups import greedy
from tdlab.planning.equations import Equations
from tdlab.planning.history import History
from tdlab.planning.horizon import TimedPolicy, induct
from tdlab.planning.named import METHODS, NamedMethod
from tdlab.planning.optimum import optimum
from tdlab.planning.options import Objective, model_for
from tdlab.planning.reduction import Reduction
from tdlab.planning.solution import Found, Solution
from tdlab.planning.ties import prefer_ending
from tdlab.planning.tolerance import DEFAULT_TOLERANCE
from tdlab.planning.work import WorkMeter
from tdlab.problems.loading import ProblemLike
from tdlab.problems.policies import PolicyLike, as_policy


@with_progress_bar("Solving")
def solve(
    problem: ProblemLike,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    average: bool | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    method: str | None = None,
    sweeps: int | None = None,
    policy: PolicyLike | None = None,
    in_place: bool = False,
    max_iterations: int | None = None,
    history: bool = False,
    max_work: int | None = None,
    **options: Any,
) -> Solution:
    """Find the optimal values and a policy that earns them, with a proven bound on the error.

    The method is chosen automatically. To run one of the book's, give `method` or its options.

    Parameters
    ----------
    problem : str, path, DataFrame, gymnasium.Env or Model
        Anything that `load` turns into a `Model`.
    gamma : float, optional
        The discount, from 0 to 1. By default the problem's own, or else 0.99.
    horizon : int, optional
        Count only this many steps. The values are then those at the first step.
    average : bool, optional
        Use the long-run average per step, in which an ending restarts the episode. By default this
        is so if the model has ``average=True`` and neither `gamma` nor `horizon` is given.
    tolerance : float, default 1e-6
        The largest error to allow. It is scaled down if all values are below 1.
    method : {"policy-iteration", "value-iteration"}, optional
        By default policy iteration if `sweeps` or `policy` is given, and value iteration if
        `in_place`, `max_iterations` or `history` is.
    sweeps : int, optional
        For policy iteration: evaluate each policy by this many sweeps, and not exactly.
    policy : Policy, table, array, dict or function, optional
        For policy iteration: the first policy.
    in_place : bool, default False
        Let a sweep use each new value at once.
    max_iterations : int, optional
        Stop there, even if the values have not converged.
    history : bool, default False
        Keep each iteration's values, policy, residual and time.
    max_work : int, optional
        Raise `WorkLimitError` rather than visit more outcomes than this. By default no limit.
    **options
        Passed to `load`, such as ``start=`` or a built-in's own options.

    Returns
    -------
    Solution

    Raises
    ------
    UnboundedError, UndefinedError
        At γ = 1, if some policy's return is infinitely good or has no limit.

    Examples
    --------
    >>> best = tdlab.solve("cliff")
    >>> best.start_value, best.policy((3, 0))
    (-13.0, 'up')
    >>> round(tdlab.solve("access-control").start_value, 6)  # the average reward per step
    2.747642
    """
    model = model_for(problem, options, solve)
    objective, meter = Objective.of(model, gamma, horizon, average), WorkMeter(max_work)
    tolerance = checks.number("tolerance", tolerance, 0, above=True)
    named = _named_method(model, method, sweeps, policy, in_place, max_iterations, history)
    if objective.average:
        found = optimal_average(model, tolerance, meter, named)
        return found.result(Solution, model, objective, tolerance)
    if objective.horizon and named:
        raise Error("A horizon is solved by backward induction: leave out method and its options.")
    whole = Equations.of(model, objective.gamma, meter)
    reduction = Reduction.of(model, whole, endless=objective.gamma == 1 and not objective.horizon)
    if objective.horizon is None:
        found = _for_ever(model, reduction, tolerance, named)
    else:
        found = _within(model, reduction, objective.horizon)
    return found.result(Solution, model, objective, tolerance, _cycling=reduction.cycling)


def _named_method(
    model: Model, name: Any, sweeps: Any, first: Any, in_place: bool, limit: Any, history: bool
) -> NamedMethod | None:
    in_place, history = checks.flag("in_place", in_place), checks.flag("history", history)
    if name is None:
        if sweeps is None and first is None and limit is None and not (in_place or history):
            return None
        name = "value-iteration" if sweeps is None and first is None else "policy-iteration"
    if checks.one_of("method", name, METHODS) == "value-iteration":
        for option, given in ("first policy", first), ("evaluation sweeps", sweeps):
            if given is not None:
                raise Error(f"Value iteration has no {option}. Use method='policy-iteration'.")
    elif in_place and sweeps is None:
        raise Error(
            "in_place has no effect on policy iteration, which evaluates each policy exactly. "
            "Give sweeps too, or use method='value-iteration'."
        )
    return NamedMethod(
        name,
        None if sweeps is None else checks.whole_number("sweeps", sweeps),
        in_place,
        None if first is None else as_policy(first, model.pairs, model.looks_like),
        None if limit is None else checks.whole_number("max_iterations", limit),
        History(model) if history else None,
    )


def _for_ever(
    model: Model, reduction: Reduction, tolerance: float, named: NamedMethod | None
) -> Found:
    if named is None:
        answer = optimum(reduction.reduced, tolerance)
    else:
        answer = named.run(model, reduction, tolerance)
    values, chosen = reduction.values(answer.values), reduction.chosen(answer.choice)
    chosen, bound, endless = prefer_ending(
        reduction.whole, model.pairs, values, chosen, answer.bound, tolerance
    )
    policy = Policy(model.pairs, chosen.astype(float))
    found = Found(values, values, policy, bound, answer.iterations, endless)
    return found if named is None else named.annotated(found)


def _within(model: Model, reduction: Reduction, horizon: int) -> Found:
    later = np.zeros(reduction.whole.end + 1)
    bound, swept = induct(reduction.reduced, later, horizon - 1)
    values = later.copy()
    bound += induct(reduction.reduced, values, 1)[0]
    weights = reduction.chosen(greedy(reduction.reduced, later)).astype(float)
    policy = TimedPolicy(model.pairs, weights, horizon, swept + 1, *reduction.whole.rows[1:])
    return Found(values, later, policy, bound, swept + 1)
