"""`tdlab explain`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tdlab.base.errors import Error
from tdlab.cli import options
from tdlab.cli.files import check_outputs
from tdlab.cli.method_options import MethodOptions
from tdlab.cli.options import ProblemOptions, option
from tdlab.cli.output import say, say_json, working
from tdlab.views.terminal import MOST_ROWS


def explain(
    source: ProblemOptions,
    chosen: MethodOptions,
    gamma: options.Gamma = None,
    average: options.Average = False,
    steps: Annotated[float | None, option("Record at most this many steps.", "N")] = None,
    episodes: Annotated[float | None, option("Record this many episodes.", "N")] = None,
    skip: Annotated[float, option("First run this many episodes unrecorded.", "N")] = 0,
    seed: options.Seed = None,
    experience: Annotated[
        str | None,
        option("For two methods: own steps for each, or shared, where the first acts.", "KIND"),
    ] = None,
    rows: Annotated[
        int | None,
        Option(min=0, help=f"Print this many updates. Default: {MOST_ROWS}.", metavar="N"),
    ] = None,
    out: Annotated[
        Path | None, option("Write the page (.html), or every update (.csv).", "FILE")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show a method's updates, one by one.

    Two methods, such as --method sarsa,q-learning or --method sarsa --n 1,10, are shown side by
    side. Each acts for itself from the same seed, unless both follow the same fixed policy.
    """
    from tdlab.views.explain import explanation, listing

    if as_json and rows is not None:
        raise Error("--json prints every update, so --rows would have no effect. Give one of them.")
    if out is not None:
        explanation.checked_suffix(out)
    check_outputs([source.problem, chosen.policy, chosen.target], out)
    with working("Skipping") as progress:
        problem = source.load()
        how: dict[str, Any] = {"gamma": gamma, "steps": steps, "episodes": episodes, "seed": seed}
        how |= {"skip": skip, "experience": experience, "progress": progress}
        if not chosen.method and (default := explanation.default_name(problem)):
            chosen = replace(chosen, method=options.CommaList(default))
        methods = chosen.methods(problem, gamma, average or None)
        result = explanation.explain(problem, methods, average=average or None, **how)
        if out is not None:
            result.save(out)
    if as_json:
        say_json(result.as_dict())
        return
    say(listing.listing(result, MOST_ROWS if rows is None else rows))
    say(f"Wrote {out}." if out else "Add --out page.html to step through it in a browser.")
