"""`tdlab solve`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tdlab.base.errors import Error, counted
from tdlab.cli import options
from tdlab.cli.files import check_outputs, write_plot, write_tables
from tdlab.cli.options import ProblemOptions, option
from tdlab.cli.output import by_state, denoised, say, say_grid, say_json, say_notes, working
from tdlab.views.terminal import frame_table, number

if TYPE_CHECKING:
    import pandas as pd

    from tdlab.planning.solution import Evaluation
    from tdlab.training.testing import TestScore


def solve(
    source: ProblemOptions,
    gamma: options.Gamma = None,
    horizon: options.Horizon = None,
    average: options.Average = False,
    tolerance: options.Tolerance = 1e-6,
    method: Annotated[str | None, option("policy-iteration or value-iteration.", "NAME")] = None,
    sweeps: Annotated[int | None, option("Evaluation sweeps for each improvement.")] = None,
    max_iterations: Annotated[int | None, option("Stop the named method early.")] = None,
    samples: Annotated[
        int | None, option("With --state-bins: steps from each bin and action. Default: 100.")
    ] = None,
    seed: options.Seed = None,
    out: options.Out = None,
    out_q: options.OutQ = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Find the optimal policy, with a proven error bound.

    With --state-bins, it solves a model that it estimates from a simulator's steps, and then tests
    the policy on the simulator itself.
    """
    from tdlab.planning import solving
    from tdlab.planning.options import refuse_time_limit

    given, test = source.given(), None
    sampling: dict[str, Any] = {"samples": samples, "seed": seed}
    sampling = {name: value for name, value in sampling.items() if value is not None}
    if "state_bins" not in given:
        refuse_time_limit(given)
    check_outputs([source.problem], out, out_q, plot)
    with working("Solving"):
        problem = source.load()
        if estimates := getattr(problem, "state_bins", None) is not None:
            from tdlab.training.estimating import estimate_model

            if horizon is not None:
                raise Error("A policy for a horizon cannot be tested on bins. Leave out --horizon.")
        for name in () if estimates else sampling:
            raise Error(f"--{name} is for estimating a model, so it needs --state-bins.")
        solution = solving.solve(
            estimate_model(problem, **sampling) if estimates else problem,
            gamma=gamma,
            horizon=horizon,
            average=average or None,
            tolerance=tolerance,
            method=method,
            sweeps=sweeps,
            max_iterations=max_iterations,
        )
        write_tables(solution, out, out_q)
        if estimates:
            from tdlab.training.simulating import simulate

            objective: dict[str, Any] = {"gamma": gamma, "average": average or None}
            test = simulate(problem, solution.policy, seed=seed or 0, **objective)
    report(solution, "optimal", plot, as_json, test)


def report(
    result: "Evaluation",
    whose: str,
    plot: Path | None,
    as_json: bool,
    test: "TestScore | None" = None,
) -> None:
    """`test` is the policy's score on the real problem, if the model was estimated."""
    write_plot(result, plot)
    model, worth = result.model, "cost" if result.model.costs else "value"
    if as_json:
        say_json(_facts(result) | ({} if test is None else {"test": asdict(test)}))
        return
    say(f"{model.name}: {counted(len(model.states), 'state')}, {result.objective}", "")
    say(frame_table(_states(result, "bias" if result.average else worth)), "")
    say_grid(result)
    if result.average:
        worth = f"average {'cost' if model.costs else 'reward'} per step"
    start = number(denoised(result.start_value, model))
    say(f"The {whose} {worth} from the start is {start} (error at most {result.error_bound:.1g}).")
    say_notes(result.notes)
    if test is not None:
        say("", "The policy on the real problem:", *str(test).splitlines())


def _facts(result: "Evaluation") -> dict[str, Any]:
    names = "gamma", "horizon", "average", "start_value", "error_bound", "converged", "iterations"
    facts = {"problem": result.model.name, "costs": result.model.costs}
    facts |= {name: getattr(result, name) for name in (*names, "notes")}
    states = by_state(result)
    if result.gain is not None:
        facts["bias_error_bound"] = result.bias_error_bound
        facts["gain"] = dict(zip(states["values"], result.gain.tolist(), strict=True))
    return facts | states


def _states(result: "Evaluation", value_heading: str) -> "pd.DataFrame":
    """The result's table, but with no one action named where the policy takes several."""
    from tdlab.views.words import in_words

    states, pairs = result.table(), result.pairs
    first_action = len(pairs.states.columns)
    first_number = first_action + len(pairs.actions.columns)
    for at in range(first_number, states.shape[1]):
        states.isetitem(at, denoised(states.iloc[:, at].to_numpy(), result.model))
    if (mixed := pairs.total(result.policy.weights > 0) > 1).any():
        for at in range(first_action, first_number):
            states.isetitem(at, states.iloc[:, at].astype(object).mask(mixed, "several").array)
    return in_words(states.set_axis([*states.columns[:-1], value_heading], axis=1), result)
