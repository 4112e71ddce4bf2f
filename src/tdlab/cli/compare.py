"""`tdlab compare`"""

import shlex
import signal
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from tdlab.base.errors import Error
from tdlab.cli import options
from tdlab.cli.method_options import MethodOptions
from tdlab.cli.options import CommaList, ProblemOptions, option
from tdlab.cli.output import complain, say, say_json, say_notes, working
from tdlab.cli.parsing import from_python_file, key_values, listed
from tdlab.views.terminal import MOST_ROWS, table

if TYPE_CHECKING:
    from tdlab.problems.loading import Problem
    from tdlab.studies.cases import Case
    from tdlab.studies.study import Study

_MEASURES = (
    "return, reward, length, episodes, test, seconds, change; with a model value, gain, rms, "
    "q-rms, weighted-rms, start-error; or file.py:function."
)


def compare(
    source: ProblemOptions,
    chosen: MethodOptions,
    gamma: Annotated[
        CommaList | None, option("The discounts. Default: the problem's own, or 0.99.", "X,Y")
    ] = None,
    average: options.Average = False,
    sweep: Annotated[
        list[str] | None,
        option("An argument of the problem, and its values. May be repeated.", "KEY=A,B"),
    ] = None,
    steps: options.Steps = None,
    episodes: options.Episodes = None,
    seeds: Annotated[int, Option(help="Run each setting with the seeds 0, 1, ...")] = 30,
    measure: Annotated[str | None, option(_MEASURES, "NAME")] = None,
    score: Annotated[
        str | None, option("Score a run by its curve's mean, or its final point.", "mean|final")
    ] = None,
    better: Annotated[
        str | None, option("Which way a measure of your own is better.", "higher|lower")
    ] = None,
    points: Annotated[int | None, option("The points on a learning curve.")] = None,
    workers: Annotated[int | None, option("The cores to use. Default: all.")] = None,
    scheduler: Annotated[str | None, option("A running Dask cluster.", "ADDRESS")] = None,
    out: Annotated[
        Path | None,
        option("A folder for the tables and the report. Resumes a stopped study.", "DIR"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Compare methods and settings over many seeds.

    Each method option takes a list, such as --alpha 0.1,0.5, or a range FROM:TO:COUNT, such as
    --alpha 0.1:1:10 or --n 1:512:10:log. So does --gamma, and PROBLEM may be a list: cliff,windy.
    """
    from tdlab.base.budget import Budget
    from tdlab.studies import comparing, executors

    def methods_for(case: "Case") -> tuple[list[Any], dict[str, Any]]:
        default = chosen.method is None and chosen.low is None and chosen.high is None
        methods = [None] if default else chosen.bases(case.problem, average or None)
        return list(methods), chosen.grid(case.problem, case.gamma, average or None)

    if scheduler is not None and workers is not None:
        raise Error("A cluster has its own workers, so leave out --workers.")
    if points is not None and out is None and not _score_needs_points(measure, score):
        raise Error("--points sets the learning curves, which only --out writes. Add --out DIR.")
    cluster = nullcontext() if scheduler is None else executors.connect(scheduler)
    try:
        with cluster as executor, working("Comparing") as progress:
            study = comparing.compare_cases(
                _cases(source, gamma, sweep),
                methods_for,
                Budget(steps, episodes),  # type: ignore[arg-type]  # it takes 1e6 too
                average=average or None,
                seeds=seeds,
                measure=measure and (from_python_file(measure) or measure),
                score=score,
                better=better,
                points=points,
                workers=workers,
                executor=executor,
                out=out,
                progress=progress,
            )
    except KeyboardInterrupt as stop:
        kept = "The same command goes on from here." if out else "With --out, it would be kept."
        complain(f"Stopped before the study was done. {kept}")
        number = stop.signal if isinstance(stop, executors.Stopped) else signal.SIGINT
        raise Exit(128 + number) from None
    if as_json:
        say_json(_as_json(study))
    else:
        _describe(study)
    if out is not None:
        from tdlab.views.report import write_report

        write_report(study, out / "report.html", command=shlex.join(["tdlab", *sys.argv[1:]]))
        if not as_json:
            say(f"The tables and report.html are in {out}.")


def _score_needs_points(measure: str | None, score: str | None) -> bool:
    from tdlab.studies.measures import MEASURES

    known = MEASURES.get(measure or "return")
    return known is None or known.read_at == "checkpoints" or score == "final"


def _cases(source: ProblemOptions, gammas: str | None, sweep: list[str] | None) -> list["Case"]:
    """An -o argument that is known to take one value is swept if it is given several."""
    from tdlab.studies.cases import cases_of, takes_one_value

    names = [source.problem]
    if not any(Path(it).is_file() for it in (source.problem, source.problem.rpartition(":")[0])):
        names = [name.strip() for name in source.problem.split(",")]
    fixed, swept = list[str](), list(sweep or ())
    for pair in source.arguments or ():
        [(key, text)] = key_values([pair], str).items()
        several = ("," in text or ":" in text) and all(
            takes_one_value(from_python_file(name) or name, key) for name in names
        )
        (swept if several else fixed).append(pair)

    def load(name: str, **values: Any) -> "Problem":
        pairs = [f"{key}={value!r}" for key, value in values.items()]
        return replace(source, problem=name, arguments=fixed + pairs).load()

    return cases_of(
        names, None if gammas is None else listed(gammas), key_values(swept, listed), load
    )


def _as_json(study: "Study") -> dict[str, Any]:
    rows = zip(study.records(), study.settings, strict=True)
    return {
        "problem": study.name,
        "gamma": study.gamma,
        "measure": study.measure.name,
        "seeds": len(study.seeds),
        "settings": [record | {"full_settings": it.all_cells()} for record, it in rows],
        "winner": _winner_as_json(study),
        "groups": [{"name": it.name, "winner": _winner_as_json(it)} for it in study.groups],
        "notes": study.notes,
    }


def _winner_as_json(study: "Study") -> dict[str, Any] | None:
    if (winner := study.winner) is None:
        return None
    return {
        "setting": winner.setting.label,
        **vars(winner.score),
        "runner_up": winner.runner_up and winner.runner_up.label,
        "margin": winner.margin and vars(winner.margin),
    }


def _describe(study: "Study") -> None:
    for group in study.groups:
        say(*[""] * (group is not study.groups[0]), group.title, "", _table(group))
        if (hidden := len(group.settings) - MOST_ROWS) > 0:
            say(f"and {hidden:,} more settings")
        if group.winner:
            say("", str(group.winner))
    if study.shared:
        say(study.shared)
    say_notes(study.notes)


def _table(study: "Study") -> Any:
    """The best rows, with the means of any further numbers that the measure gave."""
    records, others = study.records(), study.quantities[1:]
    means = [study.by(name).scores.mean(axis=1).tolist() for name in others]
    rows = [
        (
            records[at]["setting"],
            "diverged" if records[at]["diverged"] else records[at]["mean"],
            *(records[at][end] for end in ("low", "high")),
            *(column[at] for column in means),
        )
        for at in study.ranking[:MOST_ROWS]
    ]
    return table(["setting", study.measure.title, "95% low", "95% high", *others], rows, 5)
