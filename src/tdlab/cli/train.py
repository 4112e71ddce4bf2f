"""`tdlab train`"""

import math
from dataclasses import asdict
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
from tdlab.cli.parsing import from_python_file
from tdlab.views.terminal import number, table

if TYPE_CHECKING:
    from tdlab.methods.method import Method
    from tdlab.problems.loading import Problem
    from tdlab.training.run import Run

_TEST_EPISODES = 100


def train(
    source: ProblemOptions,
    chosen: MethodOptions,
    gamma: options.Gamma = None,
    average: options.Average = False,
    steps: options.Steps = None,
    episodes: options.Episodes = None,
    until_stable: Annotated[
        float | None, option("Stop once the policy has stood for so many steps.", "N")
    ] = None,
    seed: options.Seed = None,
    score: Annotated[bool, Option("--score", help="Score exactly, however long it takes.")] = False,
    test_episodes: Annotated[
        int | None, option("To score a problem with no model. Default: 100.", "N")
    ] = None,
    callback: Annotated[
        str | None, option("A function of the run, to call at checkpoints.", "FILE.py:NAME")
    ] = None,
    checkpoints: Annotated[int | None, option("How many there are. Default: 100.", "N")] = None,
    save: Annotated[Path | None, option("Save the run, also on Ctrl-C.", "FILE")] = None,
    resume: Annotated[Path | None, option("Go on with a saved run.", "FILE")] = None,
    problem_changed: Annotated[
        bool, Option("--problem-changed", help="Let it go on with other dynamics or rewards.")
    ] = False,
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
    unsaved = None
    with working("Learning") as progress:
        problem = source.load()
        method = chosen.one(problem, gamma, average or None) if chosen.given() else None
        _check_scoring(problem, score, test_episodes)
        _check_tables(problem, method, out, out_q)
        how: dict[str, Any] = {"gamma": gamma, "average": average or None, "seed": seed}
        how |= {"steps": steps, "episodes": episodes, "until_stable": until_stable}
        how |= {"resume": resume, "save": save, "log": log or False, "checkpoints": checkpoints}
        how["problem_changed"] = problem_changed
        how["callback"] = callback and (from_python_file(callback) or callback)
        try:
            run = training.train(problem, method, progress=progress, **how)
        except training.Interrupted as interrupted:
            _keep(interrupted.run, save, log)
            raise Exit(128 + interrupted.signal) from None
        except training.UnsavedError as failure:
            run, unsaved = failure.run, Error(failure.reason)
        except Error as failure:
            if save and hasattr(failure, "run"):
                complain(failure.__notes__[-1])
            raise
        result = _facts(run) | _scores(run, score, test_episodes or _TEST_EPISODES)
    if as_json:
        say_json(result)
    else:
        _describe(run, result)
    write_tables(run, out, out_q, every_action=run.predicts)
    write_plot(run, plot)
    if unsaved is not None:
        raise unsaved


def _check_scoring(problem: "Problem", score: bool, test_episodes: int | None) -> None:
    from tdlab.mdp.model import Model

    if test_episodes is not None:
        whole_number("--test-episodes", test_episodes)
        if isinstance(problem, Model):
            raise Error(
                f"{problem.name} has a model, so it is scored exactly. Leave out --test-episodes."
            )
    if score and not isinstance(problem, Model):
        raise Error(
            f"{problem.name} has no exact score, since {problem.reason}. Leave out --score."
        )


def _check_tables(
    problem: "Problem", method: "Method | None", out: Path | None, out_q: Path | None
) -> None:
    """Refuse now the tables that the run will not have."""
    from tdlab.training.task import space_of

    if (out or out_q) and not space_of(problem).tabular:
        raise Error(
            "These states cannot be listed, so there is no table for --out or --out-q. "
            "Keep the run with --save."
        )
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
    from tdlab.methods.settings import setting_value

    plain = "gamma", "average", "seed", "path", "steps", "seconds", "cut_episodes", "stable_since"
    facts = {
        "problem": run.problem.name,
        "method": run.method.name,
        "settings": {name: setting_value(it) for name, it in run.method.settings().items()},
        **{name: getattr(run, name) for name in (*plain, "start_value")},
        "episodes": run.episode_count,
        "time_limit": run.problem.time_limit,
    }
    facts |= {"problem_changes": run.problem_changes} if run.problem_changes else {}
    return facts | ({"measures": run.readings} if run.readings else {})


def _scores(run: "Run", whatever_it_takes: bool, test_episodes: int) -> dict[str, Any]:
    """Exact scores where there is a model, and otherwise those of test episodes."""
    from tdlab.mdp.model import Model

    found = run.assessment(whatever_it_takes=whatever_it_takes)
    result: dict[str, Any] = {**found.scores, "notes": list(found.notes)}
    if not isinstance(run.problem, Model):
        test = run.test(test_episodes)
        result |= {
            "policy_return": None if run.average else test.mean,
            "test": asdict(test),
            "test_summary": str(test),
        }
    return result


def _describe(run: "Run", result: dict[str, Any]) -> None:
    problem: Any = run.problem
    settings = "".join(f", {name} {number(it)}" for name, it in result["settings"].items())
    if run.own_features is not None:
        settings += f", its own {run.own_features}"
    objective = "long-run average" if run.average else f"gamma {run.gamma:.15g}"
    path = "compiled" if run.path == "compiled" else f"through its own step, since {problem.reason}"
    say(f"{problem.name}: {run.method.name}{settings}, {objective}, seed {run.seed}")
    say(f"{run.steps:,} steps and {run.episode_count:,} episodes in {run.seconds:.2f} s, {path}")
    if run.problem_changes:
        say(f"The problem changed at step {run.problem_changes[-1]:,}.")
    if run.stable_since is not None:
        say(f"The policy had stood since step {run.stable_since:,}.")
    say("")
    say_grid(run)
    if readings := result.get("measures"):
        say(table(list(readings[0]), [list(map(it.get, readings[0])) for it in readings]), "")
    say(*result["test_summary"].splitlines() if "test" in result else [_score_table(run, result)])
    if result.get("rms_error") is not None:
        learned, error = number(result["start_value"]), number(result["rms_error"], 4)
        what = "of the average" if run.average else "from the start"
        say("", f"The estimate {what} is {learned}. The RMS error over states is {error}.")
    say_notes(result["notes"])


def _score_table(run: "Run", result: dict[str, Any]) -> Any:
    value, total = ("value", "return") if run.sign > 0 else ("discounted cost", "cost")
    objective, limit = f"{value} at gamma {run.gamma:.15g}", run.problem.time_limit
    if run.average:
        objective, limit = f"{'reward' if run.sign > 0 else 'cost'} per step", None
    rows = [(objective, result["policy_value"], result["optimal_value"])]
    returns = result["policy_return"], result["optimal_return"]
    if limit or (run.gamma < 1 and None not in returns and abs(returns[1]) < math.inf):
        rows.append(
            (f"{total} within {limit:,} steps" if limit else f"undiscounted {total}", *returns)
        )
    shown = [(name, *(denoised(it, run.problem) for it in pair)) for name, *pair in rows]
    return table(["exact", "given policy" if run.predicts else "learned policy", "optimum"], shown)
