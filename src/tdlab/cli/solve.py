"""`tdlab solve`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

    check_outputs([source.problem], out, out_q, plot)
    with working("Solving"):
        solution = solving.solve(
            source.load_model(),
            gamma=gamma,
            horizon=horizon,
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
        facts = "gamma", "horizon", "start_value", "error_bound", "converged", "iterations", "notes"
        head = {"problem": model.name, "costs": model.costs}
        say_json(head | {name: getattr(result, name) for name in facts} | by_state(result))
        return
    horizon = f", horizon {result.horizon:,} (the first step is shown)" if result.horizon else ""
    say(f"{model.name}: {len(model.states):,} states, gamma {result.gamma:.15g}{horizon}", "")
    say(frame_table(_states(result).rename(columns={"value": worth})), "")
    say_grid(result)
    start = number(denoised(result.start_value, model))
    say(f"The {whose} {worth} from the start is {start} (error at most {result.error_bound:.1g}).")
    say_notes(result.notes)


def _states(result: "Evaluation") -> "pd.DataFrame":
    """The result's table, but with no one action named where the policy takes several."""
    states, pairs = result.table(), result.pairs
    states.isetitem(states.shape[1] - 1, denoised(result.values, result.model))
    if (mixed := pairs.total(result.policy.weights > 0) > 1).any():
        for at in range(len(pairs.states.columns), states.shape[1] - 1):
            states.isetitem(at, states.iloc[:, at].astype(object).mask(mixed, "several").array)
    return states
