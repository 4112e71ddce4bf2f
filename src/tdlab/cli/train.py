"""`tdlab train`"""

import math
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from tdlab.cli import options
from tdlab.cli.method_options import MethodOptions
from tdlab.cli.options import ProblemOptions, option
from tdlab.cli.output import complain, denoised, say, say_json, say_notes, working, write_tables
from tdlab.cli.pictures import check_plot, say_grid, write_plot
from tdlab.core.checks import whole_number
from tdlab.core.errors import Error
from tdlab.views.terminal import number, table

if TYPE_CHECKING:
    from tdlab.training.run import Run

_SCORES = "policy_value", "optimal_value", "policy_return", "optimal_return"
# Each exact score may visit this many outcomes unasked: a fraction of a second, or of a long run.
_LEAST_WORK, _WORK_PER_STEP = 100_000_000, 2
_LEAST_SWEEPS = 50  # a model too large for this many is not even tried
_CLEARLY = 0.05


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
    log: Annotated[Path | None, option("Write the experience as CSV, for `fit`.", "FILE")] = None,
    out: options.Out = None,
    out_q: options.OutQ = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Learn a policy, or the values of a given one, and score the result."""
    from tdlab.training import train as training

    for given in source.problem, chosen.policy or "", chosen.target or "":
        options.refuse_overwriting(given, save, log, out, out_q, plot)
    options.refuse_overwriting(resume or "", log, out, out_q, plot)
    whole_number("--test-episodes", test_episodes)
    check_plot(plot)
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
        result = _facts(run) | _scores(run, score, test_episodes)
        write_tables(run, out, out_q)
    if as_json:
        say_json(result)
    else:
        _describe(run, result)
    write_plot(run, plot)


def _check_tables(problem: Any, method: Any, out: Path | None, out_q: Path | None) -> None:
    """Refuse now the tables that the run will not have."""
    from tdlab.core.tiles import Box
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


def _scores(run: "Run", whatever_it_takes: bool, test_episodes: int) -> dict[str, Any]:
    result: dict[str, Any] = dict.fromkeys(_SCORES) | {"notes": list(run.notes)}
    scores = run.scores(None if whatever_it_takes else max(_LEAST_WORK, _WORK_PER_STEP * run.steps))
    if scores is None:
        test = run.test(test_episodes)
        return result | {"policy_return": test.mean, "test": vars(test)}
    from tdlab.planning.work import WorkLimitError, WorkMeter

    wanted: dict[str, Callable[[], float]] = {
        name: partial(getattr, scores, name) for name in _SCORES
    }
    if run.predicts:
        wanted["rms_error"] = partial(run.error_against, scores)
    try:
        WorkMeter(scores.max_work).spend(_LEAST_SWEEPS * len(scores.model.reward))
        for name, find in wanted.items():
            try:
                result[name] = find()
            except WorkLimitError:
                raise
            except Error as refusal:
                # That an endless task has no undiscounted return is no news.
                result["notes"] += [] if name.endswith("return") else [f"No {name}: {refusal}"]
    except WorkLimitError:
        result["notes"].append("Exact scoring would outlast the run. Add --score to get it all.")
    if result["policy_value"] in (-math.inf, math.inf):
        result["notes"].append("The policy can loop for ever, and at gamma 1 that has no limit.")
    elif _is_overconfident(run, result["policy_value"], result["optimal_value"]):
        result["notes"].append(
            f"The run's own estimate, {number(run.start_value)}, is better than the optimum, so it "
            "has not settled. Train for longer. A maximum over noisy estimates can stay too "
            "hopeful for very long, which double-q-learning avoids."
        )
    return result


def _is_overconfident(run: "Run", earned: float | None, best: float | None) -> bool:
    """Whether a clearly poor policy comes with an estimate that no policy could earn."""
    if run.predicts or earned is None or best is None or run.start_value is None:
        return False
    gaps = run.sign * (run.start_value - best), run.sign * (best - earned)
    return min(gaps) > _CLEARLY * abs(best) + 1e-6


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
