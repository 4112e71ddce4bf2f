"""`tdlab figure`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tdlab import book
from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.cli.files import PICTURE_FORMATS, check_outputs
from tdlab.cli.options import Json, option
from tdlab.cli.output import say, say_json, working
from tdlab.views.terminal import table


def figure(
    names: Annotated[
        list[str] | None,
        Argument(help="Such as 7.2 or example-6.6, or all. With none, they are listed."),
    ] = None,
    out: Annotated[Path | None, option("A folder for the files. Default: figures.", "DIR")] = None,
    runs: Annotated[int | None, option("The runs to average. Default: the figure's own.")] = None,
    form: Annotated[
        str | None, Option("--format", metavar="KIND", help="png (the default), svg or pdf.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Reproduce a figure of Sutton and Barto's book, and its numbers."""
    if not names:
        if (out, runs, form) != (None, None, None):
            raise Error("--out, --runs and --format need a figure to draw, such as 7.2, or all.")
        _list(as_json)
        return
    every = [script.name for script in book.scripts()]
    found = (book.find(it) for name in names for it in (every if name == "all" else [name]))
    scripts, out = list({script.name: script for script in found}.values()), out or Path("figures")
    if runs is not None and all(script.runs is None for script in scripts):
        exact = ", ".join(script.name for script in scripts)
        raise Error(f"--runs would have no effect: no runs are averaged for {exact}. Leave it out.")
    runs = None if runs is None else checks.whole_number("--runs", runs)
    suffix = checks.one_of("format", "png" if form is None else form, PICTURE_FORMATS)
    check_outputs([], *{out / f"{script.name}.{suffix}" for script in scripts})
    made = []
    for script in scripts:
        made.append(it := _make(script, out / f"{script.name}.{suffix}", runs))
        if not as_json:
            over = f" ({it['runs']:,} runs)" if it["runs"] else ""
            say(f"{script.title}{over}", f"  {it['picture']}, {it['table']}")
    if as_json:
        say_json(made[0] if len(made) == 1 else {"figures": made})


def _list(as_json: bool) -> None:
    if as_json:
        say_json({"figures": [{"figure": it.name, "title": it.title} for it in book.scripts()]})
        return
    say(table(["name", ""], ((it.name, it.title.partition(": ")[2]) for it in book.scripts())))
    say("", "Draw one with `tdlab figure 7.2`, or every one with `tdlab figure all`.")


def _make(script: book.Script, picture: Path, runs: int | None) -> dict[str, Any]:
    from matplotlib.figure import Figure

    from tdlab.files.writing import write_csv
    from tdlab.views.plots.saving import save

    canvas = Figure(layout="constrained")
    runs = None if script.runs is None else runs or script.runs
    with working("Drawing"):
        numbers = script.draw(canvas, runs) if runs else script.draw(canvas)
        write_csv(numbers, picture.with_suffix(".csv"))
        save(canvas, picture)
    files = {"picture": picture, "table": picture.with_suffix(".csv"), "script": script.path}
    head = {"figure": script.name, "title": script.title, "runs": runs}
    return head | files | {"numbers": numbers.to_dict("records")}
