"""`tdlab train`"""

import math
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.cli import options
from tdlab.cli.files import check_outputs, csv_path, write_plot, write_tables
from tdlab.cli.method_options import MethodOptions
from tdlab.cli.options import ProblemOptions, option
from tdlab.cli.output import complain, denoised, say, say_grid, say_json, say_notes, working
from tdlab.cli.scoring import scored
from tdlab.views.terminal import number, table

if TYPE_CHECKING:
    from tdlab.training.run import Run


def train(
    source: ProblemOptions,
    chosen: MethodOptions,
    gamma: options.Gamma = None,
    steps: options.Steps = None,
    episodes: options.Episodes = None,
    seed: options.Seed = None,
    score: Annotated[bool, Option("--score", help="Score exactly, however long it takes.")] = False,
    test_episodes: Annotated[int, Option(help="To score a problem with no model.")] = 100,
    save: Annotated[Path | None, option("Save the run, also on Ctrl-C.", "FILE")] = None,
    resume: Annotated[Path | None, option("Go on with a saved run.", "FILE")] = None,
    log: Annotated[Path | None, option("Write a CSV log, for `fit`.", "FILE", csv_path)] = None,
    out: options.Out = None,
    out_q: options.OutQ = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Learn a policy, or a given one's values, and score it."""
    from tdlab.training import train as training

    check_outputs([source.problem, chosen.policy, chosen.target], save, log, out, out_q, plot)
    check_outputs([resume], log, out, out_q, plot)  # `save` may replace it
    whole_number("--test-episodes", test_episodes)
    with working("Learning") as progress:
        problem = source.load()
        method = None if resume and not chosen.given() else chosen.one(problem, gamma)
        _check_tables(problem, method, out, out_q)
        how: dict[str, Any] = {"gamma": gamma, "steps": steps, "episodes": episodes, "seed": seed}
        how |= {"resume": resume, "save": save, "log": log or False}
        try:
            run = training.train(problem, method, progress=progress, **how)
        except training.Interrupted as interrupted:
            _keep(interrupted.run, save, log)
            raise Exit(130) from None
        result = _facts(run) | scored(run, score, test_episodes)
        write_tables(run, out, out_q)
    if as_json:
        say_json(result)
    else:
        _describe(run, result)
    write_plot(run, plot)


def _check_tables(problem: Any, method: Any, out: Path | None, out_q: Path | None) -> None:
    """Refuse now the tables that the run will not have."""
    from tdlab.mdp.box import Box
    from tdlab.training.task import space_of

    if (out or out_q) and isinstance(space_of(problem), Box):
        raise Error("Tiles make no table for --out or --out-q. Keep the run with --save.")
    if out_q and method and not method.learns_q:
        raise Error(f"{method.name} learns state values only. Use --out in place of --out-q.")


def _keep(run: "Run", saved_as: Path | None, log: Path | None) -> None:
    if saved_as is None:
        names = (Path(f"interrupted{f'-{k}' if k > 1 else ''}.tdlab") for k in count(1))
        saved_as = next(name for name in names if not name.exists())
        run.save(saved_as)
    change = "leave out --log and add" if log else "add"
    complain(f"Stopped after {run.steps:,} steps. To go on, {change}: --resume {saved_as}")


def _facts(run: "Run") -> dict[str, Any]:
    from tdlab.methods.method import setting_value

    return {
        "problem": run.problem.name,
        "method": run.method.name,
        "settings": {name: setting_value(it) for name, it in run.method.settings().items()},
        **{name: getattr(run, name) for name in ("gamma", "seed", "path", "steps", "seconds")},
        "episodes": run.episode_count,
        "cut_episodes": run.cut_episodes,
        "time_limit": run.problem.time_limit,
        "start_value": run.start_value,
    }


def _describe(run: "Run", result: dict[str, Any]) -> None:
    problem: Any = run.problem
    settings = "".join(f", {name} {number(it)}" for name, it in result["settings"].items())
    path = "compiled" if run.path == "compiled" else f"through its own step, since {problem.reason}"
    say(f"{problem.name}: {run.method.name}{settings}, gamma {run.gamma:.15g}, seed {run.seed}")
    say(
        f"{run.steps:,} steps and {run.episode_count:,} episodes in {run.seconds:.2f} s, {path}", ""
    )
    say_grid(run)
    if test := result.get("test"):
        interval = f"95% interval {number(test['low'], 5)} to {number(test['high'], 5)}"
        say(f"Mean return of {test['episodes']} test episodes: {test['mean']:.5g} ({interval})")
        if test["cut"]:
            say(f"{test['cut']} of them reached a time limit.")
    else:
        say(_score_table(run, result))
    if result.get("rms_error") is not None:
        learned, error = number(result["start_value"]), number(result["rms_error"], 4)
        say("", f"The estimate from the start is {learned}. The RMS error over states is {error}.")
    say_notes(result["notes"])


def _score_table(run: "Run", result: dict[str, Any]) -> Any:
    value, total = ("value", "return") if run.sign > 0 else ("discounted cost", "cost")
    limit = run.problem.time_limit
    rows = [(f"{value} at gamma {run.gamma:.15g}", result["policy_value"], result["optimal_value"])]
    returns = result["policy_return"], result["optimal_return"]
    if limit or (run.gamma < 1 and None not in returns and abs(returns[1]) < math.inf):
        rows.append(
            (f"{total} within {limit:,} steps" if limit else f"undiscounted {total}", *returns)
        )
    shown = [(name, *(denoised(it, run.problem) for it in pair)) for name, *pair in rows]
    return table(["exact", "given policy" if run.predicts else "learned policy", "optimum"], shown)
