"""`tdlab compare`"""

import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tdlab.cli import options
from tdlab.cli.method_options import MethodOptions
from tdlab.cli.options import ProblemOptions, option
from tdlab.cli.output import complain, say, say_json, say_notes, working
from tdlab.views.terminal import MOST_ROWS, table

if TYPE_CHECKING:
    from tdlab.studies.study import Study


def compare(
    source: ProblemOptions,
    chosen: MethodOptions,
    gamma: options.Gamma = None,
    steps: options.Steps = None,
    episodes: options.Episodes = None,
    seeds: Annotated[int, Option(help="Run each setting with the seeds 0, 1, ...")] = 30,
    measure: Annotated[
        str | None, option("return, length, episodes, rms, start-error or value.", "NAME")
    ] = None,
    points: Annotated[int | None, option("The points on a learning curve.")] = None,
    workers: Annotated[int | None, option("The cores to use. Default: all.")] = None,
    scheduler: Annotated[str | None, option("A running Dask cluster.", "ADDRESS")] = None,
    out: Annotated[
        Path | None,
        option("A folder for the tables and the report. Resumes a killed study.", "DIR"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Compare methods and settings over many seeds.

    Each method option takes a list, such as --alpha 0.1,0.5, or a range FROM:TO:COUNT, such as
    --alpha 0.1:1:10 or --n 1:512:10:log.
    """
    from tdlab.studies import comparing, executors, settings

    cluster = executors.connect(scheduler) if scheduler else nullcontext()
    with cluster as executor, working("Comparing") as progress:
        problem = source.load()
        how: dict[str, Any] = {"gamma": gamma, "steps": steps, "episodes": episodes, "seeds": seeds}
        how |= {"measure": measure, "points": points, "workers": workers, "out": out}
        how |= {"executor": executor, "progress": progress}
        methods, grid = chosen.bases(problem), chosen.grid(problem, gamma)
        settings.expand(methods, grid)  # refuses names that `compare` would pass on to `load`
        how |= grid
        try:
            study = comparing.compare(problem, methods, **how)
        except KeyboardInterrupt:
            kept = "The same command goes on from here." if out else "With --out, it would be kept."
            complain(f"Stopped before the study was done. {kept}")
            raise
    if out is not None:
        from tdlab.views.report import write_report

        write_report(study, out / "report.html", command=shlex.join(["tdlab", *sys.argv[1:]]))
    if as_json:
        say_json(_as_json(study))
    else:
        _describe(study, out)


def _as_json(study: "Study") -> dict[str, Any]:
    winner = study.winner
    return {
        "problem": study.problem.name,
        "gamma": study.gamma,
        "measure": study.measure.name,
        "seeds": len(study.seeds),
        "settings": study.records(),
        "winner": winner and {"setting": winner.setting.label, **vars(winner.score)},
        "notes": study.notes,
    }


def _describe(study: "Study", out: Path | None) -> None:
    records = study.records()
    rows = [
        (it["setting"], "diverged" if it["diverged"] else it["mean"], it["low"], it["high"])
        for it in (records[at] for at in study.ranking[:MOST_ROWS])
    ]
    say(study.title, "", table(["setting", study.measure.title, "95% low", "95% high"], rows, 5))
    if len(records) > MOST_ROWS:
        say(f"and {len(records) - MOST_ROWS:,} more settings")
    if study.winner:
        say("", str(study.winner))
    say_notes(study.notes)
    if out is not None:
        say(f"The tables and report.html are in {out}.")
