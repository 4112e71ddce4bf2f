"""From a model to the results of `solve` and `evaluate`, for the long-run average."""

import numpy as np

from tdlab.base.arrays import Flags, Floats, Offsets
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.planning.average.evaluation import LongRun, long_run
from tdlab.planning.average.named import run_named
from tdlab.planning.average.optimum import best_average
from tdlab.planning.average.process import Process
from tdlab.planning.chains import lacking_actions
from tdlab.planning.equations import STOP, Equations
from tdlab.planning.named import NamedMethod
from tdlab.planning.solution import Found
from tdlab.planning.tolerance import check_finite, first_aim
from tdlab.planning.work import WorkMeter


def optimal_average(
    model: Model, tolerance: float, meter: WorkMeter, named: NamedMethod | None
) -> Found:
    """The optimal gain, and a policy that earns it."""
    equations, origin = Equations.of(model.continuing, 1.0, meter).with_every_state()
    process, accuracy = Process.of(model, equations), first_aim(equations, tolerance)

    def policy_of(choice: Offsets) -> Policy:
        pairs, weights = origin[choice[: equations.end]], np.zeros(len(model.pairs))
        weights[pairs[pairs != STOP]] = 1.0
        return Policy(model.pairs, weights)

    def record(values: Floats, choice: Offsets, residual: float) -> None:
        if named is not None and named.history is not None:
            named.history.add(values, policy_of(choice), residual)

    best = run_named(named, process, accuracy, record) if named else best_average(process, accuracy)
    found = _found(model, policy_of(best.choice), best.evaluation, best.bound, best.iterations)
    return named.annotated(found) if named else found


def policy_average(model: Model, policy: Policy, tolerance: float, meter: WorkMeter) -> Found:
    """A policy's gain and bias."""
    pairs, whole = model.pairs, Equations.of(model.continuing, 1.0, meter)
    no_choice = model.terminal & (pairs.total(policy.weights) == 0)  # any action stays, and pays 0
    chain = whole.mixing(np.where(no_choice[pairs.state], 1.0, policy.weights))
    unknown = lacking_actions(model, chain, policy.weights, None)
    found = long_run(Process.of(model, chain), first_aim(chain, tolerance))
    return _found(model, policy, found, found.gain_bound, 1, unknown)


def _found(
    model: Model,
    policy: Policy,
    found: LongRun,
    bound: float,
    iterations: int,
    unknown: Flags | None = None,
) -> Found:
    """The states' entries, and one more for the end, which has the values of a restart."""
    check_finite(found.gain)
    size = len(model.states) + 1
    gain, bias = np.append(found.gain, 0.0)[:size], found.bias[:size]
    if unknown is not None:
        gain[:-1][unknown] = bias[:-1][unknown] = np.nan
    return Found(bias, bias, policy, bound, iterations, gain=gain, bias_bound=found.bias_bound)
