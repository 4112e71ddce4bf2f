"""`tdlab solve`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tdlab.cli import options
from tdlab.cli.files import check_outputs, write_plot, write_tables
from tdlab.cli.options import ProblemOptions, option
from tdlab.cli.output import by_state, denoised, say, say_grid, say_json, say_notes, working
from tdlab.views.terminal import frame_table, number

if TYPE_CHECKING:
    import pandas as pd

    from tdlab.planning.solution import Evaluation


def solve(
    source: ProblemOptions,
    gamma: options.Gamma = None,
    horizon: options.Horizon = None,
    average: options.Average = False,
    tolerance: options.Tolerance = 1e-6,
    method: Annotated[str | None, option("policy-iteration or value-iteration.", "NAME")] = None,
    sweeps: Annotated[int | None, option("Evaluation sweeps for each improvement.")] = None,
    max_iterations: Annotated[int | None, option("Stop the named method early.")] = None,
    out: options.Out = None,
    out_q: options.OutQ = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Find the optimal policy, with a proven error bound."""
    from tdlab.planning import solving
    from tdlab.planning.options import refuse_time_limit

    refuse_time_limit(source.given())
    check_outputs([source.problem], out, out_q, plot)
    with working("Solving"):
        solution = solving.solve(
            source.load_model(),
            gamma=gamma,
            horizon=horizon,
            average=average or None,
            tolerance=tolerance,
            method=method,
            sweeps=sweeps,
            max_iterations=max_iterations,
        )
        write_tables(solution, out, out_q)
    report(solution, "optimal", plot, as_json)


def report(result: "Evaluation", whose: str, plot: Path | None, as_json: bool) -> None:
    write_plot(result, plot)
    model, worth = result.model, "cost" if result.model.costs else "value"
    if as_json:
        say_json(_facts(result))
        return
    say(f"{model.name}: {len(model.states):,} states, {result.objective}", "")
    say(frame_table(_states(result, "bias" if result.average else worth)), "")
    say_grid(result)
    if result.average:
        worth = f"average {'cost' if model.costs else 'reward'} per step"
    start = number(denoised(result.start_value, model))
    say(f"The {whose} {worth} from the start is {start} (error at most {result.error_bound:.1g}).")
    say_notes(result.notes)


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
