"""`solve`: the optimal values of a model, with a proven bound."""

from typing import Any

import numpy as np

from tdlab.core import checks
from tdlab.core.errors import Error
from tdlab.core.model import Model
from tdlab.core.policy import Policy
from tdlab.planning import notes
from tdlab.planning.backups import sweep
from tdlab.planning.equations import Equations
from tdlab.planning.horizon import LONGEST_HORIZON, TimedPolicy, induct
from tdlab.planning.named import METHODS, NamedMethod
from tdlab.planning.optimum import optimum
from tdlab.planning.reduction import Reduction
from tdlab.planning.solution import History, Solution, in_user_units
from tdlab.planning.ties import prefer_ending
from tdlab.planning.tolerance import DEFAULT_TOLERANCE
from tdlab.planning.work import WorkMeter
from tdlab.problems.loading import load_model
from tdlab.problems.policies import as_policy


def solve(
    problem: Any,
    *,
    gamma: float | None = None,
    horizon: int | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    method: str | None = None,
    sweeps: int | None = None,
    policy: Any = None,
    in_place: bool = False,
    max_iterations: int | None = None,
    history: bool = False,
    max_work: int | None = None,
    **options: Any,
) -> Solution:
    """The optimal values and a policy that earns them, for anything that `load(**options)` takes.

    The method is chosen automatically, unless you name "policy-iteration" or "value-iteration" or
    use one of their options: `sweeps` of evaluation for each improvement, a first `policy`, sweeps
    `in_place`, `max_iterations`, and `history` to keep the iterates.
    Past `max_work` visits to outcomes, it raises `WorkLimitError`.
    """
    model = load_model(problem, **options)
    gamma = checks.discount(gamma, model.gamma)
    tolerance = checks.number("tolerance", tolerance, 0, above=True)
    named = _named_method(model, method, sweeps, policy, in_place, max_iterations, history)
    whole = Equations.of(model, gamma, WorkMeter(max_work))
    if horizon is None:
        return _solve_for_ever(model, whole, tolerance, named)
    if named is not None:
        raise Error("A horizon is solved by backward induction: leave out method and its options.")
    horizon = checks.whole_number("horizon", horizon, 1, LONGEST_HORIZON)
    return _solve_within(model, whole, tolerance, horizon)


def _named_method(
    model: Model, name: Any, sweeps: Any, first: Any, in_place: bool, limit: Any, history: bool
) -> NamedMethod | None:
    if name is None:
        if sweeps is None and first is None and limit is None and not (in_place or history):
            return None
        name = "value-iteration" if sweeps is None and first is None else "policy-iteration"
    if name == "value-iteration" and sweeps is None and first is not None:
        raise Error("Value iteration has no first policy. Use method='policy-iteration'.")
    return NamedMethod(
        checks.one_of("method", name, METHODS),
        None if sweeps is None else checks.whole_number("sweeps", sweeps),
        in_place,
        None if first is None else as_policy(first, model.pairs, model.looks_like),
        None if limit is None else checks.whole_number("max_iterations", limit),
        History(model) if history else None,
    )


def _solve_for_ever(
    model: Model, whole: Equations, tolerance: float, named: NamedMethod | None
) -> Solution:
    reduction = Reduction.of(model, whole, endless=whole.rows.gamma == 1)
    if named is None:
        answer, said, stopped_at = optimum(reduction.reduced, tolerance), [], None
    else:
        answer, said = named.run(model, reduction, tolerance), named.notes
        stopped_at = named.limit if answer.iterations == named.limit else None
    values, chosen = reduction.values(answer.values), reduction.chosen(answer.choice)
    chosen, bound, endless = prefer_ending(
        whole, model.pairs, values, chosen, answer.bound, tolerance
    )
    converged, on_accuracy = notes.accuracy(model, values, bound, tolerance, stopped_at)
    cycling = np.zeros(whole.end, bool)
    cycling[whole.owner[reduction.free] if reduction.free.any() else []] = True
    return Solution(
        model=model,
        gamma=whole.rows.gamma,
        horizon=None,
        values=in_user_units(model, values),
        policy=Policy(model.pairs, chosen.astype(float)),
        error_bound=bound,
        converged=converged,
        iterations=answer.iterations,
        notes=(*said, *on_accuracy, *notes.about_states(model, values, endless)),
        history=tuple(named.history or ()) if named else (),
        _later=values,
        _cycling=cycling,
    )


def _solve_within(model: Model, whole: Equations, tolerance: float, horizon: int) -> Solution:
    reduction = Reduction.of(model, whole, endless=False)
    later = np.zeros(whole.end + 1)
    bound, swept = induct(reduction.reduced, later, horizon - 1)
    values = later.copy()
    bound += induct(reduction.reduced, values, 1)[0]
    weights = reduction.chosen(sweep(reduction.reduced, later.copy())[0]).astype(float)
    converged, on_accuracy = notes.accuracy(model, values, bound, tolerance)
    return Solution(
        model=model,
        gamma=whole.rows.gamma,
        horizon=horizon,
        values=in_user_units(model, values),
        policy=TimedPolicy(model.pairs, weights, horizon, reduction, swept + 1),
        error_bound=bound,
        converged=converged,
        iterations=swept + 1,
        notes=tuple(on_accuracy),
        history=(),
        _later=later,
        _cycling=np.zeros(whole.end, bool),
    )
